"""Differential morph detection: a verdict from the evidence in a document and a live capture."""

import dataclasses

import numpy as np

from jaxmorph.errors import InputError, check_threshold
from jaxmorph.faces.finding.landmarks import Face
from jaxmorph.io.files import fingerprint
from jaxmorph.methods.detect import verdicts
from jaxmorph.methods.detect.differential_rules import RULES, Rule
from jaxmorph.methods.detect.evidence import MOST_AGREEMENT, TRIAL_FACTOR, Evidence, gather_evidence
from jaxmorph.methods.detect.verdicts import Verdict
from jaxmorph.methods.matchers import Matcher, MatcherReference, open_matcher

# Thresholds and results that were stored for another version are not used. Raise it whenever the
# score changes.
SCORE_VERSION = 2

# The factor that is proposed to the demorpher.
SMALLEST_FACTOR = 0.3  # a morph with less of the live person would not pass the gate
# Past the largest factor noise drowns the face. That comes sooner where the photos agree poorly.
AGREEMENTS = (0.5, MOST_AGREEMENT)
LARGEST_FACTORS = (0.5, 0.65)
# The score against the live capture at which that person is gone, in other matchers' view too.
SCORE_WHEN_TAKEN_OUT = {"sface": 0.19, "dlib": 0.68}


@dataclasses.dataclass(frozen=True)
class Detector:
    """Gives a `Verdict` on a document and a live capture, by the rule fitted for its matcher."""

    matcher: Matcher
    rule: Rule
    user_threshold: float | None = None  # replaces all of the rule's, so nothing is undecided

    def genuine_threshold(self, evidence: Evidence) -> float:
        """The document of this pair is genuine up to this score."""
        if self.user_threshold is not None:
            return self.user_threshold
        return self.rule.genuine_threshold_at(evidence.uncapped_agreement)

    @property
    def morph_threshold(self) -> float:
        """A document is a morph above this score."""
        return self.rule.morph_threshold if self.user_threshold is None else self.user_threshold

    @property
    def recipe(self) -> dict[str, object]:
        """All that decides a verdict, besides the photos."""
        return {
            "score_version": SCORE_VERSION,
            "rule": fingerprint(self.rule),
            "matcher_sha256": self.matcher.sha256,
            "threshold": self.user_threshold,
        }

    def __call__(self, document: Face, live: Face) -> Verdict:
        evidence = gather_evidence(document, live, self.matcher)
        if evidence.is_same_photo:
            raise InputError(
                f"{live.label or 'the live capture'}: is the same photo as "
                f"{document.label or 'the document'}, which shows nothing; "
                "give another photo of the person"
            )
        return self.judge(evidence)

    def judge(self, evidence: Evidence) -> Verdict:
        score = self.rule.score(evidence.features)
        genuine_threshold = self.genuine_threshold(evidence)
        sign = self.matcher.sign
        if sign * evidence.match_score > sign * self.rule.stranger_threshold:
            verdict = verdicts.by_score(score, genuine_threshold, self.morph_threshold)
        else:
            verdict = verdicts.DIFFERENT_PERSON

        return Verdict(
            verdict=verdict,
            is_morph=verdicts.is_morph(verdict),
            morph_score=score,
            threshold=self.morph_threshold,
            genuine_threshold=genuine_threshold,
            factor=self._factor_needed(evidence),
            match_score=evidence.match_score,
            mirrored=evidence.is_mirrored,
            matcher=self.matcher.name,
            matcher_sha256=self.matcher.sha256,
        )

    def _factor_needed(self, evidence: Evidence) -> float:
        """The least factor that takes the live person out.

        The matcher's score changes about evenly with the factor, so one trial gives the slope.
        """
        sign = self.matcher.sign
        drop_needed = sign * (evidence.match_score - SCORE_WHEN_TAKEN_OUT[self.matcher.kind])
        drop_in_trial = sign * (evidence.match_score - evidence.recovered_score)
        factor = TRIAL_FACTOR * drop_needed / max(drop_in_trial, 1e-6)

        largest = np.interp(evidence.features.agreement, AGREEMENTS, LARGEST_FACTORS)
        return round(float(np.clip(factor, SMALLEST_FACTOR, largest)), 3)


def open_detector(
    matcher: MatcherReference | Matcher | None = None, threshold: float | None = None
) -> Detector:
    """The detector under `matcher`, which is SFace or dlib. None is the default matcher."""
    check_threshold(threshold)
    opened = matcher if isinstance(matcher, Matcher) else open_matcher(matcher).method
    if opened.kind not in RULES:
        raise InputError(
            f"{matcher}: verdicts have been fitted for the matchers {' and '.join(RULES)} only"
        )
    return Detector(opened, RULES[opened.kind], threshold)
