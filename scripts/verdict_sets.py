"""The people, look-alike morphs and attempts that `verdicts.py` fits and measures on."""

import dataclasses
import hashlib
import itertools
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from jaxmorph.data.index.opening import open_dataset
from jaxmorph.evaluation.scoring.cache import PictureCache, numbers
from jaxmorph.evaluation.scoring.matchers import NamedMatcher
from jaxmorph.faces import regions
from jaxmorph.faces.finding.landmarks import Face, find_face
from jaxmorph.imaging.corruptions import through_jpeg
from jaxmorph.imaging.warp import resize
from jaxmorph.io.photos import write_photo
from jaxmorph.io.threads import in_threads
from jaxmorph.methods.table import MORPHERS, morph_description, open_method

LFW_TEST_SHARE = 0.35
LFW_MOST_PHOTOS = 4
LARGEST_TURN = 0.15  # of the nose's tip from between the eyes, in eye distances
SAME_PERSON_COSINE = 0.55  # by SFace; LFW has a few people under two names
SMALL_EYE_DISTANCE = 30
CLEAN = "as taken"

Change = Callable[[Face, Face], tuple[Face, Face]]  # of a document and a live capture


@dataclasses.dataclass
class People:
    name: str
    photos: dict[str, list[str]]  # each person's document comes first
    groups: dict[str, str]


class Attempt(NamedTuple):
    kind: str  # genuine, stranger, or a morph method
    document: str
    live: str
    presenter: str
    other: str  # the accomplice, or the document's owner


def listed_people(name: str, folder: Path, split: str) -> People:
    """London or Caltech, whose `images.csv` gives the splits."""
    cohort = open_dataset(folder)
    chosen = [
        person
        for person, own in cohort.splits.items()
        if split in ("all", "test" if own == "test" else "fit")
    ]
    photos = {person: [row["path"] for row in cohort.photos[person]] for person in chosen}
    return People(name, photos, {person: cohort.column(person, "ethnicity") for person in chosen})


def lfw_people(folder: Path, split: str, gallery: PictureCache) -> People:
    """Those with a near-frontal photo. The most frontal is the document, and a hash of the name gives the split."""

    def is_test(name: str) -> bool:
        return hashlib.sha256(name.encode()).digest()[0] < 256 * LFW_TEST_SHARE

    def turn(face: Face) -> float:
        across = regions.eye_line(face.landmarks)
        return abs(
            (face.landmarks[30] - face.landmarks[regions.EYES].mean(0)) @ across / (across @ across)
        )

    folders = [
        each
        for each in sorted(folder.resolve().iterdir())
        if is_test(each.name) == (split == "test")
    ]
    paths = [str(path) for each in folders for path in sorted(each.glob("*.jpg"))[:LFW_MOST_PHOTOS]]
    turns = numbers(
        gallery.measure("turn", [[path] for path in paths], turn, "Finding LFW's faces")
    )
    photos = dict[str, list[str]]()
    for index in np.argsort(turns, kind="stable"):
        if turns[index] < LARGEST_TURN:
            photos.setdefault(Path(paths[index]).parent.name, []).append(paths[index])
    return People("LFW", dict(sorted(photos.items())), {})


