"""A detector's error rates, as ISO/IEC 30107-3 defines them.

APCER is the share of morphs that pass, and BPCER the share of bona fide documents that are
flagged. In all scores here, high means morph. A failure is NaN, and counts as flagged.
"""

from collections.abc import Sequence

import numpy as np

from jaxmorph.metrics.rates import ErrorCurve, can_show

OPERATING_POINTS = (0.01, 0.05, 0.1)


def detection_curve(
    morphs: np.ndarray, genuine: np.ndarray, weights: tuple[np.ndarray, ...] | None = None
) -> ErrorCurve:
    """Returns the curve whose false accepts are APCER, and whose false rejects are BPCER."""
    return ErrorCurve.of(-morphs, -genuine, weights)


def is_flagged(scores: np.ndarray, threshold: float) -> np.ndarray:
    return np.isnan(scores) | (scores > threshold)


def operating_points(
    curve: ErrorCurve, morphs: int, genuine: int, rates: Sequence[float] = OPERATING_POINTS
) -> dict[str, dict[str, float | None]]:
    """Returns `bpcer_at_apcer` and `apcer_at_bpcer`, each by the rate that is held fixed.

    `morphs` and `genuine` count the scores. A value is None where they are too few for that rate.
    """
    bpcer_at_apcer = {}
    apcer_at_bpcer = {}
    for rate in rates:
        key = f"{rate:g}"
        bpcer_at_apcer[key] = curve.reject_at(rate) if can_show(rate, morphs) else None
        apcer_at_bpcer[key] = curve.accept_at(rate) if can_show(rate, genuine) else None
    return {"bpcer_at_apcer": bpcer_at_apcer, "apcer_at_bpcer": apcer_at_bpcer}
