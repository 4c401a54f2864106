"""Reads the field's score files into one table: `kind` and `score`, and where known `morph`, `subject` and `other`.

A kind is `attack`, `mated`, `non-mated` or `unlabelled`. A failure to acquire is NaN.
"""

import collections
import dataclasses
import itertools
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

import numpy as np
import pandas as pd

from jaxmorph.errors import InputError
from jaxmorph.io.tables.cells import (
    FAILED,
    check_spellings,
    clean,
    clean_name,
    is_number,
    parse_numbers,
)
from jaxmorph.io.tables.delimited import Block, Cells, Sheet
from jaxmorph.io.tables.named import TOTALS
from jaxmorph.scores.directions import DIRECTIONS, read_statement
from jaxmorph.scores.layouts import FORMATS, Layout, layout_of, open_scores

KINDS = ATTACK, MATED, NON_MATED, UNLABELLED = ("attack", "mated", "non-mated", "unlabelled")
EMPTY_CELLS = (
    "failed",
    "absent",
)  # what the attempts are that a map file's empty last cells stand for
GENUINE_WORDS = ("genuine", "bonafide", "bona fide", "bona-fide", "bona_fide", "real", MATED)
CLASSES = dict.fromkeys(GENUINE_WORDS, MATED) | dict.fromkeys((ATTACK, "morph", "morphed"), ATTACK)
CLASSES |= dict.fromkeys((NON_MATED, "impostor"), NON_MATED)
# A row with one of these for its picture sums the others up. People may be called Max or Min.
SUMMARIES = (
    *TOTALS,
    "sum",
    "mean",
    "average",
    "avg",
    "median",
    "std",
    "min",
    "max",
    "count",
    "threshold",
    "eer",
    "auc",
)
SPELLINGS = frozenset(
    case(word) + end
    for word in SUMMARIES
    for case in (str.lower, str.upper, str.title)
    for end in ("", ":", " ")
)


@dataclasses.dataclass
class ScoreFile:
    path: Path
    table: pd.DataFrame
    form: str
    direction: str | None  # one of `DIRECTIONS`, if the file states it
    marks_morphs: bool  # whether its rows say which are morphs and which are genuine

    def scores(self, kind: str) -> np.ndarray:
        return self.table["score"].to_numpy()[self.table["kind"] == kind]


def read_scores(
    path: Path,
    form: str | None = None,
    column: str | int | None = None,
    empty: str | None = None,
    of: str | None = None,
    usual: str | None = None,
) -> ScoreFile:
    """`form` is one of `FORMATS`, `column` the scores' name or number, and `empty` one of `EMPTY_CELLS`.

    `of` is `matcher` or `detector`, where it is known whose the scores are; names that its metrics do not need are then
    not kept. `usual` is the format to take where `map` and another both fit.
    """
    for name, value, choices in (("format", form, FORMATS), ("empty", empty, EMPTY_CELLS)):
        if value not in (None, *choices):
            raise InputError(f"{name} {value!r}: choose from {', '.join(choices)}")
    column = None if column is None else str(column)
    sheet, statement = open_scores(path, column), read_statement(path)
    layout = layout_of(sheet, form or statement.form, column, of, usual)
    reading = _Reading(
        sheet,
        layout,
        of,
        empty,
        is_doubted=not (form or statement.form or "direction" in layout.roles),
    )
    for block in sheet.blocks():
        reading.add(block)
    table = reading.table()
    stated = {layout.direction, statement.direction, *reading.directions} - {None}
    if len(stated) > 1:
        raise InputError(f"{path}: states two directions, {' and '.join(sorted(map(str, stated)))}")
    marks_morphs = "attack" in layout.roles or "sign" in layout.roles or reading.has_classes
    return ScoreFile(path, table, layout.form, next(iter(stated), None), marks_morphs)


