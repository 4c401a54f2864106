"""Searches a gallery of enrolled photos for a document's contributors.

A bona fide photo strongly matches one person, and a morph two (Ngan et al. 2022, NISTIR 8430).
All comparisons here are likenesses: the matcher's scores, negated if they are distances.
"""

import dataclasses
import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jaxmorph.errors import InputError
from jaxmorph.faces.finding.landmarks import Face, find_face
from jaxmorph.io.photos import read_photo
from jaxmorph.methods.detect import verdicts
from jaxmorph.methods.detect.differential import Detector
from jaxmorph.methods.matchers import Matcher

PEOPLE_CHECKED = 5  # a second contributor is sought among so many of the best people
SEARCHES_PER_FALSE_ALARM = 50  # a stranger is a strong match in one search of so many
SMALLEST_GALLERY = 200  # a smaller one is held to this size's standard


class Scale(NamedTuple):
    """What likenesses mean under one matcher."""

    one_in_100_000: float  # this share of LFW's strangers are more alike than this
    per_decade: float  # and ten times fewer are more alike by this much again
    gap: float  # a contributor is this much more like a morph than like its other contributor
    same_photo: float
    live_step: float  # how far the search moves on from the document, away from the live person
    clearing_score: float  # the highest morph score that is genuine without a live capture

    def strong_match(self, entries: int) -> float:
        """The likeness that the best of so many strangers seldom reaches."""
        comparisons = SEARCHES_PER_FALSE_ALARM * max(entries, SMALLEST_GALLERY)
        return self.one_in_100_000 + self.per_decade * math.log10(comparisons / 100_000)


SCALES = {
    "sface": Scale(
        one_in_100_000=0.477,
        per_decade=0.055,
        gap=0.12,
        same_photo=0.97,
        live_step=0.3,
        clearing_score=0.02,
    ),
    "dlib": Scale(
        one_in_100_000=-0.46,
        per_decade=0.04,
        gap=0.08,
        same_photo=-0.12,
        live_step=0.0,
        clearing_score=0.05,
    ),
}


@dataclasses.dataclass
class Enrolled:
    """A gallery in memory, with one entry for each photo.

    Attributes:
        subjects: Each entry's person.
        paths: Each entry's photo.
        embeddings: `[entries, D]`.
        matcher: The matcher that made them.
        failures: For each photo that could not be enrolled, the cause.
    """

    subjects: Sequence[str]
    paths: Sequence[str]
    embeddings: np.ndarray = dataclasses.field(repr=False)
    matcher: Matcher
    failures: dict[str, str] = dataclasses.field(default_factory=dict)

    def likeness(self, probe: np.ndarray) -> np.ndarray:
        """The `[entries]` likenesses of a `[D]` embedding."""
        return self.matcher.likeness(probe, self.embeddings)

    def best_entries(
        self, likeness: np.ndarray, people: int, left_out: str | None = None
    ) -> list[int]:
        """The most alike entry of each of the most alike people, best first."""
        best: dict[str, int] = {}
        for entry in np.argsort(-likeness, kind="stable"):
            if len(best) == people:
                break
            if self.subjects[entry] != left_out:
                best.setdefault(self.subjects[entry], int(entry))
        return list(best.values())


@dataclasses.dataclass(frozen=True)
class Candidate:
    """An enrolled person whom a search found. A candidate is a lead, and no proof of identity.

    Attributes:
        subject: Their name in the gallery.
        path: Their most alike photo.
        score: That photo's score in the search.
        match: Whether the matcher accepts the document as theirs.
    """

    subject: str
    path: str
    score: float
    match: bool


@dataclasses.dataclass(frozen=True)
class Trace:
    """The result of a search.

    Attributes:
        verdict: `genuine`, `morph`, `undecided` or `different_person`.
        is_morph: True for `morph`, False for `genuine`, and None otherwise.
        reason: What the verdict rests on.
        candidates: People who may be in the document, best first.
        presenter: The enrolled person in the live capture, with their score against it.
        metric: A `cosine` is better when higher, and a `distance` when lower.
        matcher: The matcher's name.
        matcher_sha256: The hash of its weights.
        searched: How many photos were searched.
        failed: For each photo that could not be enrolled, the cause.
    """

    verdict: str
    is_morph: bool | None
    reason: str
    candidates: list[Candidate]
    presenter: Candidate | None
    metric: str
    matcher: str
    matcher_sha256: str
    searched: int
    failed: dict[str, str]


class _Search(NamedTuple):
    probe: np.ndarray  # `[D]`
    likeness: np.ndarray  # `[entries]`


class _Finding(NamedTuple):
    verdict: str
    reason: str


