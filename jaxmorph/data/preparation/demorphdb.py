"""Builds DemorphDB (Ismayilov et al. 2025, section 4) in a prepared folder: morphs of each person with look-alikes."""

import dataclasses
import functools
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from jaxmorph.data.augmentation import blending
from jaxmorph.data.checks.audit import audited, tell
from jaxmorph.data.checks.looks import Auditor, plain_auditor
from jaxmorph.data.checks.neighbours import nearest
from jaxmorph.data.index.dataset import Dataset, without_side_views
from jaxmorph.data.index.layouts import Row, document_first, open_photos
from jaxmorph.data.index.morph_list import MORPHS
from jaxmorph.data.index.splits import assign_splits
from jaxmorph.data.preparation.prepare import read_description, read_face
from jaxmorph.errors import InputError
from jaxmorph.faces.finding.landmarks import Face
from jaxmorph.io import files
from jaxmorph.io.claims import Claim
from jaxmorph.io.photos import read_notes, write_photo
from jaxmorph.io.tables.cells import parse_share
from jaxmorph.io.tables.named import write_table
from jaxmorph.io.threads import in_threads
from jaxmorph.methods.matchers import Matcher, open_matcher
from jaxmorph.methods.protocols import Morpher
from jaxmorph.methods.table import MORPHERS, Opened, look_up, morph_description, open_method
from jaxmorph.progress import track
from jaxmorph.weights.kinds import ENCODER_KINDS, STARTER

SWAPPED_SPLICE = "splice-swap"
BLENDED_GROUP = 24  # among many more, a blend's nearest neighbours are all but copies of it
CHUNK = 256
FACE_MORPHERS = {name: method for name, method in MORPHERS.items() if not method.is_ocular}


@dataclasses.dataclass(frozen=True)
class Recipe:
    methods: str = "splice"  # separated by commas, as are the factors
    factors: str = "0.5"  # the criminal's shares; each morph draws one
    neighbours: int = 10
    blended: int = 0  # new people to blend from the training people
    matcher: str = "dlib"
    model: str = "starter"  # for StyleGAN morphs

    def method_names(self) -> list[str]:
        names = list(dict.fromkeys(name.strip().lower() for name in self.methods.split(",")))
        for name in names:
            look_up(FACE_MORPHERS | {SWAPPED_SPLICE: MORPHERS["splice"]}, name)
        return names

    def shares(self) -> list[float]:
        shares = [
            parse_share(text.strip(), "factor", "DemorphDB") for text in self.factors.split(",")
        ]
        if {0, 1} & set(shares) or self.neighbours < 1:
            raise InputError(
                "DemorphDB: needs a neighbour or more, and factors between 0 and 1, such as 0.3,0.5"
            )
        return shares


@dataclasses.dataclass
class Person:
    subject: str
    split: str
    photos: list[Row]  # the document photo first
    group: str  # people are morphed within one: a split's real people, or a few blended ones


def build(claim: Claim, recipe: Recipe) -> int:
    """Writes `morphs.csv` and its images, keeping those that are up to date. Returns the number of morphs."""
    folder = claim.folder
    claim.check(folder / MORPHS)
    description = read_description(folder) or {}
    if not description.get("aligned"):
        raise InputError(
            f"{folder}: DemorphDB needs landmarks, so its photos must be aligned by jaxmorph"
        )
    morphers = {
        name: _morpher(name, description["size"], recipe.model) for name in recipe.method_names()
    }
    face = functools.lru_cache(CHUNK)(lambda path: read_face(folder / path))
    people = _people(folder, plain_auditor(read=lambda path: read_face(Path(path))))
    people += _blended_people(folder, people, recipe.blended, face)
    matcher, shares, random = (
        open_matcher(recipe.matcher).method,
        recipe.shares(),
        np.random.default_rng(0),
    )

    def morph(criminal: Person, accomplice: Person, method: str, factor: float, live: int) -> Row:
        a, b = criminal.photos[0], accomplice.photos[0]
        made_from = [
            a["source_sha256"],
            b["source_sha256"],
            method,
            factor,
            morphers[method].sha256,
        ]
        path = f"morphs/{method}-{files.fingerprint(made_from)[:16]}.png"
        if not (folder / path).exists():
            photo = morphers[method].method(face(a["path"]), face(b["path"]), 1 - factor)
            write_photo(
                folder / path,
                photo,
                {"description": morph_description(method.replace(SWAPPED_SPLICE, "splice"))},
            )
        return {
            **{
                "document": path,
                "live": criminal.photos[live]["path"],
                "criminal": a["path"],
                "accomplice": b["path"],
            },
            "accomplice_live": accomplice.photos[-1]["path"] if len(accomplice.photos) > 1 else "",
            **{"criminal_subject": criminal.subject, "accomplice_subject": accomplice.subject},
            **{"factor": str(factor), "method": method, "split": criminal.split},
        }

    jobs = [
        (
            criminal,
            accomplice,
            method,
            float(random.choice(shares)),
            int(random.integers(1, len(criminal.photos))),
        )
        for accomplice, criminal in _look_alikes(people, recipe.neighbours, matcher, face)
        for method in morphers
    ]
    if not jobs:
        raise InputError(
            f"{folder}: DemorphDB needs two people in one split, of whom one has two photos or more"
        )
    rows = in_threads(lambda job: morph(*job), jobs, "Morphing")
    with claim.writing(folder / MORPHS) as draft:
        write_table(draft, rows)
    return len(jobs)


