"""Reads one block of a score file's rows, once its layout is known.

Every step works on whole columns, since a file can have tens of millions of rows.
"""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, NoReturn

import numpy as np
import pandas as pd

from jaxmorph.errors import InputError
from jaxmorph.io.tables.cells import (
    FAILED,
    Cells,
    clean,
    is_number,
    parse_numbers,
    quoted,
    to_float,
)
from jaxmorph.io.tables.sheets import RowBlock
from jaxmorph.scores.parsing.layout import Layout, Role
from jaxmorph.scores.vocabulary import (
    ATTACK,
    KINDS,
    KINDS_BY_LABEL,
    MATED,
    NON_MATED,
    SUMMARY_SPELLINGS,
    TOTAL_SPELLINGS,
)

KIND_CODES = {kind: code for code, kind in enumerate(KINDS)}
NO_ATTACK_WORDS = {"", "0", "false", "-"} | FAILED  # in bob's `probe_attack_type`
NIST_FAILURE = -1


class AttemptScores(NamedTuple):
    """The scores of some `map` lines."""

    counts: np.ndarray  # of each line
    scores: np.ndarray  # of all lines, one after another


class Rows:
    """A block of rows, whose columns are known by their roles. Refusals name the row's line."""

    def __init__(self, path: Path, block: RowBlock, layout: Layout) -> None:
        self.path = path
        self.block = block
        self.layout = layout

    def cells(self, role: Role) -> Cells:
        return self.block.column(self.layout.roles[role])

    def words(self, role: Role) -> set[str]:
        """Returns a column's distinct cells, clean and in lower case."""
        return {clean(cell).lower() for cell in set(self.cells(role))}

    def locate(self, row: int) -> str:
        return f"{self.path}: line {self.block.lines[row]}"

    def refuse(self, row: int, cause: str) -> NoReturn:
        raise InputError(f"{self.locate(row)} {cause}")

    def check_widths(self) -> None:
        """Refuses a row that ends before its score, or that has a cell past the last column."""
        block = self.block
        is_short = block.widths <= self.layout.score
        if is_short.any():
            row = int(is_short.argmax())
            start = quoted(block.column(0)[row])
            self.refuse(row, f"({start}) is no row of scores: it ends before the score")

        width = self.layout.width
        if width is None or block.widths.max() <= width:
            return
        row_of_cell = np.repeat(np.arange(len(block)), block.widths)
        column_of_cell = np.arange(len(block.cells)) - block.starts[row_of_cell]
        for index in np.flatnonzero(column_of_cell >= width).tolist():
            cell = block.cells[index]
            if cell and clean(cell):
                self.refuse(row_of_cell[index], f"has more than {width} cells")

    def check_no_summaries(self) -> None:
        """Refuses a row that has a word such as `Total` where the others have a name."""
        # People may be called Max or Min.
        spellings = TOTAL_SPELLINGS if "subject" in self.layout.roles else SUMMARY_SPELLINGS
        name_columns = {0, self.layout.roles.get("morph", 0)} - {self.layout.score}
        for index in name_columns:
            cells = self.block.column(index)
            found = spellings.intersection(cells)
            if found:
                row = min(cells.index(cell) for cell in found)
                self.refuse(row, f"({cells[row]!r}) sums up the others, and is no score; delete it")

    def kinds(self, people: dict[str, np.ndarray], has_class_labels: bool) -> np.ndarray:
        """Returns each row's index in `KINDS`. `people` has the codes of `subject` and `other`."""
        roles = self.layout.roles
        if has_class_labels:
            cause = "for a label, which is neither morph nor genuine"
            return self._meanings("label", _kind_of_label, cause)
        if "sign" in roles:
            cause = (
                "where bob.measure has 1 or -1; "
                "give --format plain --column 2 if it is no label of a class"
            )
            return self._meanings("sign", _kind_of_sign, cause)

        kinds = np.full(len(self.block), KIND_CODES[self.layout.kind], np.int8)
        if "other" in roles:
            is_mated = people["subject"] == people["other"]
            kinds[:] = np.where(is_mated, KIND_CODES[MATED], KIND_CODES[NON_MATED])
        if "attack" in roles:
            is_attack = self._meanings("attack", _names_an_attack).astype(bool)
            kinds[is_attack] = KIND_CODES[ATTACK]
        return kinds

    def scores(self, first_scores: str) -> np.ndarray:
        """Reads one score from each row. The file's `first_scores` settle the decimal mark."""
        scores = parse_numbers(self.block.column(self.layout.score), self.locate, first_scores)
        if self.layout.form == "nist":
            scores[scores == NIST_FAILURE] = np.nan
        if "code" in self.layout.roles:
            cause = "for a returnCode, which is no number"
            has_failed = self._meanings("code", _is_failure_code, cause).astype(bool)
            scores[has_failed] = np.nan
        return scores

    def attempts(self, first_scores: str, table_width: int, empty: str | None) -> AttemptScores:
        """Reads the scores of `map` lines. `empty` is one of `vocabulary.EMPTY_CELLS`, or None."""
        cells = np.array(self.block.cells, object)
        first_cells = self.block.starts + self.layout.score
        counts = self._count_attempts(cells, first_cells, table_width, empty)

        row_of_score = np.repeat(np.arange(len(self.block)), counts)
        scores_before_row = counts.cumsum() - counts
        attempt_of_score = np.arange(len(row_of_score)) - scores_before_row[row_of_score]
        texts = cells[first_cells[row_of_score] + attempt_of_score].tolist()

        scores = parse_numbers(texts, lambda index: self.locate(row_of_score[index]), first_scores)
        return AttemptScores(counts, scores)

    def _count_attempts(
        self, cells: np.ndarray, first_cells: np.ndarray, table_width: int, empty: str | None
    ) -> np.ndarray:
        # Take the empty cells off each row's end, one at a time.
        counts = self.block.widths - self.layout.score
        rows = np.arange(len(self.block))
        while len(rows) > 0:
            last_cells = cells[first_cells[rows] + counts[rows] - 1]
            rows = rows[(counts[rows] > 0) & (last_cells == "")]
            counts[rows] -= 1

        # A spreadsheet pads short rows to the table's width, and writes a failure in the same way.
        padded_counts = np.minimum(self.block.widths, table_width) - self.layout.score
        is_padded = counts < padded_counts
        if empty == "failed":
            counts = np.maximum(counts, padded_counts)
        elif empty is None and is_padded.any() and self.block.is_rectangular:
            self.refuse(
                int(is_padded.argmax()),
                "ends in an empty cell, which may be a failed attempt or none; "
                "give --empty failed or --empty absent",
            )

        if not counts.all():
            self.refuse(int(counts.argmin()), "needs a morph, a subject and a score")
        return counts

    def _meanings(
        self, role: Role, meaning_of: Callable[[str], int | None], cause: str = ""
    ) -> np.ndarray:
        """Returns what each cell of a column means, and refuses one that means None."""
        word_of_row, words = pd.factorize(np.array(self.cells(role), object))
        meanings = [meaning_of(clean(word).lower()) for word in words]
        if None in meanings:
            unknown = meanings.index(None)
            row = int(np.argmax(word_of_row == unknown))
            self.refuse(row, f"has {quoted(words[unknown])} {cause}")
        return np.array(meanings, np.int8)[word_of_row]


def _kind_of_label(word: str) -> int | None:
    return KIND_CODES[KINDS_BY_LABEL[word]] if word in KINDS_BY_LABEL else None


def _kind_of_sign(word: str) -> int | None:
    if not is_number(word):
        return None
    return {1.0: KIND_CODES[MATED], -1.0: KIND_CODES[NON_MATED]}.get(to_float(word))


def _names_an_attack(word: str) -> bool:
    return word not in NO_ATTACK_WORDS and KINDS_BY_LABEL.get(word) not in (MATED, NON_MATED)


def _is_failure_code(word: str) -> bool | None:
    return to_float(word) != 0 if is_number(word) else None
