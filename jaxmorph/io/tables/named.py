"""Reads and writes tables whose columns have names, such as lists of photos, pairs and morphs."""

import collections
import csv
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from jaxmorph.errors import InputError
from jaxmorph.io import files
from jaxmorph.io.tables.cells import Cells, check_spellings, clean_name, escape
from jaxmorph.io.tables.delimited import open_sheet
from jaxmorph.io.tables.sheets import Sheet

Row = dict[str, str]  # the cells, by their column's name in lower case

TOTALS = ("total", "totals", "subtotal", "grand total")
# A table with one of these is jaxmorph's own. It has no totals, and its names are spelt as meant.
OUR_COLUMNS = {"source_sha256", "status"}


def read_table(path: Path, required: Sequence[str], gaps: bool = False) -> Iterator[Row]:
    """Returns the rows under the first line that names the `required` columns.

    An empty cell in a required column is refused, unless `gaps` are allowed.
    """
    sheet = _open_with_columns(path, required)
    if sheet is None:
        raise InputError(f"{path}: no header line with the columns {' and '.join(required)}")
    return named_rows(sheet, sheet.header, filled=() if gaps else required)


def has_columns(path: Path, names: Sequence[str]) -> bool:
    """Says whether `path` is a table with these columns.

    A file that cannot be read is refused, so that it does not pass for another kind of table.
    """
    return path.is_file() and _open_with_columns(path, names) is not None


def named_rows(sheet: Sheet, header: Sequence[str], filled: Sequence[str] = ()) -> Iterator[Row]:
    """Yields each row's cells under the names in `header`. Those in `filled` may not be empty.

    A column with the word `subject` in its name holds people, whose spellings are checked.
    """
    _check_distinct(header, sheet.path)
    people_columns = [name for name in header if "subject" in name.split("_")]
    is_ours = not OUR_COLUMNS.isdisjoint(header)

    people = set()
    for line, cells in _rows_with_cells(sheet):
        if any(cells[len(header) :]):
            raise InputError(
                f"{sheet.path}: line {line} has more cells than the columns {', '.join(header)}"
            )
        if not is_ours and _is_total(cells):
            raise InputError(f"{sheet.path}: line {line} is a total, not a row; delete it")

        pairs = itertools.zip_longest(header, cells, fillvalue="")
        row = {name: cell for name, cell in pairs if name}
        for name in people_columns:
            row[name] = clean_name(row[name])
            people.add(row[name])
        for name in filled:
            if not row[name]:
                raise InputError(f"{sheet.path}: line {line} has no {name}")
        yield row

    if not is_ours:
        check_spellings(sorted(people), sheet.path)


def write_table(
    path: Path, rows: Iterable[Mapping[str, object]], columns: Sequence[str] = ()
) -> None:
    """Writes a CSV file. By default it has every column that any row has."""
    if not columns:
        rows = list(rows)
        columns = list(dict.fromkeys(itertools.chain.from_iterable(rows)))

    with (
        files.staged(path) as draft,
        draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        writer = csv.writer(file)
        writer.writerow([escape(name) for name in columns])
        for row in rows:
            writer.writerow([escape(row.get(name, "")) for name in columns])


def _open_with_columns(path: Path, required: Sequence[str]) -> Sheet | None:
    def in_our_spelling(names: Cells) -> Cells:
        """Reads `Subject A` as `subject_a`. The user's own columns keep their spaces."""
        respelt = []
        for name in names:
            joined = name.replace(" ", "_")
            is_known = joined in required or "subject" in name
            respelt.append(joined if is_known else name)
        return respelt

    sheet = open_sheet(path, lambda names: set(required) <= set(in_our_spelling(names)))
    if sheet is not None:
        sheet.header = in_our_spelling(sheet.header)
    return sheet


def _check_distinct(header: Sequence[str], path: Path) -> None:
    for name, count in collections.Counter(header).items():
        if name and count > 1:
            raise InputError(f"{path}: has two columns named {name}")


def _rows_with_cells(sheet: Sheet) -> Iterator[tuple[int, Cells]]:
    for block in sheet.blocks():
        for line, cells in block.rows():
            if any(cells):
                yield line, cells


def _is_total(cells: Cells) -> bool:
    first_word = next(cell for cell in cells if cell)
    return first_word.lower().rstrip(":") in TOTALS
