"""Tells the layout of a score file without a header from its first rows.

    map    morph  subject  score  score  ...
    mvr    morph  subject  sample  score,  or  subject  sample  subject  sample  score
    bob    subject  subject  sample  score,  or five columns as in mvr,  or  sign  score
    plain  a score, with perhaps a name, a row number and a label in any order

Where two readings fit, the file is refused with a message that names both and the deciding flag.
"""

import re
from typing import NoReturn

from jaxmorph.errors import InputError
from jaxmorph.io.tables.cells import is_number, quoted
from jaxmorph.io.tables.lines import SPACES
from jaxmorph.io.tables.sheets import Sheet
from jaxmorph.scores.parsing.layout import Hints, Layout, Role, map_layout, numbered_column
from jaxmorph.scores.parsing.sample import (
    FEWEST_FOR_A_PATTERN,
    Sample,
    are_one_label,
    are_row_numbers,
    are_whole,
)
from jaxmorph.scores.vocabulary import ATTACK

TWO_WHOLE_NUMBERS = re.compile(r"-?\d+,(0|[1-9]\d*)")  # `1,85`, but not `1,05`


def layout_from_rows(sheet: Sheet, hints: Hints) -> Layout:
    """Changes the sheet's separator if `--column 2` says that its commas are not decimal."""
    if hints.column and not hints.column.isdecimal():
        raise InputError(f"{sheet.path}: has no column named {hints.column}")
    if hints.form is None:
        _settle_lone_commas(sheet, hints.column)

    sample = Sample(sheet)
    if _has_signs(sample) and hints.form in (None, "bob") and hints.column in (None, "2"):
        return Layout("bob", score=1, width=2, roles={"sign": 0})

    names_no_people = sample.width < 3 or hints.scorer == "detector" or bool(hints.column)
    if hints.form in ("nist", "plain") or (hints.form is None and names_no_people):
        return _layout_of_pictures(sheet, sample, hints)

    form = hints.form or _tell_map_from_others(sheet, sample, hints.usual_form)
    return _layout_of_people(sheet, form, sample.width)


def _settle_lone_commas(sheet: Sheet, column: str | None) -> None:
    """In lines such as `1,85`, the first part could be a label or a row number."""
    sample = Sample(sheet)
    cells = sample.cells(0)
    if sample.width != 1 or not all(TWO_WHOLE_NUMBERS.fullmatch(cell) for cell in cells):
        return
    first_parts = [float(cell.partition(",")[0]) for cell in cells]
    may_be_labels = set(first_parts) <= {-1, 0, 1} and any(first_parts)
    if not (may_be_labels or are_row_numbers(first_parts)):
        return

    if not column:
        raise InputError(
            f"{sheet.path}: {cells[0]!r} may be one score with a decimal comma, or a label and a "
            "score; give --column 1 for the first, or --column 2"
        )
    if column == "2":
        sheet.separator = ","


def _has_signs(sample: Sample) -> bool:
    """Says whether these are bob.measure's two columns: 1 or -1, and the score."""
    if sample.width != 2 or not all(is_number(row[0]) for row in sample.rows if row):
        return False
    return set(sample.numbers(0)) <= {-1, 1}


def _layout_of_pictures(sheet: Sheet, sample: Sample, hints: Hints) -> Layout:
    if hints.column:
        score = numbered_column(sheet, hints.column, sample.width)
    else:
        score = _only_column_of_scores(sheet, sample)
    roles: dict[Role, int] = {"morph": 0} if score > 0 else {}
    return Layout(hints.form or "plain", score, sample.width, roles)


def _only_column_of_scores(sheet: Sheet, sample: Sample) -> int:
    """Of the columns of numbers, those that count the rows or hold one label are no scores."""
    numeric = [index for index in range(sample.width) if sample.holds_scores(index)]

    candidates = []
    for index in numeric:
        numbers = sample.numbers(index)
        if not (are_row_numbers(numbers) or are_one_label(numbers)):
            candidates.append(index)
    if len(candidates) == 1 and sample.numbers(candidates[0]):
        return candidates[0]

    if len(numeric) > 1:
        listed = " or ".join(str(index + 1) for index in numeric)
        raise InputError(
            f"{sheet.path}: the scores may be in column {listed}; "
            "give --column, or a header with score"
        )
    return numeric[0] if numeric else sample.width - 1


def _layout_of_people(sheet: Sheet, form: str, width: int) -> Layout:
    if form == "map":
        return map_layout()
    if width not in (4, 5):
        raise InputError(
            f"{sheet.path}: a {form} file has four or five columns, and this has {width}"
        )
    if form == "mvr" and width == 4:
        return Layout(form, score=3, width=4, roles={"morph": 0, "subject": 1}, kind=ATTACK)
    # The probe's subject is followed by its sample and by the score.
    return Layout(form, score=width - 1, width=width, roles={"subject": 0, "other": width - 3})


def _tell_map_from_others(sheet: Sheet, sample: Sample, usual_form: str | None) -> str:
    """From the third column on, `map` has only scores, where `mvr` and `bob` name samples."""
    last = sample.width - 1
    if not sample.holds_scores(last):
        cell = quoted(sample.cells(last)[0])
        raise InputError(f"{sheet.path}: its last column holds {cell}, which is no score")

    form_with_samples = "bob" if sheet.separator == SPACES else "mvr"
    middle_numbers = []
    for index in range(2, last):
        if sample.cells(index) and not sample.holds_scores(index):
            return form_with_samples
        middle_numbers += sample.numbers(index)
    last_numbers = sample.numbers(last)

    if sample.width == 3 and not usual_form:
        _check_three_columns(sheet, sample)
    if not middle_numbers:
        return "map"

    if not are_whole(middle_numbers):
        ends_in_whole = len(last_numbers) >= FEWEST_FOR_A_PATTERN and are_whole(last_numbers)
        if ends_in_whole and not usual_form:
            _ask_for_format(sheet, "its last column may be scores or labels")
        return "map"

    # From here the middle columns hold whole numbers, which may be scores or samples.
    if sample.width > 5:
        return "map"
    fraction_count = sum(not number.is_integer() for number in last_numbers)
    if 2 * fraction_count > len(last_numbers) or _repeats_a_pair(sample):
        return form_with_samples
    if not usual_form:
        _ask_for_format(sheet, "its third column may be scores, as in map, or sample numbers")
    return usual_form


def _check_three_columns(sheet: Sheet, sample: Sample) -> None:
    """Refuses three columns that may be something else than `map` with one attempt."""
    pairs = [row[:2] for row in sample.rows if len(row) > 1]
    if any(first == second and not is_number(first) for first, second in pairs):
        _ask_for_format(
            sheet,
            "its first two columns may be a morph and a subject, or two people without a sample",
        )

    has_empty_fourth_cell = sheet.first_lines[0].text.endswith(sheet.separator)
    if has_empty_fourth_cell and are_whole(sample.numbers(2)):
        _ask_for_format(
            sheet, "its third column may be scores, or sample numbers whose scores are missing"
        )


def _repeats_a_pair(sample: Sample) -> bool:
    """A `map` file has only one line for a morph and a subject."""
    pairs = [tuple(row[:2]) for row in sample.rows if len(row) > 1]
    return len(set(pairs)) < len(pairs)


def _ask_for_format(sheet: Sheet, doubt: str) -> NoReturn:
    raise InputError(f"{sheet.path}: {doubt}; give --format map, or else mvr or bob")
