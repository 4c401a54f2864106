"""When an accomplice counts as recovered."""

import numpy as np

from jaxmorph.metrics.rates import Threshold
from jaxmorph.metrics.restoration import is_restored, margins, rank_of

DISTANCE = Threshold(0.5, is_similarity=False)


def test_a_failure_or_a_tie_restores_nobody():
    to_accomplice = np.array([0.4, 0.4, np.nan, 0.5])
    to_live = np.array([0.5, np.nan, 0.9, 0.9])
    assert is_restored(to_accomplice, to_live, DISTANCE).tolist() == [True, False, False, False]


def test_a_margin_is_positive_on_the_matching_side():
    assert margins(np.array([0.25, 0.75]), DISTANCE).tolist() == [0.25, -0.25]


def test_a_tie_counts_against_a_rank_and_a_failure_has_none():
    likeness = np.array([0.9, 0.5, 0.5, np.nan])
    assert rank_of(likeness, sought=1) == 3
    assert rank_of(likeness, sought=1, left_out=0) == 2
    assert rank_of(likeness, sought=3) == np.inf
