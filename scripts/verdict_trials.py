"""What the fitting and the measuring in `verdicts.py` share: attempts, matchers and a cache."""

import dataclasses
import functools
import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import verdict_sets
from verdict_conditions import AS_TAKEN, under
from verdict_sets import Attempt, People

from jaxmorph.evaluation.scoring.cache import PictureCache, numbers
from jaxmorph.faces.finding.landmarks import Face
from jaxmorph.methods.detect.differential import Detector
from jaxmorph.methods.detect.evidence import Evidence, gather_evidence
from jaxmorph.methods.detect.verdicts import VERDICTS
from jaxmorph.methods.matchers import Matcher, open_matcher

MATCHERS = ("sface", "dlib")
UNEQUAL_PAIRS = 100  # the most of each set


class Trials:
    """The three data sets' people of one split, with their genuine documents and morphs."""

    def __init__(self, people: list[People], cache: PictureCache, folder: Path) -> None:
        self.people = people
        self.cache = cache
        self.matchers = {name: self._with_cache(open_matcher(name).method) for name in MATCHERS}
        self.genuine = {each.name: verdict_sets.genuine_attempts(each) for each in people}
        self.morph_folder = folder / "morphs"
        self.pairs = {each.name: self._look_alikes(each) for each in people}
        self.morphs = {each.name: self._equal_morphs(each) for each in people}

    def _with_cache(self, matcher: Matcher) -> Matcher:
        """Embeddings take most of the time, so each is kept under the hash of its crop."""

        def embed_crop(crop: np.ndarray) -> np.ndarray:
            name = ("crop", matcher.sha256, hashlib.sha256(crop.tobytes()).hexdigest())
            compute = functools.partial(matcher.embed_crop, crop)
            return np.array(self.cache.cached(name, [], compute), np.float32)

        return dataclasses.replace(matcher, embed_crop=embed_crop)

    def _look_alikes(self, people: People) -> list[tuple[str, str]]:
        documents = [people.document(person) for person in people.presenters]
        scores = {}
        for name, matcher in self.matchers.items():
            embeddings = self.embeddings(matcher, documents)
            scores[name] = np.array([matcher.scores(row, embeddings) for row in embeddings])
        return verdict_sets.look_alikes(people, scores["dlib"], scores["sface"])

    def _equal_morphs(self, people: People) -> list[Attempt]:
        pairs = self.pairs[people.name]
        return verdict_sets.morph_attempts(people, pairs, self.cache, self.morph_folder)

    def unequal_morphs(self, people: People) -> list[Attempt]:
        """Landmark morphs that are mostly their criminal.

        Splice morphs keep the accomplice's outline at any share, and are seldom called genuine.
        """
        pairs = verdict_sets.sample(self.pairs[people.name], UNEQUAL_PAIRS)
        return verdict_sets.morph_attempts(
            people, pairs, self.cache, self.morph_folder, ("landmark",), verdict_sets.LARGE_SHARE
        )

    def on_faces(
        self, function: Callable[..., Any], groups: Sequence[Sequence[str]], description: str
    ) -> list[Any]:
        """`function` of the faces in each group of photos, or None where it was refused."""
        return self.cache.measure(description, groups, function, description, keep=False)

    def embeddings(self, matcher: Matcher, paths: Sequence[str]) -> np.ndarray:
        """`[photos, D]`, with NaN for a photo without a face."""
        groups = [[path] for path in paths]
        name = ("embedding", matcher.sha256)
        return numbers(self.cache.measure(name, groups, matcher.embed, "Embedding"))

    def bona_fide_scores(self, people: People, matcher: Matcher) -> tuple[np.ndarray, np.ndarray]:
        """Each document's mated scores, and its non-mated ones against all others' photos."""
        photos = list(people.photos.values())
        owners = np.repeat(np.arange(len(photos)), [len(own) for own in photos])
        embeddings = self.embeddings(matcher, np.concatenate(photos).tolist())

        mated = []
        non_mated = []
        for owner in range(len(photos)):
            document, *captures = np.flatnonzero(owners == owner)
            scores = matcher.scores(embeddings[document], embeddings)
            mated.append(scores[captures])
            non_mated.append(scores[owners != owner])
        return np.concatenate(mated), np.concatenate(non_mated)

    def evidence_table(
        self, people: People, attempts: list[Attempt], matcher: Matcher, condition: str = AS_TAKEN
    ) -> pd.DataFrame:
        """A row for each attempt, but for those that `detect` refuses, which are counted aloud."""

        def gather(document: Face, live: Face) -> Evidence:
            return gather_evidence(*under(condition, document, live), matcher)

        pairs = [(attempt.document, attempt.live) for attempt in attempts]
        rows = []
        for attempt, evidence in zip(
            attempts, self.on_faces(gather, pairs, condition), strict=True
        ):
            if evidence is not None and not evidence.is_same_photo:
                labels = {"condition": condition, "set": people.name, "truth": attempt.truth}
                rows.append(labels | {"kind": attempt.kind, "evidence": evidence})
        if len(rows) < len(attempts):
            refused = len(attempts) - len(rows)
            print(f"{people.name}, {condition}: {refused} of {len(attempts)} attempts are refused")
        return pd.DataFrame(rows)


def with_verdicts(table: pd.DataFrame, detector: Detector) -> pd.DataFrame:
    verdicts = [detector.judge(evidence) for evidence in table["evidence"]]
    return table.assign(
        verdict=[verdict.verdict for verdict in verdicts],
        score=[verdict.morph_score for verdict in verdicts],
    )


def verdict_rates(
    table: pd.DataFrame, by: Sequence[str] = ("condition", "set", "truth")
) -> pd.DataFrame:
    """How often each verdict is given in each group of attempts, in percent."""
    groups = table.groupby(list(by), sort=False)["verdict"]
    shares = groups.value_counts(normalize=True).unstack().reindex(columns=VERDICTS).fillna(0)
    return (100 * shares).assign(attempts=groups.size())


def show(title: str, table: pd.DataFrame, decimals: int = 1) -> None:
    print(f"\n{title}\n{table.round(decimals).to_string()}", flush=True)
