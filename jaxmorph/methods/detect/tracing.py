"""Searches enrolled photos for a document's contributors. Two strong matches are evidence of a morph (NISTIR 8430)."""

import dataclasses
import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from jaxmorph.errors import InputError
from jaxmorph.faces.finding.landmarks import Face, find_face
from jaxmorph.io.photos import read_photo
from jaxmorph.methods.detect import verdicts
from jaxmorph.methods.detect.differential import Detector
from jaxmorph.methods.matchers import Matcher

CHECKED = 5  # of the best people, for a second contributor


class Scale(NamedTuple):
    """A matcher's scores as likenesses, so that a distance counts negatively."""

    one_in_100_000: float  # of LFW's strangers are more alike
    per_decade: float  # and ten times fewer are more alike by this much again
    gap: float  # a contributor is this much more like a morph than like its other contributor
    same_photo: float
    live_step: float  # how far the search moves on from the document, away from the live person

    def beyond_chance(self, entries: int) -> float:
        """What the most alike of so many strangers reaches in one search of fifty."""
        return self.one_in_100_000 + self.per_decade * math.log10(50 * max(entries, 200) / 100_000)


SCALES = {
    "sface": Scale(0.477, 0.055, 0.12, 0.97, 0.3),
    "dlib": Scale(-0.46, 0.04, 0.08, -0.12, 0.0),
}


@dataclasses.dataclass
class Enrolled:
    """A gallery: one entry for each photo."""

    subjects: Sequence[str]
    paths: Sequence[str]
    embeddings: np.ndarray = dataclasses.field(repr=False)
    matcher: Matcher
    failures: dict[str, str] = dataclasses.field(default_factory=dict)  # the cause, by photo

    def likeness(self, embedding: np.ndarray) -> np.ndarray:
        return self.matcher.likeness(embedding, self.embeddings)

    def best_entries(self, likeness: np.ndarray, left_out: str | None = None) -> Iterator[int]:
        """Each person's most alike photo, best first."""
        seen = {left_out}
        for entry in np.argsort(-likeness, kind="stable"):
            if self.subjects[entry] not in seen:
                seen.add(self.subjects[entry])
                yield int(entry)


@dataclasses.dataclass(frozen=True)
class Candidate:
    subject: str
    path: str
    score: float
    match: bool  # whether the matcher accepts the document as theirs


@dataclasses.dataclass(frozen=True)
class Trace:
    verdict: str
    is_morph: bool | None
    reason: str
    candidates: list[Candidate]
    presenter: (
        Candidate | None
    )  # the enrolled person in the live capture, with their score against it
    metric: str
    matcher: str
    matcher_sha256: str
    searched: int  # photos
    failed: dict[str, str]  # those that could not be enrolled, with the cause


