"""A data set as people, their photos, and the morphs of them that came with it."""

import dataclasses
import enum
import os
from collections.abc import Container, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from jaxmorph.data.index.layouts import (
    INDEX,
    NO_PICTURE,
    PhotoFiles,
    Row,
    document_first,
    is_side_view,
    open_photos,
)
from jaxmorph.data.index.morph_list import MORPHS, is_morph_list, people_of, read_morphs
from jaxmorph.data.index.splits import SPLITS, assign_splits
from jaxmorph.errors import InputError
from jaxmorph.io.files import PathLike
from jaxmorph.io.status import STATUS
from jaxmorph.io.tables.cells import parse_share
from jaxmorph.io.tables.named import has_columns, read_table

MOST_PROBES = 10
MORPH_STATUS = ("status", "output", "a", "b")  # columns of the `status.csv` of `morph --pairs`


class Fault(enum.StrEnum):
    """Why a file is not taken for a photo of the person that it is filed under."""

    NO_PHOTO = "not a photo of a person"
    UNUSABLE = "unreadable, or without one face"
    GENERATED = "made by jaxmorph"
    SIDE_VIEW = "side view"
    COPY = "copy of another photo"
    STRAY = "filed under someone else"
    CROWD = "among several people under one name"
    DOUBLE = "under a person's second name"


class LeftOut(NamedTuple):
    path: str
    fault: Fault
    message: str


@dataclasses.dataclass
class Morph:
    path: str
    method: str
    people: tuple[str, str]
    sources: tuple[str, str]  # empty where unknown
    factor: float | None = None  # the first person's share
    criminals: tuple[int, ...] = (0, 1)  # which of the people present it at the gate
    lives: dict[str, list[str]] = dataclasses.field(
        default_factory=dict
    )  # by person, where a list names them
    columns: Row = dataclasses.field(default_factory=dict)
    error: str = ""


@dataclasses.dataclass
class Dataset:
    """Paths are absolute. Each person's document photo comes first."""

    label: str
    root: Path
    photos: dict[str, list[Row]]
    splits: dict[str, str]
    morphs: list[Morph]
    names_people: bool = True  # if not, two photos that count as two people may be of one
    left_out: list[LeftOut] = dataclasses.field(default_factory=list)
    originals: dict[str, str] = dataclasses.field(
        default_factory=dict
    )  # of copies that were left out
    owners: dict[str, str] = dataclasses.field(
        default_factory=dict
    )  # of every photo, left out or not

    def __post_init__(self) -> None:
        self.owners = self.owners or {
            row["path"]: person for person, rows in self.photos.items() for row in rows
        }

    @property
    def is_ocular(self) -> bool:
        return any(rows[0].get("side") for rows in self.photos.values())

    @property
    def unusable(self) -> list[str]:
        return [each.message for each in self.left_out if each.fault == Fault.UNUSABLE]

    def with_only(self, paths: Container[str]) -> "Dataset":
        """Someone who is left without a photo stays only as a contributor to the morphs."""
        photos = {
            person: [row for row in rows if row["path"] in paths]
            for person, rows in self.photos.items()
        }
        photos = {person: rows for person, rows in photos.items() if rows}
        present = {*photos, *(person for morph in self.morphs for person in morph.people)}
        splits = {person: split for person, split in self.splits.items() if person in present}
        return dataclasses.replace(self, photos=photos, splits=splits)

    def people_in(self, split: str | None) -> list[str]:
        """By default the test people, or everyone if there are none."""
        split = (split or ("test" if "test" in self.splits.values() else "all")).lower()
        if split != "all" and split not in SPLITS:
            raise InputError(f"split {split!r}: choose from train, validation, test, all")
        if not (
            people := [
                person
                for person, own in self.splits.items()
                if split == "all" or own == SPLITS[split]
            ]
        ):
            raise InputError(f"{self.label}: has no {split} people")
        return people

    def morphs_of(self, people: Iterable[str]) -> list[Morph]:
        chosen = set(people)
        return [morph for morph in self.morphs if chosen.issuperset(morph.people)]

    def document(self, person: str) -> str:
        return self.photos[person][0]["path"] if person in self.photos else ""

    def probes(self, person: str, source: str) -> list[str]:
        """The person's photos, other than the one that went into a morph."""
        source = self.originals.get(source, source)
        return [row["path"] for row in self.photos.get(person, ()) if row["path"] != source][
            :MOST_PROBES
        ]

    def column(self, person: str, name: str) -> str:
        return self.photos[person][0].get(name, "") if person in self.photos else ""


