"""The differential detector's weights and thresholds, from `scripts/verdicts.py fit`."""

from typing import NamedTuple

import numpy as np

from jaxmorph.methods.detect.evidence import EvidenceFeatures


class Rule(NamedTuple):
    """A logistic regression, and thresholds that keep its errors low on each of three data sets."""

    weights: EvidenceFeatures
    bias: float
    genuine_threshold: float  # genuine up to this score
    morph_threshold: float  # a morph above this one, and undecided between the two
    stranger_threshold: float  # on the matcher's own score; less alike is a different person

    def score(self, features: EvidenceFeatures) -> float:
        """`sigmoid(weights . features + bias)`, which is higher for a likelier morph."""
        log_odds = np.dot(self.weights, features) + self.bias
        return float(1 / (1 + np.exp(-log_odds)))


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
        morph_threshold=0.908,
        stranger_threshold=0.595,
    ),
}
