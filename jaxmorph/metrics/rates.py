"""Thresholds, and the two error rates of a verifier or a detector. A NaN score is a failure, and never a match."""

import dataclasses
import math
from typing import Self

import numpy as np


@dataclasses.dataclass(frozen=True)
class Threshold:
    value: float
    is_similarity: bool  # if so, scores match above it; distances match below
    target_rate: float | None = None  # of false matches, where it was calibrated
    achieved_rate: float | None = None
    comparisons: int = 0

    @classmethod
    def at_rate(cls, non_mated: np.ndarray, rate: float, is_similarity: bool) -> Self:
        """The loosest threshold that lets at most `rate` of the scores match. It is one of them, not a quantile."""
        scores = oriented(non_mated[~np.isnan(non_mated)], is_similarity)
        place = max(len(scores) - 1 - allowed(rate, len(scores)), 0)
        value = np.partition(scores, place)[place]
        return cls(
            float(oriented(value, is_similarity)),
            is_similarity,
            rate,
            float(np.mean(scores > value)),
            len(scores),
        )

    def matches(self, scores: np.ndarray) -> np.ndarray:
        """A score equal to the threshold is no match."""
        return scores > self.value if self.is_similarity else scores < self.value

    def describe(self) -> dict[str, object]:
        too_few = self.target_rate is not None and not can_show(self.target_rate, self.comparisons)
        rule = f"score {'>' if self.is_similarity else '<'} threshold; a tie is no match"
        return dataclasses.asdict(self) | {"rule": rule, "too_few_scores": too_few}


def oriented(scores: np.ndarray, is_similarity: bool) -> np.ndarray:
    return np.asarray(scores, float) if is_similarity else -np.asarray(scores, float)


def allowed(rate: float, count: int) -> int:
    return math.floor(rate * count + 1e-9)


def can_show(rate: float, count: int) -> bool:
    return allowed(rate, count) >= 1


@dataclasses.dataclass
class ErrorCurve:
    """Both error rates at every threshold, from the loosest to the strictest. High scores are accepted.

    For a verifier they are FMR and FNMR. For a detector, with morphs as the negatives, APCER and BPCER.
    """

    false_accept: np.ndarray
    false_reject: np.ndarray

    @classmethod
    def of(
        cls,
        negatives: np.ndarray,
        positives: np.ndarray,
        weights: tuple[np.ndarray, ...] | None = None,
    ) -> Self:
        """`weights` say how often each negative and each positive counts. Failures rank lowest."""
        sides = [np.where(np.isnan(scores), -np.inf, scores) for scores in (negatives, positives)]
        cuts = np.unique(np.concatenate(sides))
        rejected = []
        for index, scores in enumerate(sides):
            if weights is None:
                scores.sort()
                counts = np.searchsorted(scores, cuts, "right")
            else:
                counts = np.bincount(
                    np.searchsorted(cuts, scores), weights[index], len(cuts)
                ).cumsum()
            rejected.append(np.concatenate([[0], counts]) / counts[-1])
        return cls(np.subtract(1, rejected[0], out=rejected[0]), rejected[1])

    def reject_at(self, false_accept: float) -> float:
        """The lowest false reject rate among the thresholds that keep to `false_accept`."""
        return float(self.false_reject[np.argmax(self.false_accept <= false_accept + 1e-12)])

    def accept_at(self, false_reject: float) -> float:
        return float(
            self.false_accept[np.searchsorted(self.false_reject, false_reject + 1e-12, "right") - 1]
        )

    def equal_error_rate(self) -> float:
        """Where the straight line between the two nearest thresholds crosses equality."""
        after = int(np.argmax(self.false_reject >= self.false_accept))
        accept, reject = (
            self.false_accept[after - 1 : after + 1],
            self.false_reject[after - 1 : after + 1],
        )
        return float(np.interp(0, reject - accept, reject))

    def area(self) -> float:
        """AUC: how often a positive outscores a negative, with ties counting half."""
        return float(1 + np.trapezoid(self.false_reject, self.false_accept))
