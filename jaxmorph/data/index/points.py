"""Reads a file of one face's landmarks."""

import io
import json
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from jaxmorph.errors import InputError
from jaxmorph.io import files
from jaxmorph.io.tables.cells import Cells, is_number, parse_numbers
from jaxmorph.io.tables.delimited import open_sheet
from jaxmorph.io.tables.lines import SEPARATORS, SPACES
from jaxmorph.io.tables.named import named_rows

AXES = ("x", "y")


def read_points(path: Path) -> ArrayLike:
    """Pairs of x and y, from a JSON list, a NumPy file, or a table with a point on each line.

    The caller checks their number and shape.
    """
    suffix = path.suffix.lower()
    if suffix not in (".npy", ".json"):
        return _read_table(path)

    data = files.read_bytes(path)
    try:
        if suffix == ".npy":
            return np.load(io.BytesIO(data), allow_pickle=False)
        return json.loads(data)
    except (ValueError, EOFError, RecursionError) as error:
        raise InputError(f"{path}: not a list of points, such as [[x, y], [x, y], ...]") from error


def _read_table(path: Path) -> list[list[float]]:
    sheet = open_sheet(path, _is_header, _is_point, SEPARATORS + SPACES)
    if sheet is None:
        raise InputError(f"{path}: needs the columns x and y, or those two numbers on each line")
    rows = named_rows(sheet, sheet.header or AXES, AXES)
    cells = []
    for row in rows:
        cells += [row["x"], row["y"]]
    numbers = parse_numbers(cells, lambda index: f"{path}: point {index // 2 + 1}")
    return numbers.reshape(-1, 2).tolist()


def _is_header(names: Cells) -> bool:
    return set(AXES) <= set(names)


def _is_point(cells: Cells) -> bool:
    return len(cells) == len(AXES) and all(map(is_number, cells))
