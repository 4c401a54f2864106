"""Reads the lists of pairs that `--pairs` takes."""

import collections
import os
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from jaxmorph.data.index.dataset import document_first
from jaxmorph.data.index.layouts import PhotoFiles, open_photos
from jaxmorph.errors import InputError
from jaxmorph.io import files
from jaxmorph.io.jobs import Job
from jaxmorph.io.photos import SUFFIXES
from jaxmorph.io.tables.cells import Cells, clean_name
from jaxmorph.io.tables.delimited import open_sheet
from jaxmorph.io.tables.lines import split
from jaxmorph.io.tables.named import Row, has_columns, named_rows, read_table

BY_SUBJECT = ("subject_a", "subject_b")
STATUS_COLUMNS = ("status", "output", "dataset")


class Pair(NamedTuple):
    """One row of a list. A row that cannot be used has an `error`, and fails alone."""

    names: tuple[str, ...]  # the photos or people, as the list gives them
    paths: tuple[Path, ...]
    row: Row
    error: str = ""


def read_pairs(
    table: Path, columns: Sequence[str], dataset: files.PathLike | None = None
) -> list[Pair]:
    """Reads a list of photos or of people.

    Args:
        table: It names photos in `columns`, or in two columns without a header. Or it names
            people in `subject_a` and `subject_b`, who stand for their document photos.
        columns: The names of the two columns of photos.
        dataset: Where photos and people are looked up; by default, the list's folder. The paths
            in a batch's `status.csv` always start from its own folder.
    """
    if has_columns(table, (*columns, *STATUS_COLUMNS)):
        rows = read_table(table, columns, gaps=True)
        return [_pair_of_status(row, columns, table.parent) for row in rows]

    location = table.parent if dataset is None else Path(dataset)
    if has_columns(table, BY_SUBJECT) and not has_columns(table, columns):
        pairs = _pairs_of_people(table, location)
    else:
        root = location if location.is_dir() else location.parent
        pairs = [_pair_of_photos(row, columns, root) for row in _photo_rows(table, columns)]

    if not pairs:
        raise InputError(f"{table}: lists no pairs")
    return pairs


def pair_jobs(pairs: Sequence[Pair], recipe: dict[str, Any], column: str) -> list[Job]:
    """One job for each distinct row.

    A row may have its own setting in `column`, which then goes into the job's recipe and name.
    """
    jobs: dict[str, Job] = {}
    for pair in pairs:
        label = " + ".join(pair.names)
        name = "_".join(Path(photo).stem for photo in pair.names)
        own_recipe = dict(recipe)

        setting = pair.row.get(column)
        if setting:
            label += f" at {setting}"
            name += f"_{setting}"
            own_recipe[column] = setting

        people = {role: pair.row[role] for role in BY_SUBJECT if role in pair.row}
        jobs[label] = Job(label, name, pair.paths, own_recipe, pair.error, columns=people)
    return list(jobs.values())


def people_meant(people: Collection[str], table: Path) -> Callable[[str], str]:
    """A function from a name in `table` to the one of `people` that it means, or to "".

    Spelling may differ, because a spreadsheet writes 044 as 44 or 44.0.
    """
    by_loose_name = collections.defaultdict[str, list[str]](list)
    for person in sorted(people):
        by_loose_name[_loose_name(person)].append(person)

    def meant(name: str) -> str:
        if name in people:
            return name
        fitting = by_loose_name.get(_loose_name(name), [""])
        if len(fitting) > 1:
            choices = " or ".join(map(repr, fitting))
            raise InputError(f"{table}: {name!r} may be {choices}; write it in full")
        return fitting[0]

    return meant


def _loose_name(name: str) -> str:
    name = clean_name(name).casefold()
    number = re.fullmatch(r"0*(\d+)([.,]0+)?", name)
    return number[1] if number else name


def _pair_of_photos(row: Row, columns: Sequence[str], root: Path) -> Pair:
    names = tuple(row[column].replace("\\", "/") for column in columns)
    paths = tuple(root / name for name in names)
    for column in columns:
        if not row[column]:
            return Pair(names, paths, row, f"{' + '.join(names)}: its row has no {column}")
    return Pair(names, paths, row)


def _pair_of_status(row: Row, columns: Sequence[str], folder: Path) -> Pair:
    pair = _pair_of_photos(row, columns, folder.resolve())
    return pair._replace(paths=tuple(Path(os.path.normpath(path)) for path in pair.paths))


def _photo_rows(table: Path, columns: Sequence[str]) -> Iterator[Row]:
    """The rows under the header or, without one, from the first line that names a photo."""

    def is_first_row(cells: Cells) -> bool:
        return len(cells) > 1 and any(map(_is_photo, cells[:2]))

    sheet = None
    if not has_columns(table, columns):
        sheet = open_sheet(table, lambda _: False, is_first_row)
    if sheet is None:
        return read_table(table, columns, gaps=True)

    for line in sheet.titles:
        if len(split(line.text, sheet.separator)) > 1 or _is_photo(line.text):
            raise InputError(
                f"{table}: line {line.number} ({line.text[:40]!r}) may be a header or a row; "
                f"name the columns {' and '.join(columns)}, or start a title with '# '"
            )
    return named_rows(sheet, columns)


def _is_photo(text: str) -> bool:
    name = text.strip(' ",;|\t')
    return os.path.splitext(name)[1].lower() in SUFFIXES


def _pairs_of_people(table: Path, location: Path) -> list[Pair]:
    photos = open_photos(location)
    if not isinstance(photos, PhotoFiles):
        raise InputError(f"{location}: pairs are looked up in a folder or a CSV file")
    people = document_first(photos.rows())
    documents = {person: photos.root / rows[0]["path"] for person, rows in people.items()}
    meant = people_meant(documents, table)

    pairs = []
    for row in read_table(table, BY_SUBJECT, gaps=True):
        given = tuple(row[column] for column in BY_SUBJECT)
        unknown = [name for name in given if not meant(name)]
        if unknown:
            pairs.append(Pair(given, (), row, f"{location}: has no person {unknown[0]!r}"))
            continue
        a, b = map(meant, given)
        row |= {"subject_a": a, "subject_b": b}
        pairs.append(Pair((a, b), (documents[a], documents[b]), row))
    return pairs