def look_alikes(
    people: People, dlib: NamedMatcher, sface: NamedMatcher, gallery: PictureCache
) -> list[tuple[str, str]]:
    """Criminals and accomplices, by dlib. In a large set each person takes their nearest.

    In a small one, three pairs to every two people, the most alike, are taken both ways.
    """
    names = [person for person, photos in people.photos.items() if len(photos) > 1]
    documents = [people.photos[person][0] for person in names]
    a, b = zip(*itertools.product(documents, repeat=2), strict=True)
    distances, cosines = (
        judge.scores(gallery, a, b).reshape(len(names), -1) for judge in (dlib, sface)
    )
    distances[cosines > SAME_PERSON_COSINE] = np.inf
    if len(names) > 100:
        return [(person, names[row.argmin()]) for person, row in zip(names, distances, strict=True)]
    nearest = np.argsort(distances, axis=None, kind="stable")[: 2 * (3 * len(names) // 2)]
    return [(names[index // len(names)], names[index % len(names)]) for index in nearest]


def morph_attempts(
    people: People, pairs: list[tuple[str, str]], gallery: PictureCache, folder: Path
) -> list[Attempt]:
    """Each criminal presents a landmark and a splice morph, with up to two of their other photos in a small set."""

    def draw(job: tuple[str, tuple[str, str]]) -> list[Attempt]:
        method, (criminal, accomplice) = job
        path = folder / f"{people.name}-{method}-{criminal}-{accomplice}.png"
        if not path.exists():
            a, b = (gallery.found(people.photos[person][0]) for person in (criminal, accomplice))
            morph = open_method(MORPHERS, method, None).method(a, b, 0.5)
            write_photo(path, morph, {"description": morph_description(method)})
        lives = people.photos[criminal][1 : 2 if len(pairs) > 200 else 3]
        return [Attempt(method, str(path), live, criminal, accomplice) for live in lives]

    jobs = list(itertools.product(("landmark", "splice"), pairs))
    return [attempt for attempts in in_threads(draw, jobs, "Morphing") for attempt in attempts]


def genuine_attempts(people: People) -> list[Attempt]:
    return [
        Attempt("genuine", document, live, person, person)
        for person, (document, *lives) in people.photos.items()
        for live in lives
    ]


def stranger_attempts(people: People, most: int) -> list[Attempt]:
    names = [person for person, photos in people.photos.items() if len(photos) > 1]
    pairs = list(itertools.permutations(names, 2))
    drawn = (pairs[index] for index in np.random.default_rng(0).permutation(len(pairs))[:most])
    return [
        Attempt("stranger", people.photos[owner][0], people.photos[one][1], one, owner)
        for one, owner in drawn
    ]


def _retaken(face: Face, photo: np.ndarray) -> Face:
    """The face is searched for afresh, as in a user's file."""
    return find_face(np.ascontiguousarray(photo), face.label, "central")


def _with_glasses(face: Face) -> Face:
    photo, eyes = face.photo.copy(), regions.eye_distance(face.landmarks)
    centres = face.landmarks[regions.EYES].reshape(2, 6, 2).mean(1)
    turn = np.exp(1j * np.linspace(0, 2 * np.pi, 40))
    rim = eyes * np.column_stack([0.42 * turn.real, 0.3 * turn.imag])
    bridge = centres + eyes * np.array([[0.42, -0.05], [-0.42, -0.05]])
    lines = [
        np.round(points).astype(np.int32) for points in (centres[0] + rim, centres[1] + rim, bridge)
    ]
    cv2.polylines(photo, lines, False, (30, 25, 25), max(round(0.05 * eyes), 1), cv2.LINE_AA)
    return _retaken(face, photo)


def _side_lit(face: Face) -> Face:
    across = (np.arange(face.photo.shape[1]) - face.landmarks[30, 0]) / regions.eye_distance(
        face.landmarks
    )
    light = (0.6 + 0.35 * np.tanh(2 * across))[:, None] * [1.05, 0.95, 0.75]
    return _retaken(face, (face.photo * light).astype(np.uint8))


def _small(face: Face) -> Face:
    sides = (
        np.array(face.photo.shape[1::-1])
        * SMALL_EYE_DISTANCE
        / regions.eye_distance(face.landmarks)
    )
    return _retaken(face, through_jpeg(resize(face.photo, *np.round(sides).astype(int)), 60))


HARDSHIPS: dict[str, Change] = {
    "glasses": lambda document, live: (document, _with_glasses(live)),
    "side light": lambda document, live: (document, _side_lit(live)),
    "small capture": lambda document, live: (document, _small(live)),
    "small document": lambda document, live: (_small(document), live),
}
CONDITIONS: dict[str, Change] = HARDSHIPS | {
    CLEAN: lambda document, live: (document, live),
    "mirrored": lambda document, live: (document, _retaken(live, live.photo[:, ::-1])),
}
