"""The one reader of tables in text. It finds the separator, the header and the first row, and hands out the cells.

It passes over only what cannot be a row: empty lines, comments, titles above the table, and the header again.
"""

import contextlib
import csv
import dataclasses
import itertools
import os
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, TextIO

import numpy as np

from jaxmorph.errors import InputError
from jaxmorph.io.tables.cells import clean, clean_name, is_number

SEPARATORS = "\t;|,"
SPACES = " "  # as a separator, any run of them
MOST_TITLE_LINES, SAMPLE_LINES = 20, 200
LONGEST_LINE, BLOCK = 1 << 20, 1 << 20  # in characters
# Lines that hold nothing: separators alone, a rule, a code fence, or a comment. `#N/A` and `#1,0.5` are rows.
EMPTY = re.compile(
    r'[\s,;|"]*|[-+|:\s]*---[-+|:\s]*|```\w*[\s,;]*|"?#+(\s.*)?|#(?![A-Z/0]+[!?]?\s*$)[^\W\d][^,;|\t]*',
    re.DOTALL,
)
MAYBE_EMPTY = re.compile(r'\n(?:[\s#`,;|]|""|"#|[-+:]--)')
LONE_EMPTY_CELL = '""'  # how a table of one column writes a missing value

Cells = list[str]


class Line(NamedTuple):
    number: int
    text: str


@dataclasses.dataclass
class Block:
    """Consecutive rows. Their cells are as the file has them, in one list."""

    cells: Cells
    widths: np.ndarray
    lines: np.ndarray

    def __len__(self) -> int:
        return len(self.widths)

    @property
    def starts(self) -> np.ndarray:
        return self.widths.cumsum() - self.widths

    def column(self, index: int) -> Cells:
        """A short row gives an empty cell."""
        width = int(self.widths[0])
        if (self.widths == width).all():
            return self.cells[index::width] if index < width else [""] * len(self)
        places = np.where(index < self.widths, self.starts + index, -1)
        return [self.cells[place] if place >= 0 else "" for place in places.tolist()]

    def rows(self) -> Iterator[tuple[int, Cells]]:
        """Each row's line, and its clean cells."""
        cells = map(clean, self.cells)
        for line, width in zip(self.lines.tolist(), self.widths.tolist(), strict=True):
            yield line, list(itertools.islice(cells, width))


@dataclasses.dataclass
class Sheet:
    path: Path
    separator: str
    header: Cells  # in lower case; empty if there is none
    header_text: str  # by which it is known again, in files that were joined
    titles: list[Line]  # what stands above the table, less empty lines and comments
    first_lines: list[Line]  # of its rows

    @property
    def sample(self) -> list[Cells]:
        """The first rows, less their empty last cells."""
        return [
            split(line.text, self.separator)
            for line in self.first_lines
            if line.text != self.header_text
        ]

    def blocks(self) -> Iterator[Block]:
        if not self.first_lines:
            return
        with _opened(self.path) as file:
            number = self.first_lines[0].number
            for _ in range(number - 1):
                _line(file, self.path)
            while text := file.read(BLOCK) + _line(file, self.path):
                # A quoted cell may hold line ends.
                text += "".join(_until_quote_closes(file, self.path)) if text.count('"') % 2 else ""
                text = _checked(text, self.path).removesuffix("\n") + "\n"
                if block := self._regular_block(text, number) or self._any_block(text, number):
                    yield block
                number += text.count("\n")

    def _has_empty_lines(self, text: str) -> bool:
        return bool(MAYBE_EMPTY.search("\n" + text)) or f"\n{self.header_text}\n" in "\n" + text

    def _regular_block(self, text: str, number: int) -> Block | None:
        """Rows of one width without quotes are split in one call, which is three times as fast."""
        if '"' in text or self._has_empty_lines(text):
            return None
        count, mark = text.count("\n"), self.separator
        cells = text.replace("\n", f"{mark}\0{mark}").split(None if mark == SPACES else mark)
        width = cells.index("\0")
        del cells[len(cells) - (mark != SPACES) :]
        if len(cells) != count * (width + 1) or cells[width :: width + 1].count("\0") != count:
            return None
        del cells[width :: width + 1]
        return Block(cells, np.full(count, width), number + np.arange(count))

    def _any_block(self, text: str, number: int) -> Block:
        lines = text.split("\n")[:-1]
        reader = _reader(
            text.replace("\n", "\n\0").split("\0")[:-1] if '"' in text else lines, self.separator
        )
        try:
            rows = list(reader)
        except csv.Error as error:
            line = number + getattr(reader, "line_num", 1) - 1
            raise InputError(
                f"{self.path}: not a valid CSV file, by line {line} ({error})"
            ) from error
        starts = np.arange(len(rows))
        if len(rows) < len(lines):
            starts[1:] += np.cumsum(["".join(row).count("\n") for row in rows[:-1]], dtype=int)
        if self._has_empty_lines(text):
            kept = [bool(lines[start]) and self._is_row(lines[start]) for start in starts.tolist()]
            rows, starts = list(itertools.compress(rows, kept)), starts[kept]
        widths = np.fromiter(map(len, rows), int, len(rows))
        return Block(list(itertools.chain.from_iterable(rows)), widths, number + starts)

    def _is_row(self, text: str) -> bool:
        return text != self.header_text and not _is_empty(text)