class Tracer:
    def __init__(self, gallery: Enrolled, detector: Detector) -> None:
        self.gallery, self.detector, self.matcher = gallery, detector, gallery.matcher
        self.scale = SCALES[self.matcher.name]
        self.strong = self.scale.beyond_chance(len(gallery.paths))
        self.matching = self.matcher.sign * (
            self.matcher.threshold or detector.rule.stranger_threshold
        )

    def __call__(self, document: Face, live: Face | None, top: int) -> Trace:
        gallery, matcher = self.gallery, self.matcher
        query = embedding = matcher.comparable(matcher.embed(document))
        to_document = gallery.likeness(embedding)
        best = list(itertools.islice(gallery.best_entries(to_document), CHECKED))
        second = self._two_contributors(best, to_document)
        presenter = None
        if live is None:
            verdict, reason = (
                (verdicts.MORPH, second)
                if second
                else self._by_enrolled_photo(document, best[0], to_document)
            )
        else:
            verdict, reason = (
                self.detector(document, live).verdict,
                "by the detector, against the live capture",
            )
            live_embedding = matcher.comparable(matcher.embed(live))
            to_live = gallery.likeness(live_embedding)
            live_to_document = float(matcher.likeness(embedding, live_embedding))
            presenter = self._presenter(to_live, to_document, live_to_document)
            second = second or self._other_contributor(best, to_document, to_live, live_to_document)
            if second and verdict != verdicts.DIFFERENT_PERSON:
                verdict, reason = verdicts.MORPH, second
            if verdict in (verdicts.MORPH, verdicts.UNDECIDED):
                query = embedding + self.scale.live_step * (embedding - live_embedding)

        # Where somebody else may be in the document, it is they who are sought.
        left_out = presenter.subject if presenter and verdict != verdicts.GENUINE else None
        to_query = to_document if query is embedding else gallery.likeness(query)
        entries = itertools.islice(gallery.best_entries(to_query, left_out), top)
        return Trace(
            verdict,
            verdicts.is_morph(verdict),
            reason,
            [self._candidate(entry, to_query, to_document) for entry in entries],
            presenter,
            matcher.metric,
            matcher.name,
            matcher.sha256,
            len(gallery.paths),
            gallery.failures,
        )

    def _candidate(self, entry: int, likeness: np.ndarray, to_document: np.ndarray) -> Candidate:
        score, match = (
            self.matcher.sign * float(likeness[entry]),
            bool(to_document[entry] > self.matching),
        )
        return Candidate(self.gallery.subjects[entry], self.gallery.paths[entry], score, match)

    def _presenter(
        self, to_live: np.ndarray, to_document: np.ndarray, live_to_document: float
    ) -> Candidate | None:
        """A look-alike accomplice can match the live capture too, but less well than their morph does."""
        # An enrolled copy of the document is under the applicant's name, who need not be the one at the gate.
        to_live = np.where(to_document < self.scale.same_photo, to_live, -np.inf)
        entry = int(to_live.argmax())
        as_like_as_the_document = to_live[entry] > live_to_document - self.scale.gap
        if to_live[entry] > self.matching and as_like_as_the_document:
            return self._candidate(entry, to_live, to_document)
        return None

    def _two_contributors(self, best: list[int], to_document: np.ndarray) -> str:
        """Twins, or one person under two names, are as like each other as they are like the document."""
        strong = [entry for entry in best if to_document[entry] > self.strong]
        for first, second in itertools.combinations(strong, 2):
            between = self.matcher.likeness(*self.gallery.embeddings[[first, second]])
            if between < min(to_document[second] - self.scale.gap, self.strong):
                names = " and ".join(self.gallery.subjects[entry] for entry in (first, second))
                return f"it strongly matches both {names}, who are not alike"
        return ""

    def _other_contributor(
        self, best: list[int], to_document: np.ndarray, to_live: np.ndarray, live_to_document: float
    ) -> str:
        """The live capture stands in for the first match, so the one at the gate need not be enrolled."""
        for entry in best if live_to_document > self.matching else ():
            weaker = min(to_document[entry], live_to_document)
            if to_document[entry] > self.strong and to_live[entry] < min(
                weaker - self.scale.gap, self.matching
            ):
                return f"it matches both the live capture and {self.gallery.subjects[entry]}, who are not alike"
        return ""

    def _by_enrolled_photo(
        self, document: Face, entry: int, to_document: np.ndarray
    ) -> tuple[str, str]:
        """One match clears nobody, since a second contributor need not be enrolled. Its photo serves as a capture."""
        if to_document[entry] <= self.strong:
            return verdicts.UNDECIDED, "it strongly matches nobody who is enrolled"
        subject, path = self.gallery.subjects[entry], self.gallery.paths[entry]
        try:
            verdict = self.detector(document, find_face(read_photo(path), path)).verdict
        except InputError as error:
            return verdicts.UNDECIDED, str(error)
        if verdict == verdicts.DIFFERENT_PERSON:
            verdict = verdicts.UNDECIDED
        return verdict, f"by the detector, against the enrolled photo of {subject}"
