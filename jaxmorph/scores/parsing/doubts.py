"""What is odd for a file's format, and so is refused rather than believed.

These checks are for files whose format was told from their contents. `--format` lifts them.
"""

import re

import numpy as np

from jaxmorph.errors import InputError
from jaxmorph.io.tables.cells import Cells, check_spellings, clean, quoted
from jaxmorph.io.tables.sheets import Sheet
from jaxmorph.scores.parsing.layout import Layout
from jaxmorph.scores.parsing.rows import NIST_FAILURE, Rows
from jaxmorph.scores.parsing.sample import Sample
from jaxmorph.scores.parsing.table import TableBuilder
from jaxmorph.scores.vocabulary import ATTACK

LIKE_A_PICTURE = re.compile(r"\d\S*$|\.[^\W\d]\w*$")  # a name that ends in a number or a suffix
BRACKETED_END = re.compile(r"\s*\([^()]*\):?$")  # as in `Mean (n=200)`
# A last score may be a total if it is so many times the largest other, and so close to their sum.
TOTAL_OVER_LARGEST = 1.2
TOTAL_TOLERANCE = 2e-3
FEWEST_SUMMED = 4


def picture_names(sheet: Sheet, layout: Layout) -> Cells:
    """Returns the names in the first rows, if the file has one row for each picture."""
    if "morph" not in layout.roles or "subject" in layout.roles:
        return []
    return Sample(sheet).cells(layout.roles["morph"])


def check_all_named(rows: Rows) -> None:
    """Among rows with names, one without may be a total or a row of units."""
    names = rows.cells("morph")
    if "" in names:
        rows.refuse(names.index(""), "has no name; delete it, or give --format plain to count it")


def check_named_alike(rows: Rows, row: int, usual_names: Cells) -> None:
    """Among names such as `a.png` or `img7`, a word in any language may head a summary."""
    alike_count = sum(_is_like_a_picture(name) for name in usual_names)
    are_mostly_alike = alike_count >= 2 and 3 * alike_count >= 2 * len(usual_names)
    name = clean(rows.cells("morph")[row])
    if rows.layout.form == "plain" and are_mostly_alike and not _is_like_a_picture(name):
        rows.refuse(
            row,
            f"({quoted(name)}) may be a picture or sum up the others; "
            "delete it, or give --format plain to count it",
        )


def _is_like_a_picture(name: str) -> bool:
    return bool(LIKE_A_PICTURE.search(BRACKETED_END.sub("", name)))


def check_whole_file(builder: TableBuilder, scores: np.ndarray, last_rows: Rows) -> None:
    form = builder.layout.form
    remedy = f", or give --format {form} if they are two"
    check_spellings(builder.people.names, builder.path, remedy)
    if "subject" in builder.layout.roles:
        _check_no_commented_rows(builder)
    if form == "plain":
        _check_one_class(builder)
        _check_minus_ones(builder, scores)
        _check_last_is_no_total(last_rows, scores)


def _check_no_commented_rows(builder: TableBuilder) -> None:
    first_column = builder.pictures if builder.layout.kind == ATTACK else builder.people
    names = [name for name in first_column.names if name]
    marked = [name for name in names if name.startswith("#")]
    if 0 < len(marked) < len(names):
        raise InputError(
            f"{builder.path}: {quoted(marked[0])} may be a name or start a comment; "
            f"put a space after the # of a comment, or give --format {builder.layout.form}"
        )


def _check_one_class(builder: TableBuilder) -> None:
    if len(builder.labels) > 1 and not builder.has_class_labels:
        examples = ", ".join(sorted(builder.labels)[:3])
        raise InputError(
            f"{builder.path}: its labels ({examples}) may mark both classes; write them as morph "
            "and genuine, or give --format plain to take every row as one class"
        )


def _check_minus_ones(builder: TableBuilder, scores: np.ndarray) -> None:
    is_minus_one = scores == NIST_FAILURE
    is_outside_0_to_1 = (scores < 0) | (scores > 1)
    if is_minus_one.any() and np.array_equal(is_minus_one, is_outside_0_to_1):
        raise InputError(
            f"{builder.path}: -1 may be a failure, as in NIST's logs, or a score; "
            "give --format nist or --format plain"
        )


def _check_last_is_no_total(last_rows: Rows, scores: np.ndarray) -> None:
    last = scores[-1]
    others = scores[:-1]
    if len(others) < FEWEST_SUMMED:
        return

    stands_out = last > TOTAL_OVER_LARGEST * np.nanmax(others, initial=0)
    if stands_out and np.isclose(last, np.nansum(others), rtol=TOTAL_TOLERANCE):
        last_rows.refuse(
            -1,
            "may be the total of the others, or a score; "
            "delete it, or give --format plain to count it",
        )
