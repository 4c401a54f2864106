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
from jaxmorph.scores.threshold_files import read_thresholds
from jaxmorph.scores.vocabulary import FORMATS

FORMAT_VERSION = 1

SIMILARITY = "similarity"
DISTANCE = "distance"
LOW_MEANS_MORPH = "low_means_morph"
HIGH_MEANS_MORPH = "high_means_morph"
# Whether a high score is the one that passes: as a match, or as a bona fide document.
HIGH_PASSES = {SIMILARITY: True, DISTANCE: False, LOW_MEANS_MORPH: True, HIGH_MEANS_MORPH: False}

MOST_RANKED = 100_000  # scores of each class; more are thinned out, as they would say no more


class Statement(NamedTuple):
    """What is known of a score file from outside it."""

    form: str | None = None
    direction: str | None = None


class Ranking(NamedTuple):
    """How well scores bear out a direction."""

    auc: float  # how often a score that should pass ranks above one that should not
    is_reversed: bool  # whether that is under a half by more than chance would explain


def matcher_direction(is_similarity: bool) -> str:
    return SIMILARITY if is_similarity else DISTANCE


def statement_path(scores: Path) -> Path:
    """Formats without a header have no room for their direction, so it is kept beside them."""
    return scores.with_name(f"{scores.name}.json")


def statement_text(form: str, direction: str | None) -> str:
    content = {"format_version": FORMAT_VERSION, "score_format": form, "direction": direction}
    return json.dumps(content) + "\n"


def read_statement(scores: Path) -> Statement:
    """Returns what the file beside a score file says of it, or else its evaluation's folder."""
    path = statement_path(scores)
    if not (path.is_file() and b'"score_format"' in files.read_bytes(path)):
        return Statement(direction=_direction_in_evaluation(scores))

    content = files.read_versioned_json(path, FORMAT_VERSION)
    statement = Statement(content.get("score_format"), content.get("direction"))
    if statement.form not in FORMATS or statement.direction not in (None, *HIGH_PASSES):
        raise InputError(f"{path}: damaged, or not written by jaxmorph")
    return statement


def _direction_in_evaluation(scores: Path) -> str | None:
    """The evaluations of release 0.2 state directions only in their `scores/thresholds.json`.

    Their files are `scores/attacks/METHOD/MATCHER.txt` and `scores/bona-fide/MATCHER.csv`.
    """
    for inner, outer in itertools.pairwise(scores.resolve().parents[:3]):
        thresholds = outer / "thresholds.json"
        is_evaluation = outer.name == "scores" and inner.name in ("attacks", "bona-fide")
        if is_evaluation and thresholds.is_file():
            threshold = read_thresholds(thresholds).get(scores.stem.lower())
            if threshold is not None:
                return matcher_direction(threshold.is_similarity)
    return None


def agreed_high_passes(directions: Mapping[str, str | None]) -> bool | None:
    """Returns whether high scores pass, or None if nobody says. A disagreement is refused.

    `directions` has what each file or flag states, under its name.
    """
    claims = {}
    for source, direction in directions.items():
        if direction:
            claims[HIGH_PASSES[direction]] = f"{source} says {direction}"

    if len(claims) > 1:
        raise InputError(f"{' but '.join(claims.values())}; the scores can point only one way")
    return next(iter(claims), None)


def ranking(passing: np.ndarray, failing: np.ndarray, high_passes: bool) -> Ranking:
    """Ranks the scores that should pass against those that should not. Failures are left out."""
    positives = oriented(_thinned(passing), high_passes)
    negatives = oriented(_thinned(failing), high_passes)
    if len(positives) == 0 or len(negatives) == 0:
        return Ranking(auc=0.5, is_reversed=False)

    auc = ErrorCurve.of(negatives, positives).area()
    # The standard error of the Mann-Whitney statistic, if the classes were alike.
    total = len(positives) + len(negatives)
    standard_error = np.sqrt((total + 1) / (12 * len(positives) * len(negatives)))
    return Ranking(auc, is_reversed=bool(auc < 0.5 - 2 * standard_error or auc == 0))


def _thinned(scores: np.ndarray) -> np.ndarray:
    measured = scores[~np.isnan(scores)]
    step = 1 + len(measured) // MOST_RANKED
    return measured[::step]


def check_direction(
    mated: np.ndarray, non_mated: np.ndarray, is_similarity: bool, label: object, remedy: str
) -> None:
    """Refuses a direction in which a matcher would rank strangers above a person's own photos."""
    auc = ranking(mated, non_mated, is_similarity).auc
    if auc < 0.5:
        kind = "similarities" if is_similarity else "distances"
        raise InputError(
            f"{label}: as {kind}, strangers match better than a person's own photos "
            f"in {1 - auc:.0%} of cases; {remedy}"
        )
