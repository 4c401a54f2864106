"""95% intervals by resampling people. A person is in many scores, so resampling scores would be too sure."""

from collections.abc import Callable
from typing import TypedDict

import numpy as np

RESAMPLES = 500
TAIL = 0.025


class IntervalEstimate(TypedDict):
    value: float | None
    low: float | None
    high: float | None
    count: int


def resampled(
    statistic: Callable[[np.ndarray], float], people: np.ndarray, seed: int = 0
) -> IntervalEstimate:
    """`statistic` of a weight for each row of `people`, `[N, 2]`. A row counts as often as both are drawn."""
    if not len(people):
        return IntervalEstimate(value=None, low=None, high=None, count=0)
    names, codes = np.unique(np.asarray(people, str), return_inverse=True)
    (first, second), random = codes.reshape(-1, 2).T, np.random.default_rng(seed)
    values = []
    with np.errstate(invalid="ignore", divide="ignore"):
        for _ in range(RESAMPLES):
            drawn = np.bincount(random.integers(len(names), size=len(names)), minlength=len(names))
            values.append(statistic(drawn[first] * np.where(first == second, 1, drawn[second])))
    value = float(statistic(np.ones(len(people))))
    low, high = np.nanquantile([value, *values], [TAIL, 1 - TAIL])
    return IntervalEstimate(
        value=value, low=min(float(low), value), high=max(float(high), value), count=len(people)
    )


def mean_of(values: np.ndarray, people: np.ndarray) -> IntervalEstimate:
    """Leaves out NaN; `count` says how many are left."""
    numbers = np.asarray(values, float)
    kept, names = numbers[~np.isnan(numbers)], np.asarray(people)[~np.isnan(numbers)]
    return resampled(lambda weights: weights @ kept / weights.sum(), names)


def rate_of(successes: np.ndarray, people: np.ndarray) -> IntervalEstimate:
    return widened(mean_of(successes, people), people)


def widened(rate: IntervalEstimate, people: np.ndarray) -> IntervalEstimate:
    """Resampling cannot move a rate of 0 or 1. Those get the exact binomial bound, over rows with nobody in common."""
    if rate["value"] in (0, 1) and rate["low"] == rate["high"]:
        pairs = np.asarray(people, str)
        independent = min(
            len(pairs), len(np.unique(pairs)) // (1 if (pairs[:, 0] == pairs[:, 1]).all() else 2)
        )
        bound = TAIL ** (1 / max(independent, 1))
        rate["low"], rate["high"] = (bound, 1.0) if rate["value"] else (0.0, 1 - bound)
    return rate
