"""What a table's cells say: names and numbers, as people and spreadsheets write them."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from jaxmorph.errors import InputError

Cells = list[str]
Locate = Callable[[int], str]  # from a cell's index to its file and line, for a message

QUOTED_LENGTH = 40  # of a cell in a message
UNICODE_MINUS = "\u2212"
# The soft hyphen, the zero-width space, direction marks, the word joiner and the byte-order mark.
INVISIBLE = "\u00ad\u200b\u200e\u200f\u2060\ufeff"
# The words for a comparison that failed. FTA is a failure to acquire.
FAILED = frozenset(
    {"nan", "-nan", "na", "n/a", "#n/a", "<na>", "none", "null", "fail", "failed", "fta"}
)

NUMBER = re.compile(rf"[-+{UNICODE_MINUS}]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?")
NEEDS_APOSTROPHE = re.compile(
    r"""
    '*                  # after any apostrophes of its own, the cell
    (   [=+\-@\t\r]     # starts like a spreadsheet's formula,
      | `               # or like a code fence,
      | \#(\D|$)        # or like a comment,
      | [\s,;|"]+$      # or holds only separators,
      | [,;|"\s]*\n     # or does so up to its first line end
    )
    """,
    re.VERBOSE,
)

# These search text that has one cell to a line. The first two are by the mark, `.` or `,`.
MAY_GROUP_THOUSANDS = {
    mark: re.compile(rf"^\s*[-+]?[1-9]\d{{0,2}}[{mark}]\d{{3}}\s*$", re.MULTILINE) for mark in ".,"
}
SURELY_DECIMAL = {
    mark: re.compile(
        rf"""
        [{mark}]
        (   \d{{1,2}}\b         # 1.5
          | \d{{4}}             # 1.2345
          | (?<=\b0.)\d         # 0.123
          | (?<=\d{{4}}.)\d     # 1234.567
        )
        """,
        re.VERBOSE,
    )
    for mark in ".,"
}
WHOLE_HUNDREDS = re.compile(r"^\s*[-+]?\d{3}\s*$", re.MULTILINE)


def quoted(text: str) -> str:
    """Returns the start of a cell or a line, in quotes, for a message."""
    return repr(text[:QUOTED_LENGTH])


def escape(cell: object) -> object:
    """Puts an apostrophe before text that a spreadsheet would run, or the reader pass over."""
    if isinstance(cell, str) and NEEDS_APOSTROPHE.match(cell):
        return f"'{cell}"
    return cell


def clean(cell: str) -> str:
    """Takes off the space around a cell, and the apostrophe that `escape` gave it."""
    cell = cell.strip().strip(INVISIBLE).strip()
    if cell.startswith("'") and NEEDS_APOSTROPHE.match(cell):
        return cell[1:]
    return cell


def clean_name(cell: str) -> str:
    """Makes names that look the same equal, whatever their kinds of space, accent and width."""
    if not cell.isascii():
        visible = cell.translate(str.maketrans("", "", INVISIBLE))
        cell = unicodedata.normalize("NFKC", visible)
    return " ".join(cell.split())


def check_spellings(names: Iterable[str], label: object, remedy: str = "") -> None:
    """Refuses two names that differ only in letter case or a last full stop."""
    first_spellings: dict[str, str] = {}
    for name in names:
        first = first_spellings.setdefault(name.casefold().removesuffix("."), name)
        if first != name:
            raise InputError(
                f"{label}: {first!r} and {name!r} may be one name or two; "
                f"spell them alike, or further apart{remedy}"
            )


def is_number(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell))


def is_score(cell: str) -> bool:
    """Says whether the cell is a number, or a word for a failure."""
    return is_number(cell) or cell.lower() in FAILED


def to_float(number: str) -> float:
    """Converts a cell that `is_number`."""
    return float(number.replace(",", ".").replace(UNICODE_MINUS, "-"))


def parse_number(text: str, label: object) -> float:
    """Reads a number with a decimal point or comma. An empty cell, or a failure, is NaN."""
    if not text or text.lower() in FAILED:
        return np.nan
    if not is_number(text):
        is_infinite = text.lower().lstrip("+-") in ("inf", "infinity")
        cause = "is infinite" if is_infinite else "is not a number"
        raise InputError(f"{label}: {quoted(text)} {cause}; a failure is written nan")
    return to_float(text)


def parse_share(text: str, name: str, label: object) -> float:
    """Reads a number from 0 to 1, or a percentage. `name` says what it is, for a message."""
    number = text.removesuffix("%").rstrip()
    if is_number(number):
        whole = 100 if text.endswith("%") else 1
        share = to_float(number) / whole
        if 0 <= share <= 1:
            return share
    raise InputError(f"{label}: {name} {text!r} is not a number from 0 to 1")


def parse_numbers(cells: Sequence[str], locate: Locate, others: str = "") -> np.ndarray:
    """Reads a column of numbers as `parse_number` would, but at NumPy's speed.

    `1,234` and `1.234` are read only if the column, or `others`, leaves no doubt about which mark
    is the decimal one. `others` holds more of the same file's numbers, one to a line.
    """
    text = "\n".join(cells)
    _check_thousands_marks(text, others or text, locate)

    numbers = _parse_ordinary_numbers(cells, text)
    for index in np.flatnonzero(np.isinf(numbers)).tolist():
        numbers[index] = parse_number(clean(cells[index]), locate(index))
        if np.isinf(numbers[index]):
            raise InputError(f"{locate(index)}: {quoted(cells[index])} is infinite")
    return numbers


def _parse_ordinary_numbers(cells: Sequence[str], text: str) -> np.ndarray:
    """Gives infinity for the cells that need a closer look. `text` is the cells, one to a line."""
    with_points = text.replace(",", ".").split("\n") if "," in text else cells
    has_line_ends_in_cells = len(with_points) != len(cells)
    if has_line_ends_in_cells or "_" in text:  # Python would read 1_0 as 10
        return np.full(len(cells), np.inf)
    try:
        return np.array(with_points, float)
    except ValueError:
        return np.array([_float_or_infinity(cell) for cell in with_points])


def _float_or_infinity(cell: str) -> float:
    try:
        return float(cell)
    except ValueError:
        return np.inf


def _check_thousands_marks(text: str, others: str, locate: Locate) -> None:
    for mark in _doubtful_marks(text, others):
        found = MAY_GROUP_THOUSANDS[mark].search(text) if mark in text else None
        if found:
            cell = found[0].strip()
            index = text.count("\n", 0, found.end() - 1)
            raise InputError(
                f"{locate(index)}: {cell!r} may be {cell.replace(',', '.')} or "
                f"{cell.replace(mark, '')}; "
                "save the numbers with a decimal point and no thousands mark"
            )


def _doubtful_marks(text: str, others: str) -> list[str]:
    """Returns the marks that may group thousands. A point is trusted unless there is a reason."""
    has_decimal_points = _has_decimal_mark(others, ".") or _has_decimal_mark(text, ".")
    has_decimal_commas = _has_decimal_mark(others, ",") or _has_decimal_mark(text, ",")

    marks = []
    if has_decimal_points or not has_decimal_commas:
        marks.append(",")
    if has_decimal_commas or (not has_decimal_points and WHOLE_HUNDREDS.search(others)):
        marks.append(".")
    return marks


def _has_decimal_mark(text: str, mark: str) -> bool:
    return mark in text and bool(SURELY_DECIMAL[mark].search(text))
