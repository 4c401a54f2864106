"""What a table's cells say: names and numbers, as people and spreadsheets write them."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from jaxmorph.errors import InputError

NUMBER = re.compile(r"[-+\u2212]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?")
FAILED = frozenset(
    {"nan", "-nan", "na", "n/a", "#n/a", "<na>", "none", "null", "fail", "failed", "fta"}
)
INVISIBLE = "\u00ad\u200b\u200e\u200f\u2060\ufeff"
# Unless an apostrophe precedes it, a spreadsheet runs a cell that starts like this, or the reader passes over its line.
FORMULA = re.compile(r"""'*([=+\-@\t\r`]|#(\D|$)|[\s,;|"]+$|[,;|"\s]*\n)""")
# With either mark, in text that has a cell to a line: one that may group thousands, and one that cannot.
GROUPED = {
    mark: re.compile(rf"^\s*[-+]?[1-9]\d{{0,2}}[{mark}]\d{{3}}\s*$", re.MULTILINE) for mark in ".,"
}
DECIMAL = {
    mark: re.compile(rf"[{mark}](\d{{1,2}}\b|\d{{4}}|(?<=\b0.)\d|(?<=\d{{4}}.)\d)") for mark in ".,"
}
HUNDREDS = re.compile(r"^\s*[-+]?\d{3}\s*$", re.MULTILINE)


def clean(cell: str) -> str:
    """Without the space around it, or the apostrophe that `escape` gave it."""
    cell = cell.strip().strip(INVISIBLE).strip()
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell) else cell


def escape(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and FORMULA.match(cell) else cell


def clean_name(cell: str) -> str:
    """Names that look the same are the same, whatever their kinds of space, accent and letter width."""
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell.translate(dict.fromkeys(map(ord, INVISIBLE))))
    return " ".join(cell.split())


def check_spellings(names: Iterable[str], label: object, remedy: str = "") -> None:
    """Refuses two names that differ only in letter case or a last full stop."""
    seen: dict[str, str] = {}
    for name in names:
        other = seen.setdefault(name.casefold().removesuffix("."), name)
        if other != name:
            raise InputError(
                f"{label}: {other!r} and {name!r} may be one name or two; spell them alike, or further apart{remedy}"
            )


def is_number(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell))


def is_score(cell: str) -> bool:
    """A number, or a word for a failure."""
    return is_number(cell) or cell.lower() in FAILED


def parse_number(text: str, label: object) -> float:
    """With a decimal point or comma. An empty cell, or a word for a failure, is NaN."""
    if not text or text.lower() in FAILED:
        return np.nan
    if not is_number(text):
        cause = (
            "is infinite" if text.lower().lstrip("+-") in ("inf", "infinity") else "is not a number"
        )
        raise InputError(f"{label}: {text[:40]!r} {cause}; a failure is written nan")
    return float(text.replace(",", ".").replace("\u2212", "-"))


def parse_numbers(
    cells: Sequence[str], where: Callable[[int], str], others: str = ""
) -> np.ndarray:
    """A column of them. `where` names a cell's line, and `others` are more of the file's numbers, one to a line.

    `1,234` and `1.234` are read only if the other numbers leave no doubt about which mark is the decimal one.
    """
    text = "\n".join(cells)
    _check_marks(text, others or text, where)
    pointed = text.replace(",", ".").split("\n") if "," in text else cells
    if len(pointed) != len(cells) or "_" in text:  # Python reads 1_0 as 10
        return np.array(
            [parse_number(clean(cell), where(index)) for index, cell in enumerate(cells)]
        )
    try:
        numbers = np.array(pointed, float)
    except ValueError:
        numbers = np.array([_float_or_infinity(cell) for cell in pointed])
    for index in np.flatnonzero(np.isinf(numbers)).tolist():
        numbers[index] = parse_number(clean(cells[index]), where(index))
        if np.isinf(numbers[index]):
            raise InputError(f"{where(index)}: {cells[index][:40]!r} is infinite")
    return numbers


def _float_or_infinity(cell: str) -> float:
    try:
        return float(cell)
    except ValueError:
        return np.inf


def _check_marks(text: str, others: str, where: Callable[[int], str]) -> None:
    is_decimal = {
        mark: any(mark in each and DECIMAL[mark].search(each) for each in (others, text))
        for mark in ".,"
    }
    doubted = {
        ",": is_decimal["."] or not is_decimal[","],
        ".": is_decimal[","] or (not is_decimal["."] and HUNDREDS.search(others)),
    }
    for mark in (mark for mark in ",." if doubted[mark] and mark in text):
        if found := GROUPED[mark].search(text):
            cell, place = found[0].strip(), where(text.count("\n", 0, found.end() - 1))
            raise InputError(
                f"{place}: {cell!r} may be {cell.replace(',', '.')} or {cell.replace(mark, '')}; "
                "save the numbers with a decimal point and no thousands mark"
            )


def parse_share(text: str, name: str, label: object) -> float:
    """A number from 0 to 1, written with a decimal point or comma, or as a percentage."""
    number = text.removesuffix("%").rstrip()
    share = (
        parse_number(number, label) / (100 if text.endswith("%") else 1)
        if is_number(number)
        else -1
    )
    if not 0 <= share <= 1:
        raise InputError(f"{label}: {name} {text!r} is not a number from 0 to 1")
    return share
