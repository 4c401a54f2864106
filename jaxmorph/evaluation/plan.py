"""What a user asks of an evaluation, and what its parts share while it runs."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from jaxmorph.data.index.dataset import Dataset
from jaxmorph.evaluation.scoring.cache import PictureCache
from jaxmorph.evaluation.scoring.matchers import MatcherSet, NamedMatcher
from jaxmorph.io.claims import Claim
from jaxmorph.io.files import PathLike
from jaxmorph.methods.matchers import MatcherReference
from jaxmorph.methods.table import Opened
from jaxmorph.metrics.rates import ErrorCurve, Threshold

CURVE_POINTS = 300


@dataclasses.dataclass
class Plan:
    """None picks the usual for the data set, and an empty list nothing."""

    methods: Sequence[str] | None = None
    demorphers: Sequence[str] | None = None
    matchers: Sequence[MatcherReference] = ()
    detectors: Sequence[PathLike] = ()
    models: Mapping[str, PathLike] = dataclasses.field(
        default_factory=dict
    )  # by method, `lpips` or `iris_segmenter`
    pairs: PathLike | None = None
    pair_count: int | None = None
    split: str | None = None
    factors: Sequence[float] = (0.5,)  # the criminal's shares
    fmr: Sequence[float] = (0.001,)  # the first is the one that demorphing is judged at
    thresholds: PathLike | None = None
    probe_sources: bool = False
    force: bool = False
    corruptions: bool = False
    inversion: bool = False
    by: Sequence[str] = ()
    eye: str = "left"
    images: bool = True
    seed: int = 0


@dataclasses.dataclass
class Evaluation:
    plan: Plan
    dataset: Dataset
    claim: Claim
    matchers: MatcherSet
    thresholds: dict[str, list[Threshold]] = dataclasses.field(default_factory=dict)  # by judge
    models: dict[str, Opened] = dataclasses.field(
        default_factory=dict
    )  # all that were used, by their job
    tables: dict[str, list[dict[str, Any]]] = dataclasses.field(default_factory=dict)
    curves: list[dict[str, Any]] = dataclasses.field(default_factory=list)

    @property
    def folder(self) -> Path:
        return self.claim.folder

    @property
    def cache(self) -> PictureCache:
        return self.matchers.gallery

    def add(self, table: str, row: dict[str, Any]) -> None:
        self.tables.setdefault(table, []).append(row)

    def add_curve(
        self, plot: str, subject: str, label: str, x: Iterable[float], y: Iterable[float]
    ) -> None:
        self.curves.append(
            {
                "plot": plot,
                "of": subject,
                "label": label,
                "x": np.round(list(x), 6).tolist(),
                "y": np.round(list(y), 6).tolist(),
            }
        )

    def add_error_curve(self, plot: str, subject: str, label: str, curve: ErrorCurve) -> None:
        """Thinned evenly along the curve's length, on log scales."""
        length = (
            np.abs(np.diff(np.log([curve.false_accept + 1e-6, curve.false_reject + 1e-6])))
            .sum(0)
            .cumsum()
        )
        kept = np.unique(
            [0, *np.searchsorted(length, np.linspace(0, length[-1], CURVE_POINTS)) + 1]
        )
        self.add_curve(plot, subject, label, curve.false_accept[kept], curve.false_reject[kept])

    def marks(
        self, judge: NamedMatcher | None, people: Iterable[str], *jobs: str
    ) -> dict[str, Any]:
        """What flatters a row: the models of `jobs`, or the judge, know its people; or the judge was in their loss."""
        abouts = [self.models[job].about for job in jobs if job in self.models]
        known = (
            about.get("trained_with", {}).get("people", ())
            for about in (*abouts, judge.about if judge else {})
        )
        marks = {"trained_people": len(set(people) & set().union(*known))}
        return (
            marks | {"matcher_in_loss": any(map(judge.was_in_loss_of, abouts))} if judge else marks
        )
