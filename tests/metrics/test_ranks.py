import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from jaxmorph.metrics.restoration import rank_of


@given(st.lists(st.integers(0, 5), min_size=2, max_size=12))
def test_a_rank_is_the_last_place_among_equals_once_the_criminal_is_left_out(scores):
    ascending = sorted(scores[1:])
    last_place = len(ascending) - ascending.index(scores[1])
    assert rank_of(np.array(scores, float), 1, left_out=0) == last_place


def test_a_failed_comparison_has_no_rank():
    assert rank_of(np.array([np.nan, 0.5, 0.2]), 0) == np.inf
