"""A false match rate is set only on enough people, however many photos they have."""

import numpy as np
import pandas as pd

from jaxmorph.evaluation.scoring import thresholds
from jaxmorph.evaluation.scoring.matchers import NamedMatcher

RATE = 0.001


def threshold_on(people, about):
    """The threshold from three non-mated distances for each pair of so many people."""
    matcher = NamedMatcher("any", is_similarity=False, sha256="", about=about)
    person, other = np.tile(np.triu_indices(people, 1), 3)
    scores = pd.DataFrame({"person": person, "other": other, "mated": False})
    scores[matcher.column] = np.arange(len(scores)) + 1.0

    (reported,) = thresholds.thresholds_at(matcher, scores, [RATE])
    return reported


def test_a_tenth_of_a_percent_takes_78_people():
    assert thresholds.people_needed(RATE) == 78
    threshold, row = threshold_on(78, {"threshold": {"value": 0.5}})
    assert row["source"] == thresholds.CALIBRATED
    assert threshold.target_rate == RATE
    assert threshold.value == 10  # 9 of the 9,009 distances are below it


def test_with_fewer_the_stored_threshold_stays_and_no_rate_is_claimed():
    threshold, row = threshold_on(77, {"threshold": {"value": 0.5}})
    assert row["source"] == thresholds.STORED
    assert threshold.value == 0.5
    assert threshold.target_rate is None


def test_a_matcher_without_a_stored_threshold_says_that_there_were_too_few():
    threshold, row = threshold_on(77, {})
    assert row["source"] == thresholds.ESTIMATED
    assert row["too_few_for"] == RATE
    assert threshold.target_rate is None
