"""Files of one face's landmarks."""

import io
import json
from pathlib import Path
from typing import Any

import numpy as np

from jaxmorph.errors import InputError
from jaxmorph.io import files
from jaxmorph.io.tables.cells import is_number, parse_number
from jaxmorph.io.tables.delimited import SEPARATORS, SPACES, Cells, open_sheet
from jaxmorph.io.tables.named import named_rows


def read_points(path: Path) -> Any:
    """Pairs of x and y, from a JSON list, a NumPy file, or a table with a point to a line."""
    try:
        if path.suffix.lower() == ".npy":
            return np.load(io.BytesIO(files.read_bytes(path)), allow_pickle=False)
        if path.suffix.lower() == ".json":
            return json.loads(files.read_bytes(path))
    except InputError:
        raise
    except (ValueError, EOFError, RecursionError) as error:
        raise InputError(f"{path}: not a list of points, such as [[x, y], [x, y], ...]") from error
    sheet = open_sheet(path, lambda names: {"x", "y"} <= set(names), _is_point, SEPARATORS + SPACES)
    if sheet is None:
        raise InputError(f"{path}: needs the columns x and y, or those two numbers on each line")
    return [
        [parse_number(row[axis], path) for axis in "xy"]
        for row in named_rows(sheet, sheet.header or "xy", "xy")
    ]


def _is_point(cells: Cells) -> bool:
    return len(cells) == 2 and all(map(is_number, cells))