def _morpher(name: str, size: int, reference: str) -> Opened[Morpher]:
    if name == SWAPPED_SPLICE:
        return open_method(MORPHERS, "splice", None, swap_parts=True)
    method = MORPHERS[name]
    model = None if not method.kinds else reference if method.kinds == ENCODER_KINDS else STARTER
    return open_method(MORPHERS, name, model, **{"size": size} if "size" in method.options else {})


def _people(folder: Path, auditor: Auditor) -> list[Person]:
    rows = list(open_photos(folder).rows())
    subjects = [row["subject"] for row in rows]
    splits = dict(
        zip(
            subjects,
            assign_splits(subjects, [row.get("split", "") for row in rows], str(folder)),
            strict=True,
        )
    )
    located = {str(folder / row["path"]): row for row in rows}
    photos = document_first(row | {"path": path} for path, row in located.items())
    cohort = audited(without_side_views(Dataset(str(folder), folder, photos, splits, [])), auditor)
    tell(cohort.left_out)
    return [
        Person(subject, splits[subject], [located[row["path"]] for row in own], splits[subject])
        for subject, own in cohort.photos.items()
    ]


def _blended_people(
    folder: Path, people: list[Person], count: int, face: Callable[[str], Face]
) -> list[Person]:
    donors = [person for person in people if person.split == "train" and len(person.photos) > 1]
    if count and not donors:
        raise InputError(f"{folder}: blending needs training people with two photos or more")
    genders = np.array([person.photos[0].get("gender", "") for person in donors])
    blended = []
    for number in track(range(count), "Blending people", count):
        random, first = np.random.default_rng(number), number % len(donors)
        chosen = [
            donors[index]
            for index in (
                first,
                *blending.pick_others(first, np.zeros(len(donors)), genders, random),
            )
        ]
        photos = []
        for shot in (0, -1):
            sources = [person.photos[shot] for person in chosen]
            sha256 = files.fingerprint([number, *(row["source_sha256"] for row in sources)])
            photos.append({"path": f"blended/{sha256[:16]}.png", "source_sha256": sha256})
            if not read_notes(folder / photos[-1]["path"]):
                new = blending.blend(
                    [face(row["path"]) for row in sources], np.random.default_rng([number, 1])
                )
                notes = {
                    "description": "Face morph, blended from four people",
                    "landmarks": new.landmarks.round(2).tolist(),
                }
                write_photo(folder / photos[-1]["path"], new.photo, notes)
        blended.append(
            Person(
                f"{blending.SUBJECT_PREFIX}{number}",
                "train",
                photos,
                f"blended {number // BLENDED_GROUP}",
            )
        )
    return blended


def _look_alikes(
    people: list[Person], count: int, matcher: Matcher, face: Callable[[str], Face]
) -> Iterator[tuple[Person, Person]]:
    """Each person, with the nearest others of their group who have a second photo to be the live capture."""
    for group in dict.fromkeys(person.group for person in people):
        members = [person for person in people if person.group == group]
        documents = [person.photos[0]["path"] for person in members]
        embeddings = np.stack(
            in_threads(lambda path: matcher.embed(face(path)), documents, "Comparing people")
        )
        has_live = np.flatnonzero([len(person.photos) > 1 for person in members])
        pairs, _ = nearest(embeddings, has_live, count, cosine=matcher.metric == "cosine")
        yield from ((members[own], members[other]) for own, other in pairs)
