"""The differential detector in an evaluation: its verdicts on each kind of document, and its calibration."""

import dataclasses
import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from jaxmorph.data.index.dataset import Dataset
from jaxmorph.errors import InputError
from jaxmorph.evaluation.attack_sets import GENUINE, by_method, people_of_rows
from jaxmorph.evaluation.measures.detection import measure_detector, tried
from jaxmorph.evaluation.plan import Evaluation
from jaxmorph.evaluation.scoring.cache import PictureCache, numbers
from jaxmorph.evaluation.scoring.matchers import NamedMatcher
from jaxmorph.methods.detect.differential import SCORE_VERSION, Detector, open_detector
from jaxmorph.methods.detect.differential_rules import RULES
from jaxmorph.methods.detect.evidence import Evidence, Features, gather_evidence
from jaxmorph.methods.detect.verdicts import VERDICTS, Verdict
from jaxmorph.methods.matchers import Matcher
from jaxmorph.methods.table import Opened
from jaxmorph.metrics.intervals import rate_of
from jaxmorph.metrics.rates import Threshold
from jaxmorph.progress import note
from jaxmorph.scores.threshold_files import DIFFERENTIAL, OUTDATED, read_calibration

FEWEST_FLAGGED = 3  # a rate is set only on so many people that it flags this many


def open_differential(study: Evaluation) -> Detector:
    """Under the matcher that its given threshold was set for; or else under the best of the run's that it can use."""
    calibration = read_calibration(Path(study.plan.thresholds)) if study.plan.thresholds else None
    if calibration and not calibration.is_current:
        note(f"{study.plan.thresholds}: {OUTDATED}. Going on with the stored thresholds.")
        calibration = None
    if calibration:
        matcher = _among(study.matchers.members, [calibration.matcher]) or calibration.matcher
        detector = open_detector(matcher, calibration.value)
    else:
        detector = open_detector(_among(study.matchers.members, list(RULES)))
    study.models[f"detector {DIFFERENTIAL}"] = Opened(
        detector, detector.matcher.sha256, {"kind": detector.matcher.kind}
    )
    return detector


def _among(judges: Sequence[NamedMatcher], kinds: Sequence[str]) -> Matcher | None:
    by_kind = {judge.embedder.kind: judge.embedder for judge in judges if judge.embedder}
    return next((by_kind[kind] for kind in kinds if kind in by_kind), None)


def evidence_from(fields: list) -> Evidence:
    """From the plain lists that a `PictureCache` keeps."""
    return Evidence(Features(*fields[0]), *fields[1:])


def _evidence(
    gallery: PictureCache, pairs: Sequence[Sequence[str]], matcher: Matcher
) -> list[Evidence | None]:
    name = DIFFERENTIAL, SCORE_VERSION, matcher.sha256
    found = gallery.measure(
        name, pairs, functools.partial(gather_evidence, matcher=matcher), "Detecting"
    )
    return [fields and evidence_from(fields) for fields in found]


def measure_differential(
    study: Evaluation, detector: Detector, attempts: pd.DataFrame
) -> pd.DataFrame:
    """`attempts`, each with its `verdict` and `morph_score`."""
    found = _evidence(
        study.cache, attempts[["document", "live"]].to_numpy().tolist(), detector.matcher
    )
    verdicts: list[Verdict | None] = [
        detector.judge(evidence) if evidence else None for evidence in found
    ]
    scored = attempts.assign(
        verdict=verdicts, morph_score=numbers([each and each.morph_score for each in verdicts])
    )
    measure_detector(study, DIFFERENTIAL, scored, detector.thresholds[1], {})
    usable = tried(scored)
    genuine = {"method": GENUINE, "factor": None}, usable[usable["method"] == GENUINE]
    for labels, rows in (genuine, *by_method(usable)):
        if len(rows):
            said, people = (
                np.array([each.verdict if each else "" for each in rows["verdict"]]),
                people_of_rows(rows),
            )
            rates = {f"called_{verdict}": rate_of(said == verdict, people) for verdict in VERDICTS}
            failed = int((said == "").sum())
            study.add(
                "verdicts", labels | {"matcher": detector.matcher.name} | rates | {"failed": failed}
            )
    return scored


def calibrate_differential(
    cohort: Dataset, gallery: PictureCache, judges: Sequence[NamedMatcher], bpcer: float
) -> dict[str, Any]:
    """The threshold's row in a file, which says what score it is for."""
    detector, documents = (
        open_detector(_among(judges, list(RULES))),
        {name: cohort.document(name) for name in cohort.photos},
    )
    pairs = [
        (document, live)
        for name, document in documents.items()
        for live in cohort.probes(name, document)
    ]
    found = zip(pairs, _evidence(gallery, pairs, detector.matcher), strict=True)
    usable = {pair: evidence for pair, evidence in found if evidence}
    if not usable:
        raise InputError(
            f"{cohort.label}: gives {DIFFERENTIAL} no genuine document with another photo of its owner"
        )
    scores = np.array([detector.rule.score(evidence.features) for evidence in usable.values()])
    threshold, people = (
        Threshold.at_rate(scores, bpcer, True),
        len({document for document, _ in usable}),
    )
    too_few = people * bpcer < FEWEST_FLAGGED - 1e-9
    if (
        too_few
    ):  # below the stored one, few more morphs are caught and many other owners would be flagged
        value = max(float(scores.max()), detector.rule.genuine_threshold)
        threshold = dataclasses.replace(threshold, value=value, achieved_rate=0.0)
        note(
            f"{people} people are too few to show that {100 * bpcer:g}% of genuine documents are flagged, so the "
            f"detector's threshold flags none of them, and is no lower than {detector.rule.genuine_threshold}."
        )
    row = (
        {"name": DIFFERENTIAL}
        | threshold.describe()
        | {"rule": "a morph if score > threshold", "too_few_scores": too_few}
    )
    return row | {
        "score_version": SCORE_VERSION,
        "matcher": detector.matcher.name,
        "sha256": detector.matcher.sha256,
    }
