"""The differential detector's weights and thresholds, from `scripts/verdicts.py fit`."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from jaxmorph.methods.detect.evidence import EvidenceFeatures

# Two bona fide photos whose detail agrees very well score far below the genuine threshold, which
# leaves room under it for morphs that are mostly the live person. So between these two agreements
# the threshold falls to the strict one. Few of LFW's pairs reach the first.
STRICTER_FROM_AGREEMENT = 0.8
STRICTEST_AT_AGREEMENT = 0.9


class Rule(NamedTuple):
    """A logistic regression, and thresholds that keep its errors low on each of three data sets."""

    weights: EvidenceFeatures
    bias: float
    genuine_threshold: float  # genuine up to this score
    strict_genuine_threshold: float  # takes its place where the photos' detail agrees very well
    morph_threshold: float  # a morph above this score, and undecided between genuine and morph
    stranger_threshold: float  # on the matcher's own score; less alike is a different person

    def score(self, features: EvidenceFeatures) -> float:
        """`sigmoid(weights . features + bias)`, which is higher for a likelier morph."""
        log_odds = np.dot(self.weights, features) + self.bias
        return float(1 / (1 + np.exp(-log_odds)))

    def genuine_threshold_at(self, agreement: float) -> float:
        """The highest genuine score for photos that agree this well. It is linear in log odds."""
        if agreement <= STRICTER_FROM_AGREEMENT:
            return self.genuine_threshold
        agreements = (STRICTER_FROM_AGREEMENT, STRICTEST_AT_AGREEMENT)
        log_odds = logit([self.genuine_threshold, self.strict_genuine_threshold])
        return float(expit(np.interp(agreement, agreements, log_odds)))


# By the matcher's kind, the better matcher first.
RULES = {
    "sface": Rule(
        weights=EvidenceFeatures(
            document_to_live=16.271,
            recovered_to_live=5.501,
            recovered_to_document=-2.455,
            reversed_to_live=-7.879,
            reversed_to_document=5.873,
            document_asymmetry=-32.096,
            live_asymmetry=-3.652,
            document_strength=-10.228,
            live_strength=6.894,
            agreement=5.516,
        ),
        bias=-6.151,
        genuine_threshold=0.155,
        strict_genuine_threshold=0.0045,
        morph_threshold=0.811,
        stranger_threshold=0.335,
    ),
    "dlib": Rule(
        weights=EvidenceFeatures(
            document_to_live=23.935,
            recovered_to_live=8.951,
            recovered_to_document=-3.57,
            reversed_to_live=-7.858,
            reversed_to_document=4.312,
            document_asymmetry=-25.141,
            live_asymmetry=-3.554,
            document_strength=1.868,
            live_strength=-14.594,
            agreement=5.959,
        ),
        bias=-7.108,
        genuine_threshold=0.123,
        strict_genuine_threshold=0.0301,
        morph_threshold=0.908,
        stranger_threshold=0.595,
    ),
}