def open_dataset(dataset: PathLike, eye: str = "left") -> Dataset:
    """Of eye images, only those of one side are taken: a person's two eyes are two identities."""
    path, label = Path(dataset).expanduser().resolve(), str(dataset)
    if is_morph_list(path):
        return _from_list(path, label, [])
    if path.is_file() and has_columns(path, MORPH_STATUS):
        return _from_status(path, label, eye)
    cohort = _from_photos(dataset, eye)
    # A folder of nothing but the results of `morph --pairs`.
    if path.is_dir() and has_columns(path / STATUS, MORPH_STATUS) and not (path / INDEX).exists():
        results = {
            str(path / row["output"]) for row in read_table(path / STATUS, MORPH_STATUS, gaps=True)
        }
        if results.issuperset(cohort.owners):
            return _from_status(path / STATUS, label, eye)
    return cohort


def _from_photos(dataset: PathLike, eye: str) -> Dataset:
    photos, label = open_photos(dataset), str(dataset)
    if not isinstance(photos, PhotoFiles):
        raise InputError(f"{dataset}: run `jaxmorph prepare {dataset} --out DIR`, and give DIR")
    root, listed = photos.root.resolve(), list(photos.rows_and_morphs())
    passed_over = [
        LeftOut(str(root / path), Fault.NO_PHOTO, f"{root / path}: {cause}")
        for path, cause in photos.passed_over().items()
        if cause != NO_PICTURE
    ]
    rows = [
        row | {"path": str(root / row["path"])}
        for row in listed
        if row.get("side", "").lower() in ("", eye)
    ]
    if not rows:
        first = "".join(f" ({each.message})" for each in passed_over[:1])
        raise InputError(f"{dataset}: holds no {f'{eye} eyes' if listed else 'photos'}{first}")
    table = Path(dataset).expanduser().resolve() / MORPHS
    if is_morph_list(
        table
    ):  # a prepared folder's index lists every photo of a morph CSV as a person
        is_database = any(row["subject"] != row.get("source") for row in rows)
        documents = {str(root / row["document"]) for row in read_morphs(table)}
        return _from_list(
            table, label, [row for row in rows if is_database and row["path"] not in documents]
        )
    people = document_first(_each_once((row for row in rows if "morph_method" not in row), label))
    morphs = [_from_layout(row, people) for row in rows if "morph_method" in row]
    return without_side_views(
        Dataset(label, root, people, _splits(people, morphs, label), morphs, True, passed_over)
    )


def _each_once(rows: Iterable[Row], label: str) -> Iterable[Row]:
    by_path: dict[str, Row] = {}
    for row in rows:
        first = by_path.setdefault(row["path"], row)
        if first["subject"] != row["subject"]:
            raise InputError(
                f"{label}: lists {row['path']} under both {first['subject']} and {row['subject']}"
            )
    return by_path.values()


def without_side_views(cohort: Dataset) -> Dataset:
    """Less the photos whose names or `view` column say so."""
    sides = [row["path"] for rows in cohort.photos.values() for row in rows if is_side_view(row)]
    left_out = [
        *cohort.left_out,
        *(LeftOut(path, Fault.SIDE_VIEW, f"{path}: is a side view") for path in sides),
    ]
    return dataclasses.replace(
        cohort.with_only(cohort.owners.keys() - set(sides)), left_out=left_out
    )


