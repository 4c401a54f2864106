"""The people, look-alike morphs and attempts that `verdicts.py` fits and measures on."""

import dataclasses
import hashlib
import itertools
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from jaxmorph.data.index.opening import open_dataset
from jaxmorph.evaluation.scoring.cache import PictureCache, numbers
from jaxmorph.faces import regions
from jaxmorph.faces.finding.landmarks import Face
from jaxmorph.io.photos import write_photo
from jaxmorph.io.threads import in_threads
from jaxmorph.methods.table import MORPHERS, morph_description, open_method

LFW = "LFW"
LFW_TEST_SHARE = 0.35
LFW_MOST_PHOTOS = 4
LARGEST_TURN = 0.15  # of the nose's tip from between the eyes, in eye distances
SAME_PERSON_COSINE = 0.55  # by SFace; LFW has a few people under two names
MORPH_METHODS = ("landmark", "splice")
EQUAL_SHARE = 0.5
LARGE_SHARE = 0.7  # the criminal's, in morphs that are hard to tell from their own photo

Item = TypeVar("Item")


@dataclasses.dataclass
class People:
    name: str
    photos: dict[str, list[str]]  # each person's document comes first
    groups: dict[str, str] = dataclasses.field(default_factory=dict)  # each person's ethnicity

    @property
    def is_large(self) -> bool:
        """London and Caltech have so few people that each must take part in several attempts."""
        return self.name == LFW

    @property
    def presenters(self) -> list[str]:
        """Those who have a photo besides their document, to serve as a live capture."""
        return [person for person, photos in self.photos.items() if len(photos) > 1]

    def document(self, person: str) -> str:
        return self.photos[person][0]


class Attempt(NamedTuple):
    kind: str  # genuine, stranger, or a morph method
    document: str
    live: str
    presenter: str
    other: str  # the accomplice, or the document's owner

    @property
    def truth(self) -> str:
        return "morph" if self.kind in MORPH_METHODS else self.kind


def sample(items: list[Item], most: int) -> list[Item]:
    """The same random choice on every run, in the items' own order."""
    chosen = np.random.default_rng(0).permutation(len(items))[:most]
    return [items[index] for index in sorted(chosen)]


def listed_people(name: str, folder: Path, split: str) -> People:
    """London or Caltech, whose `images.csv` gives the splits. `split` is fit, test or all."""
    dataset = open_dataset(folder)
    people = People(name, {})
    for person, listed_split in dataset.splits.items():
        own_split = "test" if listed_split == "test" else "fit"
        if split in (own_split, "all"):
            people.photos[person] = [photo["path"] for photo in dataset.photos[person]]
            people.groups[person] = dataset.column(person, "ethnicity")
    return people


def lfw_people(folder: Path, split: str, cache: PictureCache) -> People:
    """Those with a near-frontal photo. Each person's most frontal one is their document."""
    paths = []
    for person in sorted(folder.resolve().iterdir()):
        if _lfw_split(person.name) == split:
            paths += [str(path) for path in sorted(person.glob("*.jpg"))[:LFW_MOST_PHOTOS]]
    turns = numbers(cache.measure("turn", [[path] for path in paths], _turn, "Finding faces"))

    photos: dict[str, list[str]] = {}
    for index in np.argsort(turns, kind="stable"):
        if turns[index] < LARGEST_TURN:
            photos.setdefault(Path(paths[index]).parent.name, []).append(paths[index])
    return People(LFW, dict(sorted(photos.items())))


def _lfw_split(name: str) -> str:
    first_byte = hashlib.sha256(name.encode()).digest()[0]
    return "test" if first_byte < 256 * LFW_TEST_SHARE else "fit"


def _turn(face: Face) -> float:
    eye_line = regions.eye_line(face.landmarks)
    nose_offset = face.landmarks[regions.NOSE_TIP] - face.landmarks[regions.EYES].mean(0)
    return abs(nose_offset @ eye_line) / (eye_line @ eye_line)


def look_alikes(
    people: People, dlib_distances: np.ndarray, sface_cosines: np.ndarray
) -> list[tuple[str, str]]:
    """Criminals and their accomplices, from the `[N, N]` scores among the presenters' documents.

    In a large set each person takes their nearest. In a small one, the most alike pairs are taken
    both ways round, three pairs to every two people.
    """
    names = people.presenters
    distances = np.where(sface_cosines > SAME_PERSON_COSINE, np.inf, dlib_distances)
    if people.is_large:
        nearest = distances.argmin(axis=1)
        return [(name, names[other]) for name, other in zip(names, nearest, strict=True)]

    pair_count = 3 * len(names) // 2
    closest = np.argsort(distances, axis=None, kind="stable")[: 2 * pair_count]
    return [(names[index // len(names)], names[index % len(names)]) for index in closest]


def morph_attempts(
    people: People,
    pairs: list[tuple[str, str]],
    cache: PictureCache,
    folder: Path,
    methods: tuple[str, ...] = MORPH_METHODS,
    criminal_share: float = EQUAL_SHARE,
) -> list[Attempt]:
    """Each criminal presents each kind of morph, with one other photo, or two in a small set."""
    captures_each = 1 if people.is_large else 2
    suffix = "" if criminal_share == EQUAL_SHARE else f"-{criminal_share}"

    def attempts_with(job: tuple[str, tuple[str, str]]) -> list[Attempt]:
        method, (criminal, accomplice) = job
        path = folder / f"{people.name}-{method}-{criminal}-{accomplice}{suffix}.png"
        if not path.exists():
            morpher = open_method(MORPHERS, method, None).method
            a = cache.found(people.document(criminal))
            b = cache.found(people.document(accomplice))
            morph = morpher(a, b, 1 - criminal_share)
            write_photo(path, morph, {"description": morph_description(method)})
        captures = people.photos[criminal][1 : 1 + captures_each]
        return [Attempt(method, str(path), live, criminal, accomplice) for live in captures]

    jobs = list(itertools.product(methods, pairs))
    return list(itertools.chain.from_iterable(in_threads(attempts_with, jobs, "Morphing")))


def genuine_attempts(people: People) -> list[Attempt]:
    attempts = []
    for person, (document, *captures) in people.photos.items():
        attempts += [Attempt("genuine", document, live, person, person) for live in captures]
    return attempts


def stranger_attempts(people: People, most: int) -> list[Attempt]:
    """People who present somebody else's genuine document."""
    pairs = sample(list(itertools.permutations(people.presenters, 2)), most)
    return [
        Attempt("stranger", people.document(owner), people.photos[stranger][1], stranger, owner)
        for stranger, owner in pairs
    ]
