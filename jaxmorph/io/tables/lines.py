"""A table's lines: reading them, telling which are empty, and splitting them into cells."""

import contextlib
import csv
import itertools
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, TextIO

from jaxmorph.errors import InputError
from jaxmorph.io.tables.cells import Cells, clean

SEPARATORS = "\t;|,"
SPACES = " "  # as a separator, it stands for any run of spaces and tabs
COMMENT = "# "
LONE_EMPTY_CELL = '""'  # how a table of one column writes a missing value
LONGEST_LINE = 1 << 20  # characters

# The opening of a file, from which its layout is told, ends at the first of these limits.
OPENING_LINES = 200
OPENING_LINES_WITH_EMPTY = 10_000
OPENING_CHARACTERS = 4 * LONGEST_LINE

EMPTY_LINE = re.compile(
    r"""
      [\s,;|"]*                     # separators alone
    | [-+|:\s]* --- [-+|:\s]*       # a rule, as in Markdown
    | ``` \w* [\s,;]*               # a code fence
    | sep= [,;|\t]                  # Excel's hint at the separator
    | "? \#+ (\s.*)?                # a comment
    | \#                            # a comment without its space, if it is
      (?! [A-Z/0]+ [!?]? \s* $)     #     no spreadsheet's error, such as #N/A,
      [^\W\d] [^,;|\t]*             #     and no row, such as #1,0.5
    """,
    re.VERBOSE | re.DOTALL,
)
# Every empty line starts like this. One search rules them out in thousands of lines.
START_OF_EMPTY_LINE = re.compile(r'\n(?:[\s#`,;|]|""|"#|[-+:]--|sep=)')


class Line(NamedTuple):
    number: int  # from 1
    text: str  # without its line end


def is_empty(text: str) -> bool:
    """Says whether a line holds nothing that could be a row."""
    return text != LONE_EMPTY_CELL and bool(EMPTY_LINE.fullmatch(text))


def without_empty(lines: Sequence[Line]) -> list[Line]:
    return [line for line in lines if not is_empty(line.text)]


def cell_reader(lines: Sequence[str], separator: str, strict: bool = True) -> Iterator[Cells]:
    """Yields each row's cells, with CSV's quotes taken off. A quoted cell may span lines."""
    if separator == SPACES:
        if not any('"' in line for line in lines):
            return map(str.split, lines)
        lines = [line.replace("\t", " ").strip() for line in lines]
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def split(text: str, separator: str) -> Cells:
    """Returns one line's clean cells, without the empty ones at its end."""
    try:
        raw_cells = next(cell_reader([text], separator, strict=False), [])
    except csv.Error:
        return []

    cells = [clean(cell) for cell in raw_cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def read_opening(path: Path) -> list[Line]:
    """Returns a file's first lines, without the empty ones. Comments stay: one may be a header."""
    opening = []
    characters = 0
    with _open_text(path) as file:
        texts = itertools.islice(_lines_in(file, path), OPENING_LINES_WITH_EMPTY)
        for number, text in enumerate(texts, 1):
            text = text.removesuffix("\n")
            _check_is_text(text, path)
            if is_empty(text) and not text.startswith("#"):
                continue

            opening.append(Line(number, text))
            characters += len(text)
            if len(opening) == OPENING_LINES or characters > OPENING_CHARACTERS:
                break
    return opening


def read_chunks(path: Path, first_line: int, characters: int) -> Iterator[str]:
    """Yields the text from `first_line` on, in chunks of whole rows and about that length."""
    with _open_text(path) as file:
        for _ in range(first_line - 1):
            _read_line(file, path)

        while chunk := file.read(characters):
            chunk += _read_line(file, path)
            ends_inside_quotes = chunk.count('"') % 2 == 1
            if ends_inside_quotes:
                chunk += _read_until_quote_closes(file, path)
            _check_is_text(chunk, path)
            yield chunk.removesuffix("\n") + "\n"


def _read_until_quote_closes(file: TextIO, path: Path) -> str:
    """A stray quote never closes, so this gives up after some lines."""
    text = ""
    for line in itertools.islice(_lines_in(file, path), OPENING_LINES):
        text += line
        if line.count('"') % 2 == 1:
            break
    return text


def _lines_in(file: TextIO, path: Path) -> Iterator[str]:
    while line := _read_line(file, path):
        yield line


def _read_line(file: TextIO, path: Path) -> str:
    line = file.readline(LONGEST_LINE)
    if len(line) == LONGEST_LINE:
        raise InputError(f"{path}: has a line of more than a million characters, so it is no table")
    return line


def _check_is_text(text: str, path: Path) -> None:
    if "\0" in text:
        raise _not_text(path)


def _not_text(path: Path) -> InputError:
    return InputError(f"{path}: not UTF-8 text; save it as CSV UTF-8")


@contextlib.contextmanager
def _open_text(path: Path) -> Iterator[TextIO]:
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
        raise _not_text(path) from error
