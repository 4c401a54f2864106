"""Tells what a score file's columns are, from its header or its first rows. Where two readings fit, it asks."""

import dataclasses
import math
import re
from pathlib import Path
from typing import NoReturn

from jaxmorph.errors import InputError
from jaxmorph.io.tables.cells import is_number, is_score, parse_number
from jaxmorph.io.tables.delimited import (
    SEPARATORS,
    SPACES,
    Cells,
    Sheet,
    column_name,
    open_sheet,
    split,
)

FORMATS = ("map", "mvr", "bob", "nist", "plain")
SCORE_COLUMNS = ("score", "morph_score", "similarity", "distance")
LABEL_COLUMNS = ("label", "class", "truth", "ground_truth", "target", "y_true")
BOB_COLUMNS = {
    "subject": "bio_ref_subject_id",
    "other": "probe_subject_id",
    "attack": "probe_attack_type",
}
MORPH_COLUMN, SUBJECT_COLUMN = (
    re.compile(r"morph(_?(id|name))?"),
    re.compile(r"(subject|contributor)(_?id)?"),
)


@dataclasses.dataclass
class Layout:
    """`roles` gives the columns of: `morph` (the picture), `subject` and `other` (people), `attack` (bob's type),
    `label` (the class), `sign` (bob.measure's), `code` (NIST's) and `direction`.
    """

    form: str
    score: int  # in the `map` format, the first of them
    width: int | None  # if the rows may not differ in it
    roles: dict[str, int] = dataclasses.field(default_factory=dict)
    kind: str = "unlabelled"  # of every row, unless its roles say
    direction: str | None = None  # where the header states it


def open_scores(path: Path, column: str | None) -> Sheet:
    def is_header(names: Cells) -> bool:
        names = list(map(_joined, names))
        wanted = {
            *SCORE_COLUMNS,
            *([_joined(column_name(column))] if column and not column.isdecimal() else []),
        }
        return not wanted.isdisjoint(names) or _starts_as_map(names)

    sheet = open_sheet(
        path, is_header, lambda cells: any(map(is_score, cells)), SEPARATORS + SPACES
    )
    if sheet is None:
        raise InputError(
            f"{path}: no line of scores, and no header with a column score, among its first lines"
        )
    sheet.header = list(map(_joined, sheet.header))
    if not sheet.header:
        _set_titles_apart(sheet)
    if not sheet.sample:
        raise InputError(f"{path}: holds no scores")
    return sheet


def layout_of(
    sheet: Sheet, form: str | None, column: str | None, of: str | None, usual: str | None
) -> Layout:
    """`of` is `matcher` or `detector`, where it is known whose the scores are. `usual` settles map against mvr."""
    if sheet.header:
        return _by_header(sheet, form, column)
    if column and not column.isdecimal():
        raise InputError(f"{sheet.path}: has no column named {column}")
    *narrower, width = sorted(map(len, sheet.sample))
    if (
        len(narrower) > 1
    ):  # one row that is too long is refused by its line, and does not change the reading
        width = narrower[-1]
    layout = _by_rows(sheet, width, form, column, of, usual)
    if not (column or form == "plain"):
        _check_line_above(sheet, width)
    if form is None:
        _check_first_row(sheet, layout)
    return layout


def _joined(name: str) -> str:
    return name.replace(" ", "_")


def _starts_as_map(names: Cells) -> bool:
    return len(names) > 2 and bool(
        MORPH_COLUMN.fullmatch(names[0]) and SUBJECT_COLUMN.fullmatch(names[1])
    )


def _by_header(sheet: Sheet, form: str | None, column: str | None) -> Layout:
    path, names = sheet.path, sheet.header
    attempts = [name for name in names[2:] if re.fullmatch(r"(score|attempt|probe|try)_?\d+", name)]
    if (
        _starts_as_map(names)
        and not column
        and (attempts == names[2:] or (form == "map" and "score" not in names))
    ):
        return Layout("map", 2, None, {"morph": 0, "subject": 1}, "attack")
    score = _named_score(sheet, column)

    def places(**wanted: tuple[str, ...]) -> dict[str, int]:
        found = {
            role: [name for name in choices if name in names] for role, choices in wanted.items()
        }
        if twice := [each[0] for each in found.values() if each and names.count(each[0]) > 1]:
            raise InputError(f"{path}: has two columns named {twice[0]}")
        return {role: names.index(each[0]) for role, each in found.items() if each}

    direction = {
        "similarity": "similarity",
        "distance": "distance",
        "morph_score": "high_means_morph",
    }.get(names[score])
    layout = Layout(
        "plain", score, len(names), places(direction=("direction",)), direction=direction
    )
    morphs, subjects = (
        [name for name in names if each.fullmatch(name)] for each in (MORPH_COLUMN, SUBJECT_COLUMN)
    )
    if form in (None, "bob") and {"bio_ref_subject_id", "probe_subject_id"} <= set(names):
        bob = {role: (name,) for role, name in BOB_COLUMNS.items()}
        layout.form, roles = "bob", places(**bob, morph=("probe_template_id", "probe_key"))
    elif form in (None, "mvr", "map") and morphs and subjects:
        layout.form, layout.kind, roles = (
            "mvr",
            "attack",
            places(morph=tuple(morphs), subject=tuple(subjects)),
        )
    elif (
        form in (None, "mvr")
        and len(names) == 5
        and all("subject" in names[index] for index in (0, 2))
    ):
        layout.form, roles = "mvr", {"subject": 0, "other": 2}
    elif form in ("bob", "mvr", "map"):
        needed = "probe_subject_id and bio_ref_subject_id" if form == "bob" else "morph and subject"
        raise InputError(f"{path}: a {form} file with a header needs the columns {needed}")
    else:
        roles = places(morph=("image", "path", "name", "file", "filename"), label=LABEL_COLUMNS)
        if "morph" not in roles and score > 0 and 0 not in roles.values():
            roles["morph"] = 0
        if form == "nist" or (form is None and "returncode" in names):
            layout.form, roles = "nist", roles | places(code=("returncode",))
            layout.direction = "high_means_morph" if "ismorph" in names else None
    layout.roles |= roles
    return layout


