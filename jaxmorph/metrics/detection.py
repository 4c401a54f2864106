"""ISO/IEC 30107-3's error rates, from scores where high means morph. A failure, NaN, counts as flagged."""

from collections.abc import Sequence

import numpy as np

from jaxmorph.metrics.rates import ErrorCurve, can_show

OPERATING_POINTS = (0.01, 0.05, 0.1)


def detection_curve(
    morphs: np.ndarray, genuine: np.ndarray, weights: tuple[np.ndarray, ...] | None = None
) -> ErrorCurve:
    return ErrorCurve.of(-morphs, -genuine, weights)


def is_flagged(scores: np.ndarray, threshold: float) -> np.ndarray:
    return ~(scores <= threshold)


def operating_points(
    curve: ErrorCurve, morphs: int, genuine: int, rates: Sequence[float] = OPERATING_POINTS
) -> dict:
    """By the fixed rate. None where there are too few scores to show that rate."""
    return {
        "bpcer_at_apcer": {
            f"{rate:g}": curve.reject_at(rate) if can_show(rate, morphs) else None for rate in rates
        },
        "apcer_at_bpcer": {
            f"{rate:g}": curve.accept_at(rate) if can_show(rate, genuine) else None
            for rate in rates
        },
    }
