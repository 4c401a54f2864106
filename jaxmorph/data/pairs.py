"""Lists of photo pairs, for `--pairs`."""

import csv
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from jaxmorph import files
from jaxmorph.data.batch import Job
from jaxmorph.data.layouts import PhotoFiles, Row, document_first, open_photos
from jaxmorph.data.tables import SEPARATORS, has_columns, read_table
from jaxmorph.errors import InputError
from jaxmorph.imaging.photos import SUFFIXES

BY_SUBJECT = ("subject_a", "subject_b")


class Pair(NamedTuple):
    names: tuple[str, ...]  # as the list gives them
    paths: tuple[Path, ...]
    row: Row
    error: str = ""


def read_pairs(table: Path, columns: Sequence[str], dataset: files.PathLike | None = None) -> list[Pair]:
    """Photos in `columns`, or in two columns without a header; or people, who stand for their document photos.

    Both are looked up in `dataset`, by default the list's folder.
    """
    root = table.parent if dataset is None else Path(dataset)
    if not has_columns(table, columns) and has_columns(table, BY_SUBJECT):
        pairs = _by_subject(table, root)
    else:
        rows = _without_header(table, columns) or read_table(table, columns, gaps=True)
        pairs = [_by_path(row, columns, root if root.is_dir() else root.parent) for row in rows]
    if not pairs:
        raise InputError(f"{table}: lists no pairs")
    return pairs


def pair_jobs(pairs: Sequence[Pair], recipe: dict[str, Any], column: str) -> list[Job]:
    """One job for each distinct row. A row's own `column`, as text, goes into its recipe and name."""
    jobs: dict[str, Job] = {}
    for pair in pairs:
        label, name, own = " + ".join(pair.names), "_".join(Path(name).stem for name in pair.names), {}
        if text := pair.row.get(column):
            label, name, own = f"{label} at {text}", f"{name}_{text}", {column: text}
        people = {name: pair.row[name] for name in BY_SUBJECT if name in pair.row}
        jobs[label] = Job(label, name, pair.paths, recipe | own, pair.error, columns=people)
    return list(jobs.values())


def _by_path(row: Row, columns: Sequence[str], root: Path) -> Pair:
    names = tuple(row[column].replace("\\", "/") for column in columns)
    error = "".join(f"{' + '.join(names)}: its row has no {column}" for column in columns if not row[column])
    return Pair(names, tuple(root / name for name in names), row, error)


def _without_header(table: Path, columns: Sequence[str]) -> list[Row]:
    lines = files.read_bytes(table).decode("utf-8-sig", "replace").splitlines()
    for separator in SEPARATORS:
        rows = [
            [cell.strip() for cell in cells]
            for cells in csv.reader(lines, delimiter=separator)
            if any(map(str.strip, cells))
        ]
        if rows and len(rows[0]) == 2 and all(Path(cell).suffix.lower() in SUFFIXES for cell in rows[0]):
            return [dict(zip(columns, [*cells, ""], strict=False)) for cells in rows]
    return []


def _by_subject(table: Path, dataset: Path) -> list[Pair]:
    photos = open_photos(dataset)
    if not isinstance(photos, PhotoFiles):
        raise InputError(f"{dataset}: pairs are looked up in a folder or a CSV file")
    documents = {subject: photos.root / rows[0]["path"] for subject, rows in document_first(photos.rows()).items()}
    pairs = []
    for row in read_table(table, BY_SUBJECT, gaps=True):
        names = tuple(row[column] for column in BY_SUBJECT)
        error = next((f"{dataset}: has no person {name!r}" for name in names if name not in documents), "")
        pairs.append(Pair(names, () if error else tuple(documents[name] for name in names), row, error))
    return pairs
