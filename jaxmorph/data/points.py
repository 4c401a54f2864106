"""Files of one face's landmarks."""

import io
import json
from pathlib import Path
from typing import Any

import numpy as np

from jaxmorph import files
from jaxmorph.errors import InputError


def read_points(path: Path) -> Any:
    """Pairs of x and y, from a JSON list, a NumPy file, or a table with a point to a line."""
    data, suffix = files.read_bytes(path), path.suffix.lower()
    try:
        if suffix == ".npy":
            return np.load(io.BytesIO(data), allow_pickle=False)
        return json.loads(data)
    except (ValueError, EOFError, RecursionError) as error:
        raise InputError(f"{path}: not a list of points, such as [[x, y], [x, y], ...]") from error
