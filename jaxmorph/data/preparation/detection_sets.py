"""Genuine and morphed crops to fit a single-image detector on. Test people are left out."""

import dataclasses
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from jaxmorph.data.checks.audit import audited, tell
from jaxmorph.data.checks.looks import plain_auditor
from jaxmorph.data.index.dataset import Dataset, Morph, open_dataset
from jaxmorph.data.pipeline import Example
from jaxmorph.data.preparation.morph_making import draw_morphs, pair_of, parse_morphers
from jaxmorph.errors import InputError
from jaxmorph.io import claims, files
from jaxmorph.io.cache import Cache, cached
from jaxmorph.io.photos import read_photo
from jaxmorph.methods.detect.single_image import standard_crop
from jaxmorph.methods.subjects import find_subject
from jaxmorph.methods.table import MORPHERS, open_method
from jaxmorph.progress import note

PARTNERS = 2
USUAL_METHODS = {
    False: ("landmark", "splice"),
    True: ("doomgan", "ocular-landmark"),
}  # for faces, and for eyes


@dataclasses.dataclass
class LabelledCrops:
    paths: list[str]
    is_morph: np.ndarray
    crops: Cache
    mirror: bool = False

    def __len__(self) -> int:
        return len(self.paths)

    def __call__(self, index: int, random: np.random.Generator) -> Example:
        """`weight` makes the two classes count the same."""
        crop, label = self.crops[self.paths[index]], self.is_morph[index]
        share = self.is_morph.mean() if label else 1 - self.is_morph.mean()
        image = crop[:, ::-1] if self.mirror and random.random() < 0.5 else crop
        return {
            "image": image,
            "is_morph": np.array(label, np.float32),
            "weight": np.array(0.5 / share, np.float32),
        }


class DetectionSet(NamedTuple):
    train: LabelledCrops
    validation: LabelledCrops
    fingerprint: str
    people: list[str]
    about: dict[
        str, object
    ]  # for the model folder: the morph `methods`, and whether it is for `eyes`


def open_detection_set(
    dataset: files.PathLike,
    methods: Sequence[str],
    side: int,
    scratch: Path,
    eye: str = "left",
    models: Mapping[str, str] | None = None,
) -> DetectionSet:
    """Without `methods`, the data set's own morphs are used or, if it has none, the usual ones made."""
    cohort = open_dataset(dataset, eye)
    choices = parse_morphers(
        methods or (() if cohort.morphs else USUAL_METHODS[cohort.is_ocular]), cohort, eye
    )
    eyes = cohort.is_ocular or any(MORPHERS[choice.name].is_ocular for choice in choices)
    if unused := (models or {}).keys() - {choice.name for choice in choices}:
        raise InputError(f"--model {min(unused)}=...: no such method is being used")
    cohort = _checked(cohort, eye * eyes, scratch)
    labels, seen = {}, set[str]()
    for split in ("train", "validation"):
        people = cohort.people_in(split)
        morphs = [] if choices else cohort.morphs_of(people)
        for choice in choices:
            opened = open_method(
                MORPHERS, choice.name, (models or {}).get(choice.name), **choice.options
            )
            morphs += draw_morphs(
                _ring_pairs(cohort, people), choice, opened, scratch / "morphs" / split
            )
        seen |= {morph.method for morph in morphs if not choices} | {
            choice.label for choice in choices
        }
        labels[split] = dict.fromkeys(_genuine(cohort, people), False) | {
            morph.path: True for morph in morphs if morph.path
        }
    paths = [*labels["train"], *labels["validation"]]
    contents = [files.sha256(Path(path)) if Path(path).is_file() else "" for path in paths]
    fingerprint = files.fingerprint((contents, list(map(len, labels.values())), eye * eyes))
    scratch.mkdir(parents=True, exist_ok=True)

    def crop(chosen: Sequence[str]) -> list[np.ndarray]:
        try:
            return [standard_crop(find_subject(read_photo(chosen[0]), chosen[0], eye * eyes), side)]
        except InputError as error:
            note(f"left out: {error}")
            return [np.zeros((side, side, 3), np.uint8)]

    crops, sets = (
        cached(scratch / f"crops-{side}-{fingerprint[:12]}.npy", paths, crop, 1, np.uint8),
        [],
    )
    for split, labelled in labels.items():
        usable = [path for path in labelled if crops[path].any()]
        if len({labelled[path] for path in usable}) < 2:
            raise InputError(
                f"{dataset}: its {split} people do not give both genuine photos and morphs"
            )
        sets.append(
            LabelledCrops(
                usable, np.array([labelled[path] for path in usable]), crops, split == "train"
            )
        )
    return DetectionSet(
        sets[0],
        sets[1],
        fingerprint,
        sorted(cohort.people_in("train")),
        {"methods": sorted(seen), "eyes": eyes},
    )


def _checked(cohort: Dataset, eye: str, scratch: Path) -> Dataset:
    """The audit of the people in use. Which photos pass is kept, so that a run that resumes does not wait for it."""
    in_use = {
        person: rows for person, rows in cohort.photos.items() if cohort.splits[person] != "test"
    }
    if not in_use:
        return cohort
    listed = [(person, row["path"]) for person, rows in in_use.items() for row in rows]
    contents = files.fingerprint_files([Path(path) for _, path in listed])
    outcome = scratch / f"audit-{files.fingerprint([listed, contents, eye])[:12]}.json"
    with claims.locked(scratch, wait=True):
        if not (outcome.is_file() and outcome.stat().st_size):
            checked = audited(dataclasses.replace(cohort, photos=in_use), plain_auditor(eye))
            tell(checked.left_out)
            files.write_json(
                outcome, [row["path"] for rows in checked.photos.values() for row in rows]
            )
    return cohort.with_only(set(json.loads(outcome.read_text())))


def _genuine(cohort: Dataset, people: Sequence[str]) -> list[str]:
    """Only photos with the document's expression: morphs are made from those, and a smile must not mean genuine."""
    groups = (cohort.photos.get(person, []) for person in people)
    return [
        row["path"]
        for rows in groups
        for row in rows
        if row.get("expression") == rows[0].get("expression")
    ]


def _ring_pairs(cohort: Dataset, people: Sequence[str]) -> list[Morph]:
    """Each person with the next few, mostly of their gender. Likeness does not change a morph's traces."""
    ring = sorted(people, key=lambda person: cohort.column(person, "gender").lower())
    steps = range(1, min(PARTNERS, len(ring) - 1) + 1)
    return [
        pair_of(cohort, person, ring[(index + step) % len(ring)])
        for index, person in enumerate(ring)
        for step in steps
    ]
