"""CSV files as people and spreadsheets save them."""

import collections
import csv
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TextIO

from jaxmorph import files
from jaxmorph.errors import InputError

SEPARATORS = ",;\t|"
MOST_TITLE_LINES, HEADER_BYTES = 20, 1 << 16
# A spreadsheet runs a cell that starts like this, unless an apostrophe precedes it.
FORMULA = re.compile(r"'*[=+\-@\t\r]")


def read_table(path: Path, required: Sequence[str], gaps: bool = False) -> Iterator[dict[str, str]]:
    """The rows under the first line that names the `required` columns. Column names are in lower case.

    An empty cell in a required column is refused, unless `gaps` are allowed.
    """
    try:
        with path.open(encoding="utf-8-sig", newline="") as text:
            header, separator, skipped = _find_header(text, required, path)
            rows = csv.reader(text, delimiter=separator, skipinitialspace=True, strict=True)
            for cells in rows:
                cells = [_unescape(cell.strip()) for cell in cells]
                if not any(cells):
                    continue
                row = {name: cell for name, cell in zip(header, cells + [""] * len(header), strict=False) if name}
                if any(cells[len(header) :]):
                    raise InputError(
                        f"{path}: line {skipped + rows.line_num} has more cells than the header has columns"
                    )
                if empty := [name for name in required if not (gaps or row[name])]:
                    raise InputError(f"{path}: line {skipped + rows.line_num} has no {empty[0]}")
                yield row
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8 text; save it as CSV UTF-8") from error
    except csv.Error as error:
        raise InputError(f"{path}: not a valid CSV file ({error})") from error


def has_columns(path: Path, names: Sequence[str]) -> bool:
    try:
        with path.open(encoding="utf-8-sig", errors="replace", newline="") as text:
            return bool(_find_header(text, names, path))
    except (InputError, csv.Error, OSError):
        return False


def parse_share(text: str, name: str, label: object) -> float:
    """A number from 0 to 1, written with a decimal point or comma, or as a percentage."""
    try:
        share = float(text.replace(",", ".").removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        share = -1
    if not 0 <= share <= 1:
        raise InputError(f"{label}: {name} {text!r} is not a number from 0 to 1")
    return share


def parse_number(text: str, label: object) -> float:
    """With a decimal point or comma. An empty cell is NaN."""
    try:
        return float(text.replace(",", ".") or "nan")
    except ValueError as error:
        raise InputError(f"{label}: {text[:40]!r} is not a number") from error


def _find_header(text: TextIO, required: Sequence[str], path: Path) -> tuple[list[str], str, int]:
    for number in range(1, MOST_TITLE_LINES + 2):
        line = text.readline(HEADER_BYTES)
        for separator in SEPARATORS:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            names = [_unescape(name.strip().lower()) for name in cells]
            if set(required) <= set(names):
                if repeated := [name for name, count in collections.Counter(names).items() if name and count > 1]:
                    raise InputError(f"{path}: has two columns named {repeated[0]}")
                return names, separator, number
    raise InputError(f"{path}: no header line with the columns {' and '.join(required)}")


def _unescape(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell) else cell


def write_table(path: Path, rows: Iterable[Mapping[str, object]], columns: Sequence[str] = ()) -> None:
    """Without `columns`, they are those of all the rows."""
    if not columns:
        rows = list(rows)
        columns = list(dict.fromkeys(name for row in rows for name in row))

    def escape(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and FORMULA.match(cell) else cell

    with files.staged(path) as draft, draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(map(escape, columns))
        writer.writerows([escape(row.get(name, "")) for name in columns] for row in rows)
