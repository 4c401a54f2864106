"""How well a demorpher recovers the accomplice (Ismayilov et al. 2025, Eq. 17 to 20)."""

import numpy as np

from jaxmorph.metrics.rates import Threshold, oriented


def is_restored(to_accomplice: np.ndarray, to_live: np.ndarray, threshold: Threshold) -> np.ndarray:
    """The output matches the accomplice and not the live capture. A failed comparison shows neither."""
    return threshold.matches(to_accomplice) & ~threshold.matches(to_live) & ~np.isnan(to_live)


def margins(scores: np.ndarray, threshold: Threshold) -> np.ndarray:
    """How far each score lies on the matching side. Their mean is DCI against the live capture, DAI against the
    accomplice, and DLI for a genuine document against itself."""
    return oriented(scores - threshold.value, threshold.is_similarity)


def accuracy_curve(
    to_accomplice: np.ndarray, to_live: np.ndarray, values: np.ndarray, is_similarity: bool
) -> list[float]:
    return [
        float(is_restored(to_accomplice, to_live, Threshold(value, is_similarity)).mean())
        for value in values
    ]


def rank_of(likeness: np.ndarray, sought: int, left_out: int | None = None) -> float:
    """The place of entry `sought` in a search, from 1. A tie counts against it, and a failed comparison has none."""
    if np.isnan(likeness[sought]):
        return np.inf
    ahead = likeness >= likeness[sought]
    if left_out is not None:
        ahead[left_out] = False
    return float(ahead.sum())
