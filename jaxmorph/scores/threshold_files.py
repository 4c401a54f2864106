"""Files of thresholds: ours, and the MAP tool's."""

import difflib
import json
import math
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from jaxmorph.errors import InputError
from jaxmorph.io import files
from jaxmorph.metrics.rates import Threshold
from jaxmorph.progress import note
from jaxmorph.weights.kinds import NAMED

FORMAT_VERSION = 2  # from which the differential detector's row names its score and its matcher
DIFFERENTIAL = "differential"
OUTDATED = "its differential threshold is not for this release's score; `jaxmorph calibrate` sets a new one"


class Calibration(NamedTuple):
    """The differential detector's threshold, which holds for one score under one matcher."""

    value: float
    matcher: str
    is_current: bool


def check_rates(rates: Sequence[float], name: str) -> None:
    if not rates or not all(1e-5 <= rate < 1 for rate in rates):
        raise InputError(f"{name}: must be from 0.00001 to below 1; 0.001 is 0.1%")


def write_thresholds(path: Path, rows: Sequence[dict]) -> None:
    files.write_json(path, {"format_version": FORMAT_VERSION, "thresholds": list(rows)})


def read_thresholds(path: Path) -> dict[str, Threshold]:
    """By name, in lower case: from `calibrate`'s file, or the MAP tool's `{"name": [threshold, is_similarity]}`."""
    return {
        name: Threshold(float(row["value"]), row["is_similarity"])
        for name, row in _read_rows(path).items()
    }


def read_calibration(path: Path) -> Calibration | None:
    if (row := _read_rows(path).get(DIFFERENTIAL)) is None:
        return None
    from jaxmorph.methods.detect.differential import (  # the metrics read these files without JAX
        RULES,
        SCORE_VERSION,
    )

    matcher = str(row.get("matcher"))
    return Calibration(
        float(row["value"]), matcher, row.get("score_version") == SCORE_VERSION and matcher in RULES
    )


def threshold_for(
    path: Path, name: str, kind: str, sha256: str, is_similarity: bool
) -> Threshold | None:
    """The file's threshold for a matcher or detector, under its `name` or else its `kind`."""
    rows = _read_rows(path)
    row = rows.get(name.lower()) or rows.get(kind)
    if row is None:
        return None
    if row["is_similarity"] != is_similarity:
        raise InputError(
            f"{path}: {name} gives {'similarities' if is_similarity else 'distances'}, not the reverse"
        )
    # The published dlib and SFace have one hash as a file and another as a folder.
    if sha256 and kind not in NAMED and row.get("sha256", sha256) != sha256:
        raise InputError(
            f"{path}: its threshold for {name} was set on other weights; run `jaxmorph calibrate` again"
        )
    return Threshold(float(row["value"]), is_similarity)


def check_names(path: Path, in_run: Collection[str]) -> None:
    """Refuses a file that a run would not use, or whose names look misspelt. One file may serve several runs."""
    given, names = read_thresholds(path).keys(), {name.lower() for name in in_run if name}
    unused, lacking = sorted(given - names), names - given
    misspelt = [name for name in unused if difflib.get_close_matches(name, lacking, cutoff=0.8)]
    misspelt += [name for name in unused if name.startswith(tuple(lacking))]
    if misspelt or not given & names:
        raise InputError(
            f"{path}: names {', '.join(unused) or 'nothing'}, but this run's matchers and detectors are "
            f"{', '.join(sorted(names))}"
        )
    if unused:
        note(f"{path}: this run has no {', '.join(unused)}, so that threshold goes unused")


def _read_rows(path: Path) -> dict[str, dict]:
    try:
        content = json.loads(files.read_bytes(path))
        if "format_version" in content:
            rows = files.read_versioned_json(path, FORMAT_VERSION)["thresholds"]
        else:
            rows = [
                {"name": name, "value": value, "is_similarity": high}
                for name, (value, high) in content.items()
            ]
        if not all(
            isinstance(row["is_similarity"], bool) and math.isfinite(row["value"]) for row in rows
        ):
            raise ValueError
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
