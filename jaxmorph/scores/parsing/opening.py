"""Opens a score file: finds where its rows start, and what its columns are."""

import re
from pathlib import Path

from jaxmorph.errors import InputError
from jaxmorph.io.tables.cells import Cells, is_number, is_score, quoted, to_float
from jaxmorph.io.tables.delimited import open_sheet
from jaxmorph.io.tables.lines import SEPARATORS, SPACES, split
from jaxmorph.io.tables.sheets import Sheet
from jaxmorph.scores.parsing.headed import is_score_header, layout_from_header, normal_name
from jaxmorph.scores.parsing.headerless import layout_from_rows
from jaxmorph.scores.parsing.layout import Hints, Layout
from jaxmorph.scores.parsing.sample import FEWEST_FOR_A_PATTERN, Sample

FRACTION_IN_TEXT = re.compile(r"(?<![\w.])\d*[.,]\d+(?![\w.])")


def open_scores(path: Path, column: str | None) -> Sheet:
    """Finds the table of scores. `column` may name a column that is not among the usual ones."""
    sheet = open_sheet(
        path,
        is_header=lambda cells: is_score_header(cells, column),
        is_row=_is_row,
        separators=SEPARATORS + SPACES,
    )
    if sheet is None:
        raise InputError(
            f"{path}: no line of scores, and no header with a column score, among its first lines"
        )

    sheet.header = [normal_name(cell) for cell in sheet.header]
    if not sheet.header and sheet.separator == SPACES:
        while _starts_with_title(sheet.sample):
            sheet.titles.append(sheet.first_lines.pop(0))
    if not sheet.sample:
        raise InputError(f"{path}: holds no scores")
    return sheet


def layout_of(sheet: Sheet, hints: Hints) -> Layout:
    """Tells the layout. Each doubt is raised only if no flag has settled it."""
    if sheet.header:
        return layout_from_header(sheet, hints)

    width = Sample(sheet).width
    layout = layout_from_rows(sheet, hints)
    if not hints.column and hints.form != "plain":
        _check_lines_above(sheet, width)
    if hints.form is None:
        _check_first_row(sheet, layout)
    if hints.form is None and not hints.column:
        _check_split_decimals(sheet, layout)
    return layout


def _is_row(cells: Cells) -> bool:
    """A line without cells is `""`, which is how a table of one column writes a failure."""
    return not cells or any(is_score(cell) for cell in cells)


def _starts_with_title(rows: list[Cells]) -> bool:
    """Split at its spaces, `Scores of May 2026` ends in a number, and so passes for a row.

    It is a title if it has no fraction, and if the rows end in one and are of another width.
    """
    if len(rows) < FEWEST_FOR_A_PATTERN:
        return False
    first = rows[0]
    last_rows = rows[-2:]

    is_prose = len(first) > 1 and not is_number(first[0]) and not any(map(_is_fraction, first))
    is_short_map_row = len(first) > 2 and all(is_number(cell) for cell in first[2:])
    if not is_prose or is_short_map_row:
        return False
    return all(row and _is_fraction(row[-1]) and len(row) != len(first) for row in last_rows)


def _is_fraction(cell: str) -> bool:
    """Says whether the cell is a score that could be no year or count. A failure is one."""
    return is_score(cell) and not cell.isdecimal()


def _check_lines_above(sheet: Sheet, width: int) -> None:
    """A title as wide as the rows may be an unknown header, or a row whose score is a word."""
    for title in sheet.titles:
        if len(split(title.text, sheet.separator)) != width:
            continue
        is_right_above = title.number + 1 == sheet.first_lines[0].number
        is_prose = sheet.separator in ("\t", SPACES) and width == 1 and " " in title.text.strip()
        if FRACTION_IN_TEXT.search(title.text) or (is_right_above and not is_prose):
            raise InputError(
                f"{sheet.path}: line {title.number} ({quoted(title.text)}) may be a header or a "
                "row without a score; give --column for a header, start a title with '# ', or "
                "write nan for a failure"
            )


def _check_first_row(sheet: Sheet, layout: Layout) -> None:
    """A whole number above fractions may be the 0 that pandas heads a column with, or a year."""
    cells = Sample(sheet).cells(layout.score)
    if not cells or not cells[0].isdecimal():
        return
    others = [cell for cell in cells[1:] if is_number(cell)]
    if len(others) < FEWEST_FOR_A_PATTERN or any(cell.lstrip("-").isdecimal() for cell in others):
        return

    is_pandas_header = cells[0] == "0" and layout.form == "plain"
    is_outlier = float(cells[0]) > 10 * max(abs(to_float(cell)) for cell in others)
    if is_pandas_header or is_outlier:
        line = sheet.first_lines[0]
        raise InputError(
            f"{sheet.path}: line {line.number} ({quoted(line.text)}) may be a header or a score; "
            f"delete it, or give --format {layout.form} to count it"
        )


def _check_split_decimals(sheet: Sheet, layout: Layout) -> None:
    """A program that prints decimal commas into a comma-separated file turns 0.91 into 0 and 91."""
    if sheet.separator != "," or layout.score == 0:
        return

    rows = [row for row in sheet.sample if len(row) > max(layout.score, 2)]
    split_scores = []
    for row in rows:
        score = len(row) - 1 if layout.form == "map" else layout.score
        if row[score - 1] in ("0", "-0") and row[score].isdecimal():
            split_scores.append(f"{row[score - 1]},{row[score]}")

    if split_scores and 2 * len(split_scores) >= len(rows):
        raise InputError(
            f"{sheet.path}: {split_scores[0]!r} may be one score with a decimal comma, or two "
            f"cells; save it with decimal points, or give --format {layout.form} if they are two"
        )