class _Names:
    """Numbers the distinct names of some columns. The empty one is 0."""

    def __init__(self) -> None:
        self.codes, self._spelt = {"": 0}, dict[str, int]()

    def encode(self, cells: Cells) -> np.ndarray:
        local, distinct = pd.factorize(np.array(cells, object))
        return np.array(
            [self._spelt.get(cell) or self._add(cell) for cell in distinct.tolist()], np.int32
        )[local]

    def _add(self, cell: str) -> int:
        name = cell if cell.isalnum() and cell.isascii() else clean_name(clean(cell))
        code = self._spelt[cell] = self.codes.setdefault(name, len(self.codes))
        return code


class _Reading:
    """One file's rows so far. Where it `is_doubted`, what is odd for its format is refused rather than believed."""

    def __init__(
        self, sheet: Sheet, layout: Layout, of: str | None, empty: str | None, is_doubted: bool
    ) -> None:
        self.path, self.layout, self.of, self.empty, self.is_doubted = (
            sheet.path,
            layout,
            of,
            empty,
            is_doubted,
        )
        self.parts = collections.defaultdict[str, list[np.ndarray]](list)
        self.pictures, self.people = _Names(), _Names()
        self.directions, self.labels, self.has_classes = set[str](), set[str](), False
        last = None if layout.form == "map" else layout.score + 1
        self.first_scores = "\n".join(
            cell for row in sheet.sample for cell in row[layout.score : last]
        )
        self.has_names = "morph" in layout.roles and any(
            row[layout.roles["morph"] :][:1] != [""] for row in sheet.sample
        )
        self.width = max(len(sheet.header), *map(len, sheet.sample))
        self.last_line = 0

    def add(self, block: Block) -> None:
        self.block, roles = block, self.layout.roles
        self._check_widths()
        self._check_summaries()
        columns: dict[str, np.ndarray] = {
            role: self._required(self.people, role)
            for role in ("subject", "other")
            if role in roles
        }
        kinds = self._kinds(columns)
        if "morph" in roles and (
            self.of is None or (self.of == "matcher" and self.layout.form != "plain")
        ):
            columns["morph"] = self._pictures(kinds)
        if "direction" in roles:
            self._add_directions()
        counts, scores = self._attempts() if self.layout.form == "map" else (None, self._scores())
        if counts is not None and "morph" in columns:
            pairs = columns["morph"].astype(np.int64) << 32 | columns["subject"]
            self.parts["pairs"].append(pairs[counts > 1])
        for name, values in (columns | {"kind": kinds}).items():
            self.parts[name].append(values if counts is None else values.repeat(counts))
        self.parts["score"].append(scores)
        self.last_line = int(block.lines[-1])

    def table(self) -> pd.DataFrame:
        if not self.parts:
            raise InputError(f"{self.path}: holds no scores")
        joined = {name: np.concatenate(self.parts.pop(name)) for name in list(self.parts)}
        if np.isnan(joined["score"]).all():
            raise InputError(f"{self.path}: holds no scores, only failures")
        self._check_pairs(joined.get("pairs"))
        if self.is_doubted:
            self._check_oddities(joined["score"])
        columns = {"kind": pd.Categorical.from_codes(joined["kind"], pd.Index(KINDS))}
        for role, names in (
            ("morph", self.pictures),
            ("subject", self.people),
            ("other", self.people),
        ):
            if role in joined:
                columns[role] = pd.Categorical.from_codes(
                    joined[role], pd.Index(list(names.codes), dtype=object)
                )
        return pd.DataFrame(columns | {"score": joined["score"]}, copy=False)

    def _cells(self, role: str) -> Cells:
        return self.block.column(self.layout.roles[role])

    def _where(self, row: int) -> str:
        return f"{self.path}: line {self.block.lines[row]}"

    def _refuse(self, row: int, cause: str) -> NoReturn:
        raise InputError(f"{self._where(row)} {cause}")

    def _check_widths(self) -> None:
        block, width = self.block, self.layout.width
        if (block.widths <= self.layout.score).any():
            row = int(np.argmax(block.widths <= self.layout.score))
            self._refuse(
                row,
                f"({block.column(0)[row][:40]!r}) is no row of scores: it ends before the score",
            )
        if width is None or block.widths.max() <= width:
            return
        rows = np.repeat(np.arange(len(block)), block.widths)
        for place in np.flatnonzero(np.arange(len(rows)) - block.starts[rows] >= width).tolist():
            if block.cells[place] and clean(block.cells[place]):
                self._refuse(rows[place], f"has more than {width} cells")

    def _check_summaries(self) -> None:
        """A total or a row of units has a word, or nothing, where the others have a name."""
        words = TOTALS if "subject" in self.layout.roles else SUMMARIES
        for index in {0, self.layout.roles.get("morph", 0)} - {self.layout.score}:
            cells = self.block.column(index)
            for cell in SPELLINGS.intersection(cells):
                if cell.lower().rstrip(": ") in words:
                    self._refuse(
                        cells.index(cell),
                        f"({cell!r}) sums up the others, and is no score; delete it",
                    )
        if (
            self.is_doubted
            and self.has_names
            and "subject" not in self.layout.roles
            and "" in self._cells("morph")
        ):
            self._refuse(
                self._cells("morph").index(""),
                "has no name; delete it, or give --format plain to count it",
            )

    def _required(self, names: _Names, role: str) -> np.ndarray:
        codes = names.encode(self._cells(role))
        if not codes.all():
            self._refuse(
                int(codes.argmin()),
                f"is no row of scores: it names no {'morph' if role == 'morph' else 'subject'}",
            )
        return codes

    def _pictures(self, kinds: np.ndarray) -> np.ndarray:
        if self.layout.kind == ATTACK:
            return self._required(self.pictures, "morph")
        if self.of is None:
            return self.pictures.encode(self._cells("morph"))
        codes, is_attack = np.zeros(len(kinds), np.int32), kinds == KINDS.index(ATTACK)
        codes[is_attack] = self.pictures.encode(
            list(itertools.compress(self._cells("morph"), is_attack.tolist()))
        )
        return codes

    def _each_word(
        self, role: str, meaning: Callable[[str], int | None], cause: str = ""
    ) -> np.ndarray:
        """What the words of a column mean. One that means nothing is refused."""
        codes, distinct = pd.factorize(np.array(self._cells(role), object))
        meanings = [meaning(clean(cell).lower()) for cell in distinct]
        if None in meanings:
            unknown = meanings.index(None)
            self._refuse(
                int(np.argmax(codes == unknown)), f"has {distinct[unknown][:40]!r} {cause}"
            )
        return np.array(meanings, np.int8)[codes]

    def _kinds(self, people: dict[str, np.ndarray]) -> np.ndarray:
        roles, number = self.layout.roles, KINDS.index
        kinds = np.full(len(self.block), number(self.layout.kind), np.int8)
        if "other" in roles:
            kinds = np.where(
                people["subject"] == people["other"], number(MATED), number(NON_MATED)
            ).astype(np.int8)
        if "attack" in roles:
            none = {"", "0", "false", "-", *FAILED, *GENUINE_WORDS}
            kinds[self._each_word("attack", lambda word: word not in none) == 1] = number(ATTACK)
        if "sign" in roles:
            signs = {1.0: number(MATED), -1.0: number(NON_MATED)}
            cause = "where bob.measure has 1 or -1; give --format plain --column 2 if it is no label of a class"
            kinds = self._each_word("sign", lambda word: signs.get(_value(word)), cause)
        if "label" in roles:
            self.labels.update(clean(cell).lower() for cell in set(self._cells("label")))
            self.has_classes |= not self.labels.isdisjoint(CLASSES)
            if self.has_classes:
                classes = {word: number(kind) for word, kind in CLASSES.items()}
                kinds = self._each_word(
                    "label", classes.get, "for a label, which is neither morph nor genuine"
                )
        return kinds

    def _add_directions(self) -> None:
        words = {clean(cell).lower() for cell in set(self._cells("direction"))}
        self.directions |= words & DIRECTIONS.keys()

    def _scores(self) -> np.ndarray:
        scores = parse_numbers(self.block.column(self.layout.score), self._where, self.first_scores)
        if self.layout.form == "nist":
            scores[scores == -1] = np.nan
        if "code" in self.layout.roles:
            failed = self._each_word(
                "code", _is_failure_code, "for a returnCode, which is no number"
            )
            scores[failed == 1] = np.nan
        return scores

    def _attempts(self) -> tuple[np.ndarray, np.ndarray]:
        """How many scores each row of the map format has, and all of them."""
        block, cells = self.block, np.array(self.block.cells, object)
        counts, first = block.widths - 2, block.starts + 2
        rows = np.arange(len(block))
        while len(rows := rows[(counts[rows] > 0) & (cells[first[rows] + counts[rows] - 1] == "")]):
            counts[rows] -= 1
        padded = np.minimum(block.widths, self.width) - 2
        if self.empty == "failed":
            counts = np.maximum(counts, padded)
        elif (
            self.empty is None
            and (counts < padded).any()
            and (block.widths == block.widths[0]).all()
        ):
            cause = "ends in an empty cell, which may be a failed attempt or none; give --empty failed or --empty absent"
            self._refuse(int(np.argmax(counts < padded)), cause)
        if not counts.all():
            self._refuse(int(counts.argmin()), "needs a morph, a subject and a score")
        owners = np.repeat(np.arange(len(block)), counts)
        places = np.arange(len(owners)) + (first - (counts.cumsum() - counts))[owners]
        return counts, parse_numbers(
            cells[places].tolist(), lambda index: self._where(owners[index]), self.first_scores
        )

    def _check_pairs(self, pairs: np.ndarray | None) -> None:
        """The map format has one line for a morph and a subject. With one score to a line, there may be more."""
        if pairs is not None and (repeated := pd.Index(pairs).duplicated()).any():
            morph, subject = divmod(int(pairs[repeated.argmax()]), 1 << 32)
            raise InputError(
                f"{self.path}: has two lines for morph {list(self.pictures.codes)[morph]} and subject "
                f"{list(self.people.codes)[subject]}; delete one, or give --format mvr if the third column is a sample"
            )

    def _check_oddities(self, scores: np.ndarray) -> None:
        form = self.layout.form
        check_spellings(self.people.codes, self.path, f", or give --format {form} if they are two")
        if "subject" in self.layout.roles:
            names = list(self.pictures.codes if self.layout.kind == ATTACK else self.people.codes)[
                1:
            ]
            marked = [name for name in names if name.startswith("#")]
            if 0 < len(marked) < len(names):
                raise InputError(
                    f"{self.path}: {marked[0][:40]!r} may be a name or start a comment; put a space after the # of a "
                    f"comment, or give --format {form}"
                )
        if form != "plain":
            return
        if not self.has_classes and len(self.labels) > 1:
            raise InputError(
                f"{self.path}: its labels ({', '.join(sorted(self.labels)[:3])}) may mark both classes; write them as "
                "morph and genuine, or give --format plain to take every row as one class"
            )
        if (is_odd := scores == -1).any() and not ((scores < 0) & ~is_odd | (scores > 1)).any():
            raise InputError(
                f"{self.path}: -1 may be a failure, as in NIST's logs, or a score; give --format nist or --format plain"
            )
        last, others = scores[-1], scores[:-1]
        if (
            len(others) > 3
            and last > 1.2 * np.nanmax(others, initial=0)
            and np.isclose(last, np.nansum(others), 2e-3)
        ):
            raise InputError(
                f"{self.path}: line {self.last_line} may be the total of the others, or a score; "
                "delete it, or give --format plain to count it"
            )


def _value(word: str) -> float:
    return float(word.replace(",", ".").replace("\u2212", "-")) if is_number(word) else np.nan


def _is_failure_code(word: str) -> bool | None:
    return _value(word) != 0 if is_number(word) else None
