"""A data set as people, their photos, and the morphs of them that came with it."""

import dataclasses
from collections.abc import Iterable
from pathlib import Path

from jaxmorph.data.layouts import PhotoFiles, Row, document_first, open_photos
from jaxmorph.data.morph_list import MORPHS, is_morph_list, people_of, read_morphs
from jaxmorph.data.splits import SPLITS, assign_splits
from jaxmorph.errors import InputError
from jaxmorph.files import PathLike

MOST_PROBES = 10


@dataclasses.dataclass
class Morph:
    path: str
    method: str
    people: tuple[str, str]
    sources: tuple[str, str]  # empty where unknown
    factor: float | None = None  # the first person's share
    criminals: tuple[int, ...] = (0, 1)  # which of the people present it at the gate
    lives: dict[str, list[str]] = dataclasses.field(default_factory=dict)  # by person, where a list names them
    columns: Row = dataclasses.field(default_factory=dict)
    error: str = ""


@dataclasses.dataclass
class Cohort:
    """Paths are absolute. Each person's document photo comes first."""

    label: str
    root: Path
    photos: dict[str, list[Row]]
    splits: dict[str, str]
    morphs: list[Morph]
    names_people: bool = True  # if not, two photos that count as two people may be of one

    @property
    def is_ocular(self) -> bool:
        return any(rows[0].get("side") for rows in self.photos.values())

    def people_in(self, split: str | None) -> list[str]:
        """By default the test people, or everyone if there are none."""
        split = (split or ("test" if "test" in self.splits.values() else "all")).lower()
        if split != "all" and split not in SPLITS:
            raise InputError(f"split {split!r}: choose from train, validation, test, all")
        if not (people := [person for person, own in self.splits.items() if split == "all" or own == SPLITS[split]]):
            raise InputError(f"{self.label}: has no {split} people")
        return people

    def morphs_of(self, people: Iterable[str]) -> list[Morph]:
        chosen = set(people)
        return [morph for morph in self.morphs if chosen.issuperset(morph.people)]

    def document(self, person: str) -> str:
        return self.photos[person][0]["path"] if person in self.photos else ""

    def probes(self, person: str, source: str) -> list[str]:
        """The person's photos, other than the one that went into a morph."""
        return [row["path"] for row in self.photos.get(person, ()) if row["path"] != source][:MOST_PROBES]

    def column(self, person: str, name: str) -> str:
        return self.photos[person][0].get(name, "") if person in self.photos else ""


def open_cohort(dataset: PathLike, eye: str = "left") -> Cohort:
    """Of eye images, only those of one side are taken: a person's two eyes are two identities."""
    path, label = Path(dataset).expanduser().resolve(), str(dataset)
    if is_morph_list(path):
        return _from_list(path, label, [])
    photos = open_photos(dataset)
    if not isinstance(photos, PhotoFiles):
        raise InputError(f"{dataset}: run `jaxmorph prepare {dataset} --out DIR`, and give DIR")
    root, listed = photos.root.resolve(), list(photos.rows_and_morphs())
    rows = [row | {"path": str(root / row["path"])} for row in listed if row.get("side", "").lower() in ("", eye)]
    if not rows:
        raise InputError(f"{dataset}: holds no {f'{eye} eyes' if listed else 'photos'}")
    if is_morph_list(path / MORPHS):  # a prepared folder's index lists every photo of a morph CSV as a person
        is_database = any(row["subject"] != row.get("source") for row in rows)
        return _from_list(path / MORPHS, label, rows if is_database else [])
    people = document_first({row["path"]: row for row in rows if "morph_method" not in row}.values())
    morphs = [_from_layout(row, people) for row in rows if "morph_method" in row]
    return Cohort(label, root, people, _splits(people, morphs, label), morphs)


def _splits(people: dict[str, list[Row]], morphs: list[Morph], label: str) -> dict[str, str]:
    stated = [(person, row.get("split", "")) for person, rows in people.items() for row in rows]
    stated += [(person, morph.columns.get("split", "")) for morph in morphs for person in morph.people]
    subjects = [person for person, _ in stated]
    return dict(zip(subjects, assign_splits(subjects, [split for _, split in stated], label), strict=True))


def _from_layout(row: Row, people: dict[str, list[Row]]) -> Morph:
    def source(role: str) -> str:
        paths = (photo["path"] for photo in people.get(row[f"subject_{role}"], ()))
        return next((path for path in paths if Path(path).stem.startswith(row[f"source_{role}"])), "")

    factor = float(row["factor"]) if row.get("factor") else None
    pair = row["subject_a"], row["subject_b"]
    return Morph(row["path"], row["morph_method"], pair, (source("a"), source("b")), factor, columns=row)


def _from_list(table: Path, label: str, known: list[Row]) -> Cohort:
    rows, morphs = read_morphs(table), dict[str, Morph]()
    photos = {row["path"]: row for row in known}
    for row in rows:
        criminal, accomplice = people_of(row)
        owners = {"criminal": criminal, "accomplice": accomplice, "live": criminal, "accomplice_live": accomplice}
        paths = {name: str(table.parent / row[name]) if row.get(name) else "" for name in ("document", *owners)}
        for name, person in owners.items():
            if paths[name]:
                photos.setdefault(paths[name], {"path": paths[name], "subject": person, "side": row.get("side", "")})
        factor, sources = float(row["factor"]) if row.get("factor") else None, (paths["criminal"], paths["accomplice"])
        new = Morph(
            paths["document"], row.get("method") or "given", (criminal, accomplice), sources, factor, (), {}, row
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
    return Cohort(
        label, table.parent, people, _splits(people, list(morphs.values()), label), list(morphs.values()), named
    )
