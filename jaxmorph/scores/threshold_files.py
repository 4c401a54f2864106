"""Files of thresholds: those that `calibrate` writes, and those that the MAP tool takes.

The MAP tool's are `{"name": [threshold, is_similarity]}`. Ours have a row for each matcher or
detector, with its `name`, `value` and `is_similarity`, and with how it was set.
"""

import difflib
import json
import math
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from jaxmorph.errors import InputError
from jaxmorph.io import files
from jaxmorph.metrics.rates import Threshold
from jaxmorph.progress import note
from jaxmorph.weights.kinds import NAMED

StoredRow = dict[str, Any]

FORMAT_VERSION = 2  # from which the differential detector's row names its score and its matcher
DIFFERENTIAL = "differential"
DETECTOR_RULE = "a morph if"  # how the `rule` in a detector's row starts
LOWEST_RATE = 1e-5
OUTDATED = (
    "its differential threshold is not for this release's score; "
    "`jaxmorph calibrate` sets a new one"
)


class Calibration(NamedTuple):
    """The differential detector's threshold, which holds for one score under one matcher."""

    value: float
    matcher: str
    is_current: bool  # whether this release still computes that score


def check_rates(rates: Sequence[float], name: str) -> None:
    """Refuses error rates that no threshold can be set at. `name` is their flag's."""
    if not rates or not all(LOWEST_RATE <= rate < 1 for rate in rates):
        raise InputError(f"{name}: must be from {LOWEST_RATE:.5f} to below 1; 0.001 is 0.1%")


def write_thresholds(path: Path, rows: Sequence[StoredRow]) -> None:
    files.write_json(path, {"format_version": FORMAT_VERSION, "thresholds": list(rows)})


def read_thresholds(path: Path) -> dict[str, Threshold]:
    """Returns the thresholds by their names, in lower case."""
    return {name: _threshold_in(row) for name, row in _read_rows(path).items()}


def read_matcher_thresholds(path: Path) -> dict[str, Threshold]:
    """Like `read_thresholds`, but without those that `calibrate` set for detectors."""
    return {
        name: _threshold_in(row)
        for name, row in _read_rows(path).items()
        if not str(row.get("rule")).startswith(DETECTOR_RULE)
    }


def read_calibration(path: Path) -> Calibration | None:
    """Returns the differential detector's threshold, if the file has one."""
    row = _read_rows(path).get(DIFFERENTIAL)
    if row is None:
        return None

    # Imported here, so that the metrics can read these files without loading JAX.
    from jaxmorph.methods.detect.differential import RULES, SCORE_VERSION

    matcher = str(row.get("matcher"))
    is_current = row.get("score_version") == SCORE_VERSION and matcher in RULES
    return Calibration(float(row["value"]), matcher, is_current)


def threshold_for(
    path: Path, name: str, kind: str, sha256: str, is_similarity: bool
) -> Threshold | None:
    """Returns a matcher's or detector's threshold, found under its `name` or else its `kind`.

    It is refused if it has the other direction, or was set on weights with another hash.
    """
    rows = _read_rows(path)
    row = rows.get(name.lower()) or rows.get(kind)
    if row is None:
        return None

    if row["is_similarity"] != is_similarity:
        scores = "similarities" if is_similarity else "distances"
        raise InputError(f"{path}: {name} gives {scores}, not the reverse")

    # The published dlib and SFace have one hash as a file and another as a folder.
    is_hash_comparable = bool(sha256) and kind not in NAMED and "sha256" in row
    if is_hash_comparable and row["sha256"] != sha256:
        raise InputError(
            f"{path}: its threshold for {name} was set on other weights; "
            "run `jaxmorph calibrate` again"
        )
    return _threshold_in(row)


def check_names(path: Path, in_run: Collection[str]) -> None:
    """Refuses a file that a run would not use, or whose names look like misspellings of the run's.

    Other names only get a note, since one file may serve several runs.
    """
    in_file = set(read_thresholds(path))
    wanted = {name.lower() for name in in_run if name}
    unused = sorted(in_file - wanted)
    lacking = wanted - in_file

    if in_file.isdisjoint(wanted) or any(_resembles(name, lacking) for name in unused):
        raise InputError(
            f"{path}: names {', '.join(unused) or 'nothing'}, but this run's matchers and "
            f"detectors are {', '.join(sorted(wanted))}"
        )
    if unused:
        note(f"{path}: this run has no {', '.join(unused)}, so that threshold goes unused")


def _resembles(name: str, others: Collection[str]) -> bool:
    """`diferential` resembles `differential`, and `dlib_resnet` resembles `dlib`."""
    is_close = bool(difflib.get_close_matches(name, others, cutoff=0.8))
    return is_close or name.startswith(tuple(others))


def _threshold_in(row: StoredRow) -> Threshold:
    return Threshold(float(row["value"]), row["is_similarity"])


def _read_rows(path: Path) -> dict[str, StoredRow]:
    try:
        rows = _rows_in_either_format(path)
        for row in rows:
            if not (isinstance(row["is_similarity"], bool) and math.isfinite(row["value"])):
                raise ValueError(f"{row} is no threshold")
        return {row["name"].lower(): row for row in rows}
    except InputError:
        raise
    except (
        ValueError,
        TypeError,
        KeyError,
        AttributeError,
        RecursionError,
        OverflowError,
    ) as error:
        raise InputError(
            f'{path}: is neither from `jaxmorph calibrate` nor like {{"dlib": [0.51, false]}}, '
            "where true means a similarity"
        ) from error


def _rows_in_either_format(path: Path) -> list[StoredRow]:
    content = json.loads(files.read_bytes(path))
    if "format_version" in content:
        return files.read_versioned_json(path, FORMAT_VERSION)["thresholds"]
    return [
        {"name": name, "value": value, "is_similarity": is_similarity}
        for name, (value, is_similarity) in content.items()
    ]
