"""A table whose separator and first row are known. It hands out its cells in blocks of rows.

A score file can have tens of millions of rows, so no object is made for each of them.
"""

import csv
import dataclasses
import io
import itertools
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from jaxmorph.errors import InputError
from jaxmorph.io.tables.cells import Cells, clean
from jaxmorph.io.tables.lines import (
    SPACES,
    START_OF_EMPTY_LINE,
    Line,
    cell_reader,
    is_empty,
    read_chunks,
    split,
)

BLOCK_CHARACTERS = 1 << 20
END_OF_ROW = "\0"  # no cell can hold it, since a file that does is refused


@dataclasses.dataclass
class RowBlock:
    """Some consecutive rows of a table."""

    cells: Cells  # of all the rows, one after another, and not yet cleaned
    widths: np.ndarray  # how many cells each row has
    lines: np.ndarray  # the line of the file on which each row starts

    def __len__(self) -> int:
        return len(self.widths)

    @property
    def starts(self) -> np.ndarray:
        """The index in `cells` of each row's first cell."""
        return self.widths.cumsum() - self.widths

    @property
    def is_rectangular(self) -> bool:
        return bool((self.widths == self.widths[0]).all())

    def column(self, index: int) -> Cells:
        """Returns one cell of each row. It is empty where the row is too short."""
        width = int(self.widths[0])
        if self.is_rectangular and index < width:
            return self.cells[index::width]

        rows = zip(self.starts.tolist(), self.widths.tolist(), strict=True)
        return [self.cells[start + index] if index < width else "" for start, width in rows]

    def rows(self) -> Iterator[tuple[int, Cells]]:
        """Yields each row's line number and its clean cells."""
        cells = map(clean, self.cells)
        for line, width in zip(self.lines.tolist(), self.widths.tolist(), strict=True):
            yield line, list(itertools.islice(cells, width))


@dataclasses.dataclass
class Sheet:
    """A table in a text file, as `delimited.open_sheet` found it."""

    path: Path
    separator: str
    header: Cells  # in lower case, or empty if there is none
    header_text: str  # by which the header is known again, in files that were joined
    titles: list[Line]  # what stands above the table, except empty lines and comments
    first_lines: list[Line]  # of its rows

    @property
    def sample(self) -> list[Cells]:
        """The clean cells of the first rows, without the empty ones at their ends."""
        texts = (line.text for line in self.first_lines)
        return [split(text, self.separator) for text in texts if text != self.header_text]

    def blocks(self) -> Iterator[RowBlock]:
        """Reads all the rows. It passes over empty lines, comments and the header again."""
        if not self.first_lines:
            return

        line_number = self.first_lines[0].number
        for text in read_chunks(self.path, line_number, BLOCK_CHARACTERS):
            block = self._split_plain_rows(text, line_number)
            if block is None:
                block = self._split_any_rows(text, line_number)
            if len(block) > 0:
                yield block
            line_number += text.count("\n")

    def _split_plain_rows(self, text: str, line_number: int) -> RowBlock | None:
        """Splits rows of one width without quotes, three times as fast as the `csv` module.

        Returns None for any other text.
        """
        if '"' in text or self._may_hold_non_rows(text):
            return None

        # Each line end becomes a cell of its own, so that one call splits the whole text.
        marked = text.replace("\n", self.separator + END_OF_ROW + self.separator)
        if self.separator == SPACES:
            cells = marked.split()
        else:
            cells = marked.split(self.separator)
            cells.pop()  # what follows the last separator

        row_count = text.count("\n")
        width = cells.index(END_OF_ROW)
        row_ends = slice(width, None, width + 1)
        if len(cells) != row_count * (width + 1) or cells[row_ends].count(END_OF_ROW) != row_count:
            return None
        del cells[row_ends]
        return RowBlock(cells, np.full(row_count, width), line_number + np.arange(row_count))

    def _split_any_rows(self, text: str, line_number: int) -> RowBlock:
        lines = io.StringIO(text).readlines()
        reader = cell_reader(lines, self.separator)
        try:
            rows = list(reader)
        except csv.Error as error:
            last_line = line_number + getattr(reader, "line_num", 1) - 1
            raise InputError(
                f"{self.path}: not a valid CSV file, by line {last_line} ({error})"
            ) from error

        first_lines = np.arange(len(rows))
        if len(rows) < len(lines):
            line_ends_in_cells = ["".join(row).count("\n") for row in rows[:-1]]
            first_lines[1:] += np.cumsum(line_ends_in_cells, dtype=int)

        if self._may_hold_non_rows(text):
            is_row = [self._is_row(lines[index]) for index in first_lines.tolist()]
            rows = list(itertools.compress(rows, is_row))
            first_lines = first_lines[is_row]

        cells = list(itertools.chain.from_iterable(rows))
        widths = np.fromiter(map(len, rows), int, len(rows))
        return RowBlock(cells, widths, line_number + first_lines)

    def _may_hold_non_rows(self, text: str) -> bool:
        text = "\n" + text
        return bool(START_OF_EMPTY_LINE.search(text)) or f"\n{self.header_text}\n" in text

    def _is_row(self, line: str) -> bool:
        text = line.removesuffix("\n")
        return text not in ("", self.header_text) and not is_empty(text)
