"""Thresholds from the user's own people."""

import dataclasses
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from jaxmorph.data.index.dataset import Dataset
from jaxmorph.errors import InputError
from jaxmorph.evaluation.scoring.matchers import MatcherSet, NamedMatcher
from jaxmorph.metrics.intervals import rate_of
from jaxmorph.metrics.rates import Threshold
from jaxmorph.scores.directions import check_direction
from jaxmorph.scores.threshold_files import threshold_for

FEWEST_NON_MATED, ERRORS_TO_SEE = 200_000, 30  # past these, pairs of strangers are sampled
FEWEST_ERRORS = 3  # a rate is set only on so many pairs of people that it lets this many through: the rule of three
CALIBRATED, STORED, ESTIMATED = "calibrated", "stored with the matcher", "from too few people"


def bona_fide_scores(cohort: Dataset, panel: MatcherSet, rate: float, seed: int) -> pd.DataFrame:
    """Each document against its owner's other photos, and against other people's. `mated` tells which."""
    people = list(cohort.photos)
    documents = np.array(list(map(cohort.document, people)), object)
    photos = [
        (index, path)
        for index, person in enumerate(people)
        for path in cohort.probes(person, documents[index]) or [documents[index]]
    ]
    owners, probes = (
        np.array([index for index, _ in photos], int),
        np.array([path for _, path in photos], object),
    )
    total = len(people) * len(probes) * cohort.names_people
    most = max(FEWEST_NON_MATED, math.ceil(ERRORS_TO_SEE / rate))
    drawn = (
        np.arange(total)
        if total <= most
        else np.sort(np.random.default_rng(seed).choice(total, most, replace=False))
    )
    first, second = np.divmod(drawn, max(len(probes), 1))
    own, strangers = np.flatnonzero(probes != documents[owners]), first != owners[second]
    first, second = (
        np.concatenate([owners[own], first[strangers]]),
        np.concatenate([own, second[strangers]]),
    )
    names = np.array(people, object)
    table = pd.DataFrame(
        {
            "a": documents[first],
            "b": probes[second],
            "person": names[first],
            "other": names[owners[second]],
        }
    )
    table["mated"] = table["person"] == table["other"]
    return pd.concat(
        [
            panel.compare(kind, table[table["mated"] == mated])
            for kind, mated in (("mated", True), ("non-mated", False))
        ]
    )


def unseen_by(judge: NamedMatcher, scores: pd.DataFrame) -> pd.DataFrame:
    """A matcher tells its own training people apart too well to be calibrated on them."""
    known = judge.about.get("trained_with", {}).get("people", ())
    return scores[~(scores["person"].isin(known) | scores["other"].isin(known))]


def thresholds_at(
    judge: NamedMatcher, scores: pd.DataFrame, rates: Sequence[float]
) -> list[tuple[Threshold, dict[str, Any]]]:
    """A threshold for each rate that these people can show, and one for all that they cannot. Each has its row."""
    unseen = unseen_by(judge, scores)
    strangers = unseen[~unseen["mated"]].dropna(subset=judge.column)
    non_mated, pairs = strangers[judge.column].to_numpy(), _count_pairs(strangers)
    if judge.listed is not None:
        mated = unseen.loc[unseen["mated"], judge.column].to_numpy()
        remedy = f"name the column {'distance' if judge.is_similarity else 'similarity'}"
        check_direction(mated, non_mated, judge.is_similarity, judge.listed.path, remedy)
    too_rare = [rate for rate in rates if pairs * rate < FEWEST_ERRORS - 1e-9]
    found = []
    for rate in dict.fromkeys(rates):
        if rate not in too_rare:
            threshold, more = (
                Threshold.at_rate(non_mated, rate, judge.is_similarity),
                dict[str, Any](source=CALIBRATED),
            )
        elif rate == too_rare[0]:
            threshold, source = _without_enough_people(judge, non_mated, min(too_rare))
            more = {
                "source": source,
                "too_few_scores": True,
                "too_few_for": min(too_rare),
                "pairs_of_people": pairs,
            }
        else:
            continue
        found.append((threshold, threshold_row(judge, threshold, scores) | more))
    return found


def people_needed(rate: float) -> int:
    return math.ceil(0.5 + math.sqrt(0.25 + 2 * FEWEST_ERRORS / rate) - 1e-9)


def _count_pairs(strangers: pd.DataFrame) -> int:
    """More photos of the same two people say little more about how often strangers match."""
    codes = pd.factorize(strangers[["person", "other"]].to_numpy().ravel())[0].reshape(-1, 2)
    return len(np.unique(np.sort(codes, 1), axis=0))


def _without_enough_people(
    judge: NamedMatcher, non_mated: np.ndarray, rate: float
) -> tuple[Threshold, str]:
    if stored := judge.about.get("threshold"):
        return Threshold(stored["value"], judge.is_similarity), STORED
    if not len(non_mated):
        raise InputError(
            f"{judge.name}: there is no score between two named people that it was not trained on, "
            "to set a threshold from; give --thresholds FILE"
        )
    return Threshold(
        Threshold.at_rate(non_mated, rate, judge.is_similarity).value, judge.is_similarity
    ), ESTIMATED


def threshold_row(
    judge: NamedMatcher, threshold: Threshold, scores: pd.DataFrame
) -> dict[str, Any]:
    """The threshold, with the two error rates that it has on these people."""
    unseen = unseen_by(judge, scores)
    unseen = unseen.dropna(subset=judge.column)
    mated, non_mated = (
        unseen[unseen["mated"]],
        unseen.loc[~unseen["mated"], judge.column].to_numpy(),
    )
    if len(non_mated):
        threshold = dataclasses.replace(
            threshold,
            achieved_rate=float(threshold.matches(non_mated).mean()),
            comparisons=len(non_mated),
        )
    fnmr = rate_of(
        ~threshold.matches(mated[judge.column].to_numpy()), mated[["person", "other"]].to_numpy(str)
    )
    return {"name": judge.name} | threshold.describe() | {"fnmr": fnmr}


def given_for(judge: NamedMatcher, path: Path) -> Threshold | None:
    """A function has no weights to check, and a file of scores changes with the comparisons that it lists."""
    sha256 = judge.sha256 if judge.embedder and judge.embedder.sha256 else ""
    return threshold_for(path, judge.name, judge.about.get("kind", ""), sha256, judge.is_similarity)