def _from_status(table: Path, label: str, eye: str) -> Dataset:
    """The morphs of `morph --pairs`, with the people of the data set in which their photos were looked up."""

    def located(name: str) -> str:
        return os.path.realpath(table.parent / name)

    rows = [row for row in read_table(table, MORPH_STATUS, gaps=True) if row["a"] and row["b"]]
    if not any(row["status"] == "ok" for row in rows):
        raise InputError(f"{label}: lists no morph that was made")
    pairs = [(located(row["a"]), located(row["b"])) for row in rows]
    datasets = sorted({located(row["dataset"]) for row in rows if row.get("dataset")})
    results = {located(row["output"]) for row in rows}
    photos = {
        row["path"]: row for dataset in datasets for row in _photos_around(dataset, pairs, eye)
    }
    photos = {path: row for path, row in photos.items() if path not in results}
    names_people, morphs = bool(photos), []
    for row, (a, b) in zip(rows, pairs, strict=True):
        for column, path in (("subject_a", a), ("subject_b", b)):
            photos.setdefault(path, {"path": path, "subject": row.get(column) or path})
        morph = Morph(
            "",
            row.get("method") or "given",
            (photos[a]["subject"], photos[b]["subject"]),
            (a, b),
            columns=row,
        )
        if row.get("alpha"):
            morph.factor = round(1 - parse_share(row["alpha"], "alpha", table), 12)
        if row["status"] == "ok":
            morph.path = located(row["output"])
        else:
            morph.error = row.get("reason") or f"{row.get('path')}: was not made"
        morphs.append(morph)
    people, root = (
        document_first(photos.values()),
        Path(os.path.commonpath([table.parent, *photos])),
    )
    return Dataset(label, root, people, _splits(people, morphs, label), morphs, names_people)


def _photos_around(dataset: str, pairs: Sequence[tuple[str, str]], eye: str) -> list[Row]:
    """Its photos, if it tells the pairs' people apart and has more photos of them. Otherwise it is a mere folder."""
    try:
        people = _from_photos(dataset, eye).photos
    except InputError:
        return []
    rows = [row | {"path": os.path.realpath(row["path"])} for own in people.values() for row in own]
    owners = {row["path"]: row["subject"] for row in rows}
    known = [(owners[a], owners[b]) for a, b in pairs if a in owners and b in owners]
    is_sorted = all(a != b for a, b in known) and any(
        len(people[person]) > 1 for pair in known for person in pair
    )
    return rows if is_sorted else []


def _splits(people: dict[str, list[Row]], morphs: list[Morph], label: str) -> dict[str, str]:
    stated = [(person, row.get("split", "")) for person, rows in people.items() for row in rows]
    stated += [
        (person, morph.columns.get("split", "")) for morph in morphs for person in morph.people
    ]
    subjects = [person for person, _ in stated]
    return dict(
        zip(subjects, assign_splits(subjects, [split for _, split in stated], label), strict=True)
    )


def _from_layout(row: Row, people: dict[str, list[Row]]) -> Morph:
    def source(role: str) -> str:
        paths = (photo["path"] for photo in people.get(row[f"subject_{role}"], ()))
        return next(
            (path for path in paths if Path(path).stem.startswith(row[f"source_{role}"])), ""
        )

    factor = float(row["factor"]) if row.get("factor") else None
    pair = row["subject_a"], row["subject_b"]
    return Morph(
        row["path"], row["morph_method"], pair, (source("a"), source("b")), factor, columns=row
    )


def _from_list(table: Path, label: str, known: list[Row]) -> Dataset:
    rows, morphs = read_morphs(table), dict[str, Morph]()
    photos = {row["path"]: row for row in known}
    for row in rows:
        criminal, accomplice = people_of(row)
        owners = {
            "criminal": criminal,
            "accomplice": accomplice,
            "live": criminal,
            "accomplice_live": accomplice,
        }
        paths = {
            name: str(table.parent / row[name]) if row.get(name) else ""
            for name in ("document", *owners)
        }
        for name, person in owners.items():
            if paths[name]:
                photos.setdefault(
                    paths[name],
                    {"path": paths[name], "subject": person, "side": row.get("side", "")},
                )
        factor, sources = (
            float(row["factor"]) if row.get("factor") else None,
            (paths["criminal"], paths["accomplice"]),
        )
        new = Morph(
            paths["document"],
            row.get("method") or "given",
            (criminal, accomplice),
            sources,
            factor,
            (),
            {},
            row,
        )
        morph = morphs.setdefault(new.path, new)
        if criminal not in morph.people:
            raise InputError(
                f"{table}: the rows of {row['document']} disagree on who is in it; "
                "add criminal_subject and accomplice_subject"
            )
        morph.criminals = tuple(sorted({*morph.criminals, morph.people.index(criminal)}))
        morph.lives.setdefault(criminal, []).append(paths["live"])
    people = document_first(photos.values())
    named = all(row.get("criminal_subject") and row.get("accomplice_subject") for row in rows)
    return Dataset(
        label,
        table.parent,
        people,
        _splits(people, list(morphs.values()), label),
        list(morphs.values()),
        named,
    )