def _named_score(sheet: Sheet, column: str | None) -> int:
    names = sheet.header
    if column and _joined(column_name(column)) not in names:
        return _numbered(sheet, column, len(names))
    wanted = (
        [_joined(column_name(column))]
        if column
        else ["score"]
        if "score" in names
        else SCORE_COLUMNS
    )
    places = [index for index, name in enumerate(names) if name in wanted]
    if len(places) != 1:
        listed = " or ".join(
            f"{index + 1} ({names[index]})" for index in places or range(2, len(names))
        )
        raise InputError(f"{sheet.path}: the scores may be in column {listed}; give --column")
    return places[0]


def _numbered(sheet: Sheet, column: str, width: int) -> int:
    if not (column.isdecimal() and 1 <= int(column) <= width):
        raise InputError(
            f"{sheet.path}: has no column {column}; give a name from its header, or 1 to {width}"
        )
    return int(column) - 1


def _by_rows(
    sheet: Sheet,
    width: int,
    form: str | None,
    column: str | None,
    of: str | None,
    usual: str | None,
) -> Layout:
    if width == 1 and form is None and _may_be_two_columns(sheet):
        if not column:
            cell = sheet.sample[0][0]
            raise InputError(
                f"{sheet.path}: {cell!r} may be one score with a decimal comma, or a label and a score; "
                "give --column 1 for the first, or --column 2"
            )
        if column == "2":
            sheet.separator, width = ",", 2
    signs = (
        set(_values(sheet, 0))
        if width == 2 and all(is_number(row[0]) for row in sheet.sample if row)
        else set()
    )
    if signs and signs <= {-1, 1} and form in (None, "bob") and column in (None, "2"):
        return Layout("bob", 1, 2, {"sign": 0})
    if form in ("nist", "plain") or (form is None and (width < 3 or of == "detector" or column)):
        score = _numbered(sheet, column, width) if column else _only_scores(sheet, width)
        return Layout(form or "plain", score, width, {"morph": 0} if score else {})
    form = form or _of_people(sheet, width, usual)
    if form == "map":
        return Layout("map", 2, None, {"morph": 0, "subject": 1}, "attack")
    if width not in (4, 5):
        raise InputError(
            f"{sheet.path}: a {form} file has four or five columns, and this has {width}"
        )
    if form == "mvr" and width == 4:
        return Layout(form, 3, 4, {"morph": 0, "subject": 1}, "attack")
    return Layout(form, width - 1, width, {"subject": 0, "other": width - 3})


def _cells(sheet: Sheet, index: int) -> Cells:
    return [row[index] for row in sheet.sample if index < len(row) and row[index]]


def _values(sheet: Sheet, index: int) -> list[float]:
    return [parse_number(cell, sheet.path) for cell in _cells(sheet, index) if is_number(cell)]


def _holds_scores(sheet: Sheet, index: int) -> bool:
    """Mostly, so that one bad cell is refused by its line and does not change the reading."""
    cells = _cells(sheet, index)
    return 2 * sum(map(is_score, cells)) >= len(cells) > 0


def _are_whole(values: list[float]) -> bool:
    return all(value.is_integer() for value in values)


def _counts_rows(values: list[float]) -> bool:
    return (
        len(values) > 2
        and values[0] in (0, 1)
        and values == [values[0] + step for step in range(len(values))]
    )


def _may_be_two_columns(sheet: Sheet) -> bool:
    """Lines such as `1,85`: their first part could be a label or a row's number, and no `1,05` rules that out."""
    cells = _cells(sheet, 0)
    if not all(re.fullmatch(r"-?\d+,(0|[1-9]\d*)", cell) for cell in cells):
        return False
    firsts = [float(cell.partition(",")[0]) for cell in cells]
    return _counts_rows(firsts) or (set(firsts) <= {-1, 0, 1} and any(firsts))