class Tracer:
    """Gives a document's verdict and candidates, with or without a live capture."""

    def __init__(self, gallery: Enrolled, detector: Detector) -> None:
        self.gallery = gallery
        self.detector = detector
        self.matcher = gallery.matcher
        self.scale = SCALES[self.matcher.name]

        # An ordinary match passes the gate. A strong one also stands out from this whole gallery.
        threshold = self.matcher.threshold or detector.rule.stranger_threshold
        self.ordinary_match = self.matcher.sign * threshold
        self.strong_match = self.scale.strong_match(len(gallery.paths))

    def __call__(self, document: Face, live: Face | None, top: int) -> Trace:
        by_document = self._search(self._probe_of(document))
        best = self.gallery.best_entries(by_document.likeness, PEOPLE_CHECKED)
        finding = self._two_contributors(by_document, best)
        if live is None:
            if finding is None:
                finding = self._against_enrolled_photo(document, by_document, best[0])
            return self._trace(finding, by_document, by_document, top, presenter=None)

        by_live = self._search(self._probe_of(live))
        if finding is None:
            finding = self._contributor_beside_live(by_document, by_live, best)
        verdict = self.detector(document, live).verdict
        if finding is None or verdict == verdicts.DIFFERENT_PERSON:
            finding = _Finding(verdict, "by the detector, against the live capture")

        ranking = by_document
        if finding.verdict in (verdicts.MORPH, verdicts.UNDECIDED) and self.scale.live_step:
            away_from_live = by_document.probe - by_live.probe
            ranking = self._search(by_document.probe + self.scale.live_step * away_from_live)
        presenter = self._presenter(by_document, by_live)
        return self._trace(finding, ranking, by_document, top, presenter)

    def _probe_of(self, face: Face) -> np.ndarray:
        return self.matcher.comparable(self.matcher.embed(face))

    def _search(self, probe: np.ndarray) -> _Search:
        return _Search(probe, self.gallery.likeness(probe))

    def _two_contributors(self, by_document: _Search, best: list[int]) -> _Finding | None:
        """A morph, if the document strongly matches two enrolled people who are not alike.

        Twins, or one person under two names, are as like each other as they are like the document.
        """
        strong = [entry for entry in best if by_document.likeness[entry] > self.strong_match]
        embeddings = self.gallery.embeddings
        subjects = self.gallery.subjects
        for first, second in itertools.combinations(strong, 2):
            between = self.matcher.likeness(embeddings[first], embeddings[second])
            if between < min(by_document.likeness[second] - self.scale.gap, self.strong_match):
                names = f"{subjects[first]} and {subjects[second]}"
                reason = f"it strongly matches both {names}, who are not alike"
                return _Finding(verdicts.MORPH, reason)
        return None

    def _contributor_beside_live(
        self, by_document: _Search, by_live: _Search, best: list[int]
    ) -> _Finding | None:
        """The same test with the live capture as one of the two, who then need not be enrolled."""
        live_to_document = self.matcher.likeness(by_document.probe, by_live.probe)
        if live_to_document <= self.ordinary_match:
            return None
        for entry in best:
            to_document = by_document.likeness[entry]
            weaker_match = min(to_document, live_to_document)
            unlike = min(weaker_match - self.scale.gap, self.ordinary_match)
            if to_document > self.strong_match and by_live.likeness[entry] < unlike:
                subject = self.gallery.subjects[entry]
                reason = f"it matches both the live capture and {subject}, who are not alike"
                return _Finding(verdicts.MORPH, reason)
        return None

    def _against_enrolled_photo(self, document: Face, by_document: _Search, entry: int) -> _Finding:
        """The detector's verdict, with the best entry's photo in place of a live capture.

        One match alone clears nobody, since a second contributor need not be enrolled.
        """
        if by_document.likeness[entry] <= self.strong_match:
            return _Finding(verdicts.UNDECIDED, "it strongly matches nobody who is enrolled")

        path = self.gallery.paths[entry]
        try:
            result = self.detector(document, find_face(read_photo(path), path))
        except InputError as error:  # the enrolled photo is the document itself, or is gone
            return _Finding(verdicts.UNDECIDED, str(error))

        # This photo was picked as the most alike, which flatters a morph, so clearing takes more.
        is_doubtful = (
            result.verdict == verdicts.GENUINE
            and self.detector.user_threshold is None
            and result.morph_score > self.scale.clearing_score
        )
        verdict = result.verdict
        if is_doubtful or verdict == verdicts.DIFFERENT_PERSON:
            verdict = verdicts.UNDECIDED
        subject = self.gallery.subjects[entry]
        return _Finding(verdict, f"by the detector, against the enrolled photo of {subject}")

    def _presenter(self, by_document: _Search, by_live: _Search) -> Candidate | None:
        """The enrolled person in the live capture, if there is one."""
        # An enrolled copy of the document bears the applicant's name, who need not be at the gate.
        is_copy = by_document.likeness >= self.scale.same_photo
        to_live = np.where(is_copy, -np.inf, by_live.likeness)
        entry = int(to_live.argmax())

        # A look-alike accomplice can match the live capture too, but less well than their morph.
        live_to_document = self.matcher.likeness(by_document.probe, by_live.probe)
        if to_live[entry] > max(self.ordinary_match, live_to_document - self.scale.gap):
            return self._candidate(entry, by_live, by_document)
        return None

    def _candidate(self, entry: int, search: _Search, by_document: _Search) -> Candidate:
        return Candidate(
            subject=self.gallery.subjects[entry],
            path=self.gallery.paths[entry],
            score=self.matcher.sign * float(search.likeness[entry]),
            match=bool(by_document.likeness[entry] > self.ordinary_match),
        )

    def _trace(
        self,
        finding: _Finding,
        ranking: _Search,
        by_document: _Search,
        top: int,
        presenter: Candidate | None,
    ) -> Trace:
        # Where somebody else may be in the document, it is they who are sought.
        left_out = None
        if presenter is not None and finding.verdict != verdicts.GENUINE:
            left_out = presenter.subject
        entries = self.gallery.best_entries(ranking.likeness, top, left_out)
        return Trace(
            verdict=finding.verdict,
            is_morph=verdicts.is_morph(finding.verdict),
            reason=finding.reason,
            candidates=[self._candidate(entry, ranking, by_document) for entry in entries],
            presenter=presenter,
            metric=self.matcher.metric,
            matcher=self.matcher.name,
            matcher_sha256=self.matcher.sha256,
            searched=len(self.gallery.paths),
            failed=self.gallery.failures,
        )
