"""Files of thresholds: ours, and the MAP tool's."""

import json
import math
from collections.abc import Sequence
from pathlib import Path

from jaxmorph import files
from jaxmorph.errors import InputError
from jaxmorph.metrics.rates import Threshold

FORMAT_VERSION = 1


def check_rates(rates: Sequence[float], name: str) -> None:
    if not rates or not all(1e-5 <= rate < 1 for rate in rates):
        raise InputError(f"{name}: must be from 0.00001 to below 1; 0.001 is 0.1%")


def write_thresholds(path: Path, rows: Sequence[dict]) -> None:
    files.write_json(path, {"format_version": FORMAT_VERSION, "thresholds": list(rows)})


def read_thresholds(path: Path) -> dict[str, Threshold]:
    """By name, in lower case: from `calibrate`'s file, or the MAP tool's `{"name": [threshold, is_similarity]}`."""
    try:
        content = json.loads(files.read_bytes(path))
        if "format_version" in content:
            rows = files.read_versioned_json(path, FORMAT_VERSION)["thresholds"]
            content = {row["name"]: (row["value"], row["is_similarity"]) for row in rows}
        if not all(
            isinstance(is_similarity, bool) and math.isfinite(value) for value, is_similarity in content.values()
        ):
            raise ValueError
        return {
            name.lower(): Threshold(float(value), is_similarity) for name, (value, is_similarity) in content.items()
        }
    except InputError:
        raise
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError, OverflowError) as error:
        raise InputError(
            f'{path}: is neither from `jaxmorph calibrate` nor like {{"dlib": [0.51, false]}}, '
            "where true means a similarity"
        ) from error
