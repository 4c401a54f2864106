"""Finds the table in a text file: its separator, its header and its first row.

The caller says what a header or a row looks like. Only what cannot be a row is passed over: empty
lines, comments, titles above the table, and the header again. `csv.Sniffer` and pandas are of no
use here, since they guess without saying so.
"""

import os
import re
from collections.abc import Callable
from pathlib import Path

from jaxmorph.errors import InputError
from jaxmorph.io.tables.cells import Cells, clean_name, is_number
from jaxmorph.io.tables.lines import (
    COMMENT,
    SEPARATORS,
    SPACES,
    Line,
    is_empty,
    read_opening,
    split,
    without_empty,
)
from jaxmorph.io.tables.sheets import Sheet

CellsTest = Callable[[Cells], bool]

MOST_TITLE_LINES = 20
COMMA_OUTSIDE_NUMBER = re.compile(r"(?<!\d),|,(?!\d)")


def open_sheet(
    path: Path,
    is_header: CellsTest,
    is_row: CellsTest | None = None,
    separators: str = SEPARATORS,
) -> Sheet | None:
    """Finds the table in a file, or returns None if it has none of the kind.

    Args:
        path: The file.
        is_header: Says whether a line's cells, in lower case, are the table's header.
        is_row: If the header is optional, this says whether a line's cells are a row.
        separators: The characters that may stand between cells.
    """
    lines = read_opening(path)
    sheet = _find_by_header(path, lines, is_header, separators)
    if sheet is not None:
        _check_no_row_above_header(sheet)
        return sheet
    if is_row is None:
        return None
    return _find_by_rows(path, without_empty(lines), is_row, separators)


def column_name(cell: str) -> str:
    return clean_name(cell).lower()


def _find_by_header(
    path: Path, lines: list[Line], is_header: CellsTest, separators: str
) -> Sheet | None:
    """A comment, or a title of one word such as `Score`, gives way to a header right under it."""
    found = None
    for index, line in enumerate(lines[: MOST_TITLE_LINES + 1]):
        sheet = _sheet_headed_at(path, lines, index, is_header, separators)
        if sheet is not None and (found is None or _named_column_count(sheet) > 1):
            found = sheet
            may_be_title = len(sheet.header) <= 1 and SPACES in separators
            if not (may_be_title or line.text.startswith(COMMENT)):
                break
        elif found is not None and not is_empty(line.text):
            break
    return found


def _named_column_count(sheet: Sheet) -> int:
    return sum(1 for name in sheet.header if name)


def _sheet_headed_at(
    path: Path, lines: list[Line], index: int, is_header: CellsTest, separators: str
) -> Sheet | None:
    """Returns the table if that line is a header, by the separator that gives the most columns."""
    text = lines[index].text
    titles = without_empty(lines[:index])
    rows = without_empty(lines[index + 1 :])

    candidates = []
    for separator in separators:
        names = [column_name(cell) for cell in split(text.removeprefix(COMMENT), separator)]
        # A comment, or words between spaces, is a header only if a row of as many cells follows.
        if separator == SPACES or text.startswith(COMMENT):
            fits_rows = bool(rows) and len(split(rows[0].text, separator)) == len(names)
            if not fits_rows:
                continue
        if is_header(names):
            # In a table of one column, a cell may well be the same as the header.
            header_text = text if len(names) > 1 else ""
            candidates.append(Sheet(path, separator, names, header_text, titles, rows))

    return max(
        candidates, key=lambda sheet: (len(sheet.header), sheet.separator in text), default=None
    )


def _check_no_row_above_header(sheet: Sheet) -> None:
    """Sorting a table can move its header down among the rows."""
    row_shapes = [_shape(line, sheet.separator) for line in sheet.first_lines[:MOST_TITLE_LINES]]
    for title in sheet.titles:
        shape = _shape(title, sheet.separator)
        if any(shape) and shape in row_shapes:
            raise InputError(
                f"{sheet.path}: line {title.number} looks like a row, but stands above the header; "
                "move it down, or start it with '# ' if it is a title"
            )


def _shape(line: Line, separator: str) -> list[str]:
    """Describes each cell as `number`, as a file's suffix, or else as nothing."""
    return [
        "number" if is_number(cell) else os.path.splitext(cell)[1].lower()
        for cell in split(line.text, separator)
    ]


def _find_by_rows(
    path: Path, lines: list[Line], is_row: CellsTest, separators: str
) -> Sheet | None:
    """Takes the separator by which the most lines are rows, and starts at the first of those."""
    are_rows = {}
    for separator in separators:
        are_rows[separator] = [is_row(split(line.text, separator)) for line in lines]
    row_counts = {separator: sum(flags) for separator, flags in are_rows.items()}
    separator = max(separators, key=row_counts.__getitem__)

    # In `0,5 0,25` the commas are decimal. The last lines are asked, as the first may be titles.
    if separator == "," and row_counts.get(SPACES, 0) == row_counts[","] > 0:
        has_separating_commas = any(COMMA_OUTSIDE_NUMBER.search(line.text) for line in lines[-2:])
        if not has_separating_commas:
            separator = SPACES

    if not any(are_rows[separator][: MOST_TITLE_LINES + 1]):
        return None
    first = are_rows[separator].index(True)
    return Sheet(
        path, separator, header=[], header_text="", titles=lines[:first], first_lines=lines[first:]
    )
