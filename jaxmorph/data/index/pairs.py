"""Lists of photo pairs, for `--pairs`."""

import collections
import os
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from jaxmorph.data.index.layouts import PhotoFiles, Row, document_first, open_photos
from jaxmorph.errors import InputError
from jaxmorph.io import files
from jaxmorph.io.jobs import Job
from jaxmorph.io.photos import SUFFIXES
from jaxmorph.io.tables.cells import clean_name
from jaxmorph.io.tables.delimited import Cells, open_sheet, split
from jaxmorph.io.tables.named import has_columns, named_rows, read_table

BY_SUBJECT = ("subject_a", "subject_b")
STATUS_COLUMNS = ("status", "output", "dataset")


class Pair(NamedTuple):
    names: tuple[str, ...]  # as the list gives them
    paths: tuple[Path, ...]
    row: Row
    error: str = ""


def read_pairs(
    table: Path, columns: Sequence[str], dataset: files.PathLike | None = None
) -> list[Pair]:
    """Photos in `columns`, or in two columns without a header; or people, who stand for their document photos.

    Both are looked up in `dataset`, by default the list's folder. A batch's `status.csv` gives its paths from there.
    """
    root = table.parent if dataset is None else Path(dataset)
    if has_columns(table, (*columns, *STATUS_COLUMNS)):
        return [
            _of_status(row, columns, table.parent) for row in read_table(table, columns, gaps=True)
        ]
    if not has_columns(table, columns) and has_columns(table, BY_SUBJECT):
        pairs = _by_subject(table, root)
    else:
        rows = _rows(table, columns)
        pairs = [_by_path(row, columns, root if root.is_dir() else root.parent) for row in rows]
    if not pairs:
        raise InputError(f"{table}: lists no pairs")
    return pairs


def pair_jobs(pairs: Sequence[Pair], recipe: dict[str, Any], column: str) -> list[Job]:
    """One job for each distinct row. A row's own `column`, as text, goes into its recipe and name."""
    jobs: dict[str, Job] = {}
    for pair in pairs:
        label, name, own = (
            " + ".join(pair.names),
            "_".join(Path(name).stem for name in pair.names),
            {},
        )
        if text := pair.row.get(column):
            label, name, own = f"{label} at {text}", f"{name}_{text}", {column: text}
        people = {name: pair.row[name] for name in BY_SUBJECT if name in pair.row}
        jobs[label] = Job(label, name, pair.paths, recipe | own, pair.error, columns=people)
    return list(jobs.values())


def _by_path(row: Row, columns: Sequence[str], root: Path) -> Pair:
    names = tuple(row[column].replace("\\", "/") for column in columns)
    error = "".join(
        f"{' + '.join(names)}: its row has no {column}" for column in columns if not row[column]
    )
    return Pair(names, tuple(root / name for name in names), row, error)


def _of_status(row: Row, columns: Sequence[str], folder: Path) -> Pair:
    pair = _by_path(row, columns, folder.resolve())
    return pair._replace(paths=tuple(Path(os.path.normpath(path)) for path in pair.paths))


def _is_photo(text: str) -> bool:
    return os.path.splitext(text.strip(' ",;|\t'))[1].lower() in SUFFIXES


def _rows(table: Path, columns: Sequence[str]) -> Iterator[Row]:
    """Without a header, the list starts at the first line that names a photo, and has two columns."""

    def names_photo(cells: Cells) -> bool:
        return len(cells) > 1 and any(map(_is_photo, cells[:2]))

    sheet = None if has_columns(table, columns) else open_sheet(table, lambda _: False, names_photo)
    if sheet is None:
        return read_table(table, columns, gaps=True)
    if doubtful := [
        line
        for line in sheet.titles
        if len(split(line.text, sheet.separator)) > 1 or _is_photo(line.text)
    ]:
        raise InputError(
            f"{table}: line {doubtful[0].number} ({doubtful[0].text[:40]!r}) may be a header or a row; "
            f"name the columns {' and '.join(columns)}, or start a title with '# '"
        )
    return named_rows(sheet, columns)


def _by_subject(table: Path, dataset: Path) -> list[Pair]:
    photos = open_photos(dataset)
    if not isinstance(photos, PhotoFiles):
        raise InputError(f"{dataset}: pairs are looked up in a folder or a CSV file")
    documents = {
        subject: photos.root / rows[0]["path"]
        for subject, rows in document_first(photos.rows()).items()
    }
    person, pairs = people_meant(documents, table), []
    for row in read_table(table, BY_SUBJECT, gaps=True):
        given = tuple(row[column] for column in BY_SUBJECT)
        if unknown := [name for name in given if not person(name)]:
            pairs.append(Pair(given, (), row, f"{dataset}: has no person {unknown[0]!r}"))
            continue
        names = tuple(map(person, given))
        row |= dict(zip(BY_SUBJECT, names, strict=True))
        pairs.append(Pair(names, tuple(documents[name] for name in names), row))
    return pairs


def people_meant(people: Collection[str], table: Path) -> Callable[[str], str]:
    """Gives the one of `people` that a name in `table` means, or nothing. A spreadsheet writes 044 as 44 or 44.0."""
    alike = collections.defaultdict[str, list[str]](list)
    for person in sorted(people):
        alike[_loosely(person)].append(person)

    def meant(name: str) -> str:
        fitting = [name] if name in people else alike.get(_loosely(name), [""])
        if len(fitting) > 1:
            raise InputError(
                f"{table}: {name!r} may be {' or '.join(map(repr, fitting))}; write it in full"
            )
        return fitting[0]

    return meant


def _loosely(name: str) -> str:
    name = clean_name(name).casefold()
    number = re.fullmatch(r"0*(\d+)([.,]0+)?", name)
    return number[1] if number else name
