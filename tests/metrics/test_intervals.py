"""Intervals are as wide as the number of people, and not of scores, makes them."""

import numpy as np
import pytest

from jaxmorph.metrics.intervals import mean_of, rate_of

PERSON = np.arange(10).repeat(100)  # of each of 1,000 scores
PEOPLE = np.column_stack([PERSON, PERSON])


def test_intervals_resample_people():
    estimate = mean_of(PERSON < 5, PEOPLE)
    assert estimate["value"] == 0.5
    assert estimate["low"] <= 0.25
    assert estimate["high"] >= 0.75


def test_a_rate_of_0_or_1_gets_the_binomial_bound_for_ten_trials():
    assert rate_of(np.ones(1000), PEOPLE)["low"] == pytest.approx(0.6915, abs=1e-4)
    assert rate_of(np.zeros(1000), PEOPLE)["high"] == pytest.approx(0.3085, abs=1e-4)


def test_two_pairs_with_one_success_each_are_no_certainty():
    people = np.array([["a", "b"], ["a", "b"], ["c", "d"], ["c", "d"]])
    rate = rate_of(np.array([1, 0, 1, 0]), people)
    # For 1 success in 2 trials, the lower bound solves 1 - (1 - p)^2 = 0.025.
    assert rate["low"] == pytest.approx(1 - 0.975**0.5)
    assert rate["high"] == pytest.approx(0.975**0.5)