def open_sheet(
    path: Path,
    is_header: Callable[[Cells], bool],
    is_row: Callable[[Cells], bool] | None = None,
    separators: str = SEPARATORS,
) -> Sheet | None:
    """The table under the line that `is_header`; failing that, the one from the first line that `is_row`."""
    with _opened(path) as file:
        texts = itertools.islice(iter(lambda: _line(file, path), ""), 50 * SAMPLE_LINES)
        numbered = (
            Line(number, _checked(text, path).removesuffix("\n"))
            for number, text in enumerate(texts, 1)
        )
        written = (
            line for line in numbered if line.text.startswith("#") or not _is_empty(line.text)
        )
        lines = list(_within(written, SAMPLE_LINES, 4 * LONGEST_LINE))
    headed = _with_header(path, lines, is_header, separators)
    if headed or is_row is None:
        return headed
    return _without_header(
        path, [line for line in lines if not _is_empty(line.text)], is_row, separators
    )


def split(text: str, separator: str) -> Cells:
    """One line's clean cells, less the empty last ones."""
    try:
        cells = [clean(cell) for cell in next(_reader([text], separator, strict=False), [])]
    except csv.Error:
        return []
    while cells and not cells[-1]:
        cells.pop()
    return cells


def column_name(cell: str) -> str:
    return clean_name(cell).lower()


def _with_header(
    path: Path, lines: list[Line], is_header: Callable[[Cells], bool], separators: str
) -> Sheet | None:
    sheet = None
    for index in range(min(len(lines), MOST_TITLE_LINES + 1)):
        headed = _headed_at(path, lines, index, is_header, separators)
        # A comment, or a title of one word such as `Score`, gives way to a header right under it.
        if headed and (sheet is None or sum(map(bool, headed.header)) > 1):
            sheet = headed
            if not lines[index].text.startswith("# ") and (
                len(sheet.header) > 1 or SPACES not in separators
            ):
                break
        elif sheet and not _is_empty(lines[index].text):
            break
    if sheet and sheet.first_lines:
        _check_titles(sheet)
    return sheet


def _headed_at(
    path: Path, lines: list[Line], index: int, is_header: Callable[[Cells], bool], separators: str
) -> Sheet | None:
    """The table if that line is its header, by the separator that gives the most columns."""
    text = lines[index].text
    titles, rows = (
        [line for line in part if not _is_empty(line.text)]
        for part in (lines[:index], lines[index + 1 :])
    )
    readings = []
    for separator in separators:
        names = [column_name(cell) for cell in split(text.removeprefix("# "), separator)]
        # A comment, or words with spaces between, is a header only if a row of as many cells follows.
        is_loose = separator == SPACES or text.startswith("# ")
        fits = not is_loose or (rows and len(split(rows[0].text, separator)) == len(names))
        if fits and is_header(names):
            readings.append(
                Sheet(path, separator, names, text if len(names) > 1 else "", titles, rows)
            )
    return max(
        readings, key=lambda sheet: (len(sheet.header), sheet.separator in text), default=None
    )


def _check_titles(sheet: Sheet) -> None:
    """Sorting a table can move its header down among the rows."""

    def pattern(line: Line) -> list[str]:
        cells = split(line.text, sheet.separator)
        return [
            "number" if is_number(cell) else os.path.splitext(cell)[1].lower() for cell in cells
        ]

    rows = [each for each in map(pattern, sheet.first_lines[:MOST_TITLE_LINES]) if any(each)]
    for title in sheet.titles:
        if pattern(title) in rows:
            raise InputError(
                f"{sheet.path}: line {title.number} looks like a row, but stands above the header; "
                "move it down, or start it with '# ' if it is a title"
            )


def _without_header(
    path: Path, lines: list[Line], is_row: Callable[[Cells], bool], separators: str
) -> Sheet | None:
    fitting = {each: [is_row(split(line.text, each)) for line in lines] for each in separators}
    separator = max(separators, key=lambda each: sum(fitting[each]))
    has_only_decimal_commas = not any(
        re.search(r"(?<!\d),|,(?!\d)", line.text) for line in lines[-2:]
    )
    if (
        separator == ","
        and has_only_decimal_commas
        and sum(fitting.get(SPACES, ())) == sum(fitting[","])
    ):
        separator = SPACES
    if not any(fitting[separator][: MOST_TITLE_LINES + 1]):
        return None
    first = fitting[separator].index(True)
    return Sheet(path, separator, [], "", lines[:first], lines[first:])


def _reader(lines: Sequence[str], separator: str, strict: bool = True) -> Iterator[Cells]:
    if separator == SPACES:
        if not any('"' in line for line in lines):
            return map(str.split, lines)
        lines = [line.replace("\t", " ").strip() for line in lines]
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _is_empty(text: str) -> bool:
    return text != LONE_EMPTY_CELL and bool(EMPTY.fullmatch(text))


def _within(lines: Iterator[Line], count: int, characters: int) -> Iterator[Line]:
    for line in itertools.islice(lines, count):
        yield line
        characters -= len(line.text)
        if characters < 0:
            return


def _until_quote_closes(file: TextIO, path: Path) -> Iterator[str]:
    for line in itertools.islice(iter(lambda: _line(file, path), ""), SAMPLE_LINES):
        yield line
        if line.count('"') % 2:
            return


def _line(file: TextIO, path: Path) -> str:
    line = file.readline(LONGEST_LINE)
    if len(line) == LONGEST_LINE:
        raise InputError(f"{path}: has a line of more than a million characters, so it is no table")
    return line


def _checked(text: str, path: Path) -> str:
    if "\0" in text:
        raise InputError(f"{path}: not UTF-8 text; save it as CSV UTF-8")
    return text


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[TextIO]:
    try:
        if path.exists() and not (path.is_file() or path.is_dir()):
            raise InputError(
                f"{path}: is a pipe or a device, and a table is read twice; give a file"
            )
        with path.open(encoding="utf-8-sig") as file:
            yield file
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8 text; save it as CSV UTF-8") from error