def _only_scores(sheet: Sheet, width: int) -> int:
    """Of the columns of numbers, those that only count the rows, or hold one class's label, are no scores."""
    numeric = [index for index in range(width) if _holds_scores(sheet, index)]

    def is_bookkeeping(values: list[float]) -> bool:
        return _counts_rows(values) or (len(values) > 2 and set(values) in ({0}, {1}, {-1}))

    others = [index for index in numeric if not is_bookkeeping(_values(sheet, index))]
    if len(others) == 1 and _values(sheet, others[0]):
        return others[0]
    if len(numeric) > 1:
        listed = " or ".join(str(index + 1) for index in numeric)
        raise InputError(
            f"{sheet.path}: the scores may be in column {listed}; give --column, or a header with score"
        )
    return numeric[0] if numeric else width - 1


def _of_people(sheet: Sheet, width: int, usual: str | None) -> str:
    """`map` has a score in every column from the third. `mvr` and `bob` have samples' names or numbers there."""

    def ask(doubt: str) -> NoReturn:
        raise InputError(f"{sheet.path}: {doubt}; give --format map, or else mvr or bob")

    rows, inner = [row for row in sheet.sample if len(row) > 1], range(2, width - 1)
    sampled = "bob" if sheet.separator == SPACES else "mvr"
    if not _holds_scores(sheet, width - 1):
        raise InputError(
            f"{sheet.path}: its last column holds {_cells(sheet, width - 1)[0][:40]!r}, which is no score"
        )
    if not all(_holds_scores(sheet, index) or not _cells(sheet, index) for index in inner):
        return sampled
    if width == 3 and not usual and any(row[0] == row[1] and not is_number(row[0]) for row in rows):
        ask("its first two columns may be a morph and a subject, or two people without a sample")
    before, last = (
        [value for index in inner for value in _values(sheet, index)],
        _values(sheet, width - 1),
    )
    if (
        width == 3
        and not usual
        and _are_whole(last)
        and sheet.first_lines[0].text.endswith(sheet.separator)
    ):
        ask("its third column may be scores, or sample numbers whose scores are missing")
    if not before or not _are_whole(before):
        if before and len(last) > 2 and _are_whole(last) and not usual:
            ask("its last column may be scores or labels")
        return "map"
    if width > 5:
        return "map"
    has_fractions = 2 * sum(not value.is_integer() for value in last) > len(last)
    repeats_pairs = len({tuple(row[:2]) for row in rows}) < len(rows)
    if has_fractions or repeats_pairs:
        return sampled
    return usual or ask("its third column may be scores, as in map, or sample numbers")


def _set_titles_apart(sheet: Sheet) -> None:
    """Between spaces, `Scores of May 2026` ends in a number. It is a title if the rows are of another shape."""
    while sheet.separator == SPACES and len(sheet.first_lines) > 2:
        first, *rows = sheet.sample
        is_wordy = len(first) > 1 and not any(
            is_score(cell) and not cell.isdecimal() for cell in first
        )
        has_fractions = all(
            row and is_score(row[-1]) and not row[-1].isdecimal() for row in rows[-2:]
        )
        if not (
            is_wordy
            and has_fractions
            and len(first) not in map(len, rows[-2:])
            and not is_number(first[0])
        ):
            return
        if len(first) > 2 and all(map(is_number, first[2:])):  # a shorter row of the map format
            return
        sheet.titles.append(sheet.first_lines.pop(0))


def _check_line_above(sheet: Sheet, width: int) -> None:
    """What has the rows' shape and no score is an unknown header, or a row whose score is a word."""
    for title in sheet.titles:
        cells = split(title.text, sheet.separator)
        is_adjacent = title.number + 1 == sheet.first_lines[0].number
        is_prose = sheet.separator in ("\t", SPACES) and width == 1 and " " in title.text.strip()
        holds_score = (
            re.search(r"(?<![\w.])\d*[.,]\d+(?![\w.])", title.text) and len(cells) == width
        )
        if holds_score or (len(cells) == width and is_adjacent and not is_prose):
            raise InputError(
                f"{sheet.path}: line {title.number} ({title.text[:40]!r}) may be a header or a row without a score; "
                "give --column for a header, start a title with '# ', or write nan for a failure"
            )


def _check_first_row(sheet: Sheet, layout: Layout) -> None:
    """pandas heads a nameless column with 0, and a title may end in a year."""
    first, *others = _cells(sheet, layout.score) or [""]
    numbers = [cell for cell in others if is_number(cell)]
    if (
        not first.isdecimal()
        or len(numbers) < 3
        or any(cell.lstrip("-").isdecimal() for cell in numbers)
    ):
        return
    largest = max(math.fabs(parse_number(cell, sheet.path)) for cell in numbers)
    if (first == "0" and layout.form == "plain") or float(first) > 10 * largest:
        line = sheet.first_lines[0]
        raise InputError(
            f"{sheet.path}: line {line.number} ({line.text[:40]!r}) may be a header or a score; "
            f"delete it, or give --format {layout.form} to count it"
        )
