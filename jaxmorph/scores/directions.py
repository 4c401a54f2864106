"""Which way scores point: what a file states, what the user says, and whether the scores agree."""

import itertools
import json
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from jaxmorph.errors import InputError
from jaxmorph.io import files
from jaxmorph.metrics.rates import ErrorCurve, oriented
from jaxmorph.scores.layouts import FORMATS
from jaxmorph.scores.threshold_files import read_thresholds

FORMAT_VERSION = 1
# Whether a high score is the one that passes: as a match, or as a genuine document.
DIRECTIONS = {
    "similarity": True,
    "distance": False,
    "low_means_morph": True,
    "high_means_morph": False,
}
OF_MATCHERS = ("similarity", "distance")
MOST_RANKED = 100_000


class Statement(NamedTuple):
    form: str | None = None
    direction: str | None = None


def statement_path(scores: Path) -> Path:
    """Formats without a header have no room for their direction, so it is kept beside them."""
    return scores.with_name(f"{scores.name}.json")


def statement_text(form: str, direction: str | None) -> str:
    return (
        json.dumps({"format_version": FORMAT_VERSION, "score_format": form, "direction": direction})
        + "\n"
    )


def read_statement(scores: Path) -> Statement:
    """What is said of a score file beside it or, in an evaluation's folder, by that run's thresholds."""
    beside = statement_path(scores)
    if beside.is_file() and b'"score_format"' in files.read_bytes(beside):
        content = files.read_versioned_json(beside, FORMAT_VERSION)
        if content.get("score_format") not in FORMATS or content.get("direction") not in (
            None,
            *DIRECTIONS,
        ):
            raise InputError(f"{beside}: damaged, or not written by jaxmorph")
        return Statement(content["score_format"], content.get("direction"))
    for inner, outer in itertools.pairwise(scores.resolve().parents[:3]):
        if (
            outer.name == "scores"
            and inner.name in ("attacks", "bona-fide")
            and (outer / "thresholds.json").is_file()
        ):
            threshold = read_thresholds(outer / "thresholds.json").get(scores.stem.lower())
            if threshold is not None:
                return Statement(None, "similarity" if threshold.is_similarity else "distance")
    return Statement()


def agreed(sayings: Mapping[str, str | None]) -> bool | None:
    """Whether high scores pass, by all who say: the direction of each file or flag, under its name."""
    said = {who: direction for who, direction in sayings.items() if direction}
    by_answer = {
        DIRECTIONS[direction]: f"{who} says {direction}" for who, direction in said.items()
    }
    if len(by_answer) > 1:
        raise InputError(f"{' but '.join(by_answer.values())}; the scores can point only one way")
    return next(iter(by_answer), None)


def ranking(passing: np.ndarray, failing: np.ndarray, high_passes: bool) -> tuple[float, bool]:
    """How often a score that should pass ranks above one that should not; and if under a half, whether beyond chance.

    Failures say nothing of the direction, and are left out.
    """
    sides = [each[~np.isnan(each)] for each in (failing, passing)]
    if not all(map(len, sides)):
        return 0.5, False
    low, high = (oriented(each[:: 1 + len(each) // MOST_RANKED], high_passes) for each in sides)
    share = ErrorCurve.of(low, high).area()
    error = np.sqrt(
        (len(low) + len(high) + 1) / (12 * len(low) * len(high))
    )  # of the Mann-Whitney statistic
    return share, bool(share < 0.5 - 2 * error or share == 0)


def check_direction(
    mated: np.ndarray, non_mated: np.ndarray, is_similarity: bool, label: object, remedy: str
) -> None:
    """No matcher ranks strangers above a person's own photos."""
    share, _ = ranking(mated, non_mated, is_similarity)
    if share < 0.5:
        raise InputError(
            f"{label}: as {'similarities' if is_similarity else 'distances'}, strangers match better than a person's "
            f"own photos in {1 - share:.0%} of cases; {remedy}"
        )
