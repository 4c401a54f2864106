"""95% confidence intervals, by a bootstrap over people.

One person is in many scores, so a bootstrap over the scores would give too narrow an interval.
Throughout, `people` is `[N, 2]`: the two people in each of N scores, or one person twice.
"""

from collections.abc import Callable
from typing import TypedDict

import numpy as np

RESAMPLES = 500
TAIL = 0.025


class IntervalEstimate(TypedDict):
    """A figure with its interval. All three are None if there are no scores."""

    value: float | None
    low: float | None
    high: float | None
    count: int  # of the scores


def resampled(
    statistic: Callable[[np.ndarray], float], people: np.ndarray, seed: int = 0
) -> IntervalEstimate:
    """Estimates a `statistic`, which takes `[N]` weights: how often each score counts."""
    if len(people) == 0:
        return IntervalEstimate(value=None, low=None, high=None, count=0)

    names, codes = np.unique(np.asarray(people, str), return_inverse=True)
    first, second = codes.reshape(-1, 2).T
    random = np.random.default_rng(seed)

    values = []
    # A resample may hold no score at all. Its value is then NaN, and is left out.
    with np.errstate(invalid="ignore", divide="ignore"):
        for _ in range(RESAMPLES):
            drawn = random.integers(len(names), size=len(names))
            copies = np.bincount(drawn, minlength=len(names))
            # A score of two people counts once for each pairing of their copies.
            weights = copies[first] * np.where(first == second, 1, copies[second])
            values.append(statistic(weights))

    value = float(statistic(np.ones(len(people))))
    low, high = np.nanquantile([value, *values], [TAIL, 1 - TAIL]).tolist()
    return IntervalEstimate(
        value=value, low=min(low, value), high=max(high, value), count=len(people)
    )


def mean_of(values: np.ndarray, people: np.ndarray) -> IntervalEstimate:
    """Estimates the mean of `[N]` values. NaN is left out, and `count` says how many remain."""
    numbers = np.asarray(values, float)
    is_measured = ~np.isnan(numbers)
    measured = numbers[is_measured]

    def weighted_mean(weights: np.ndarray) -> float:
        return weights @ measured / weights.sum()

    return resampled(weighted_mean, np.asarray(people)[is_measured])


def rate_of(successes: np.ndarray, people: np.ndarray) -> IntervalEstimate:
    """Estimates the share of `[N]` trials that succeed."""
    return widened(mean_of(successes, people), people)


def widened(rate: IntervalEstimate, people: np.ndarray) -> IntervalEstimate:
    """Gives the exact binomial interval (Clopper and Pearson 1934) where resampling moves nothing.

    That is so for a rate of 0 or 1, and where every pair of people has the same rate.
    """
    if rate["value"] is None or rate["low"] != rate["high"]:
        return rate
    from scipy.special import betaincinv  # slow to import, and seldom needed

    trials = _independent_trials(people)
    successes = rate["value"] * trials
    failures = trials - successes
    low = betaincinv(successes, failures + 1, TAIL) if successes else 0.0
    high = betaincinv(successes + 1, failures, 1 - TAIL) if failures else 1.0
    return rate | {"low": float(low), "high": float(high)}


def _independent_trials(people: np.ndarray) -> int:
    """Returns the most scores that could have nobody in common."""
    pairs = np.asarray(people, str)
    people_per_score = 1 if (pairs[:, 0] == pairs[:, 1]).all() else 2
    disjoint = len(np.unique(pairs)) // people_per_score
    return max(min(len(pairs), disjoint), 1)
