"""Tables whose columns have names."""

import collections
import csv
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from jaxmorph.errors import InputError
from jaxmorph.io import files
from jaxmorph.io.tables.cells import check_spellings, clean_name, escape
from jaxmorph.io.tables.delimited import Sheet, open_sheet

TOTALS = ("total", "totals", "subtotal", "grand total")
OUR_COLUMNS = {
    "source_sha256",
    "status",
}  # in tables that jaxmorph wrote, whose names are spelt as they were meant


def read_table(path: Path, required: Sequence[str], gaps: bool = False) -> Iterator[dict[str, str]]:
    """The rows under the first line that names the `required` columns. Column names are in lower case.

    An empty cell in a required column is refused, unless `gaps` are allowed.
    """
    sheet = _open(path, required)
    if sheet is None:
        raise InputError(f"{path}: no header line with the columns {' and '.join(required)}")
    return named_rows(sheet, sheet.header, () if gaps else required)


def named_rows(
    sheet: Sheet, header: Sequence[str], filled: Sequence[str] = ()
) -> Iterator[dict[str, str]]:
    """Each row's cells by `header`. A column whose name holds `subject` names people."""
    path, people = sheet.path, set[str]()
    if repeated := [
        name for name, count in collections.Counter(header).items() if name and count > 1
    ]:
        raise InputError(f"{path}: has two columns named {repeated[0]}")
    naming = [name for name in header if "subject" in name.split("_")]
    is_ours = not OUR_COLUMNS.isdisjoint(header)
    for block in sheet.blocks():
        for line, cells in block.rows():
            if not any(cells):
                continue
            if any(cells[len(header) :]):
                raise InputError(
                    f"{path}: line {line} has more cells than the columns {', '.join(header)}"
                )
            if not is_ours and next(filter(None, cells)).lower().rstrip(":") in TOTALS:
                raise InputError(f"{path}: line {line} is a total, not a row; delete it")
            row = {
                name: cell
                for name, cell in zip(header, cells + [""] * len(header), strict=False)
                if name
            }
            row |= {name: clean_name(row[name]) for name in naming}
            if empty := [name for name in filled if not row[name]]:
                raise InputError(f"{path}: line {line} has no {empty[0]}")
            people.update(row[name] for name in naming)
            yield row
    if not is_ours:
        check_spellings(sorted(people), path)


def has_columns(path: Path, names: Sequence[str]) -> bool:
    """A file that is there but cannot be read is refused, so that it does not pass for another kind of table."""
    return path.is_file() and _open(path, names) is not None


def _open(path: Path, required: Sequence[str]) -> Sheet | None:
    def as_required(name: str) -> str:
        """`Subject A` is `subject_a`."""
        joined = name.replace(" ", "_")
        return joined if joined in required or "subject" in name else name

    sheet = open_sheet(path, lambda names: set(required) <= set(map(as_required, names)))
    if sheet:
        sheet.header = list(map(as_required, sheet.header))
    return sheet


def write_table(
    path: Path, rows: Iterable[Mapping[str, object]], columns: Sequence[str] = ()
) -> None:
    """Without `columns`, they are those of all the rows."""
    if not columns:
        rows = list(rows)
        columns = list(dict.fromkeys(name for row in rows for name in row))
    with (
        files.staged(path) as draft,
        draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        writer = csv.writer(file)
        writer.writerow(map(escape, columns))
        writer.writerows([escape(row.get(name, "")) for name in columns] for row in rows)
