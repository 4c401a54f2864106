"""Differential morph detection: weighs the evidence in a document and a live capture, and gives a verdict."""

import dataclasses

import numpy as np

from jaxmorph.errors import InputError, check_threshold
from jaxmorph.faces.finding.landmarks import Face
from jaxmorph.methods.detect import verdicts
from jaxmorph.methods.detect.differential_rules import RULES, Rule
from jaxmorph.methods.detect.evidence import MOST_AGREEMENT, PROBE_FACTOR, Evidence, gather_evidence
from jaxmorph.methods.detect.verdicts import Verdict
from jaxmorph.methods.matchers import Matcher, MatcherReference, open_matcher

SCORE_VERSION = 2  # thresholds and results stored for another are not used; a new fit of the rules needs a new one
SMALLEST_FACTOR = 0.3  # a smaller share would not pass the gate
# Past these factors noise drowns the face, and the sooner the worse the two photos' detail agrees.
AGREEMENTS, LARGEST_FACTORS = (0.5, MOST_AGREEMENT), (0.5, 0.65)
# The matcher's score against the live capture at which they have left the picture, by other matchers' view too.
TAKEN_OUT = {"sface": 0.21, "dlib": 0.68}


@dataclasses.dataclass(frozen=True)
class Detector:
    matcher: Matcher
    rule: Rule
    threshold: float | None = None  # the user's own, which leaves nothing undecided

    @property
    def thresholds(self) -> tuple[float, float]:
        """Up to which a document is genuine, and above which it is a morph."""
        if self.threshold is None:
            return self.rule.genuine_threshold, self.rule.morph_threshold
        return self.threshold, self.threshold

    @property
    def recipe(self) -> dict[str, object]:
        return {
            "score_version": SCORE_VERSION,
            "matcher_sha256": self.matcher.sha256,
            "threshold": self.threshold,
        }

    def __call__(self, document: Face, live: Face) -> Verdict:
        evidence = gather_evidence(document, live, self.matcher)
        if evidence.is_same_photo:
            raise InputError(
                f"{live.label or 'the live capture'}: is the same photo as {document.label or 'the document'}, "
                "which shows nothing; give another photo of the person"
            )
        return self.judge(evidence)

    def judge(self, evidence: Evidence) -> Verdict:
        score = self.rule.score(evidence.features)
        genuine_threshold, threshold = self.thresholds
        verdict = verdicts.by_score(score, genuine_threshold, threshold)
        if (
            self.matcher.sign * evidence.match_score
            <= self.matcher.sign * self.rule.stranger_threshold
        ):
            verdict = verdicts.DIFFERENT_PERSON
        return Verdict(
            verdict,
            verdicts.is_morph(verdict),
            score,
            threshold,
            genuine_threshold,
            self._factor(evidence),
            evidence.match_score,
            evidence.is_mirrored,
            self.matcher.name,
            self.matcher.sha256,
        )

    def _factor(self, evidence: Evidence) -> float:
        """The least that takes the live person out. The matcher's score changes about evenly with the factor."""
        needed = self.matcher.sign * (evidence.match_score - TAKEN_OUT[self.matcher.name])
        achieved = self.matcher.sign * (evidence.match_score - evidence.recovered_score)
        largest = np.interp(evidence.features.agreement, AGREEMENTS, LARGEST_FACTORS)
        return round(
            float(np.clip(PROBE_FACTOR * needed / max(achieved, 1e-6), SMALLEST_FACTOR, largest)), 3
        )


def open_detector(
    matcher: MatcherReference | Matcher | None = None, threshold: float | None = None
) -> Detector:
    check_threshold(threshold)
    recogniser = matcher if isinstance(matcher, Matcher) else open_matcher(matcher).method
    if recogniser.kind not in RULES:
        raise InputError(
            f"{matcher}: verdicts have been fitted for the matchers {' and '.join(RULES)} only"
        )
    return Detector(recogniser, RULES[recogniser.kind], threshold)
