"""How well a demorpher recovers the accomplice (Ismayilov et al. 2025, Eq. 17 to 20).

`to_accomplice` and `to_live` are `[N]` scores of the demorpher's outputs: against the accomplice's
photo, and against the live capture of the criminal.
"""

import numpy as np

from jaxmorph.metrics.rates import Threshold, oriented


def is_restored(to_accomplice: np.ndarray, to_live: np.ndarray, threshold: Threshold) -> np.ndarray:
    """Says which outputs match the accomplice and not the live capture.

    A comparison that failed shows neither.
    """
    differs_from_live = ~threshold.matches(to_live) & ~np.isnan(to_live)
    return threshold.matches(to_accomplice) & differs_from_live


def margins(scores: np.ndarray, threshold: Threshold) -> np.ndarray:
    """Returns how far each score lies on the threshold's matching side.

    Their mean is DCI for scores against the live capture, DAI against the accomplice, and DLI for
    a demorphed bona fide document against that document.
    """
    return oriented(scores - threshold.value, threshold.is_similarity)


def accuracy_curve(
    to_accomplice: np.ndarray, to_live: np.ndarray, values: np.ndarray, is_similarity: bool
) -> list[float]:
    """Returns the restoration accuracy with the threshold at each of `values`."""
    thresholds = (Threshold(value, is_similarity) for value in values)
    return [float(is_restored(to_accomplice, to_live, each).mean()) for each in thresholds]


def rank_of(likeness: np.ndarray, sought: int, left_out: int | None = None) -> float:
    """Returns the rank, from 1, of entry `sought` among a gallery's `[G]` similarities.

    A tie counts against it, and its rank is infinite if its comparison failed. The entry
    `left_out`, such as the criminal's, does not compete.
    """
    if np.isnan(likeness[sought]):
        return np.inf

    is_at_least_as_alike = likeness >= likeness[sought]
    if left_out is not None:
        is_at_least_as_alike[left_out] = False
    return float(is_at_least_as_alike.sum())
