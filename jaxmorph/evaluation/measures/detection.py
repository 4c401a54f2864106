"""How well detectors tell each kind of morph from genuine documents."""

import os
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from jaxmorph.data.index.dataset import Morph
from jaxmorph.errors import InputError
from jaxmorph.evaluation.attack_sets import GENUINE, by_method, people_of_rows, title
from jaxmorph.evaluation.plan import Evaluation
from jaxmorph.evaluation.scoring.cache import PictureCache, numbers
from jaxmorph.io.files import PathLike
from jaxmorph.methods.detect.single_image import SingleImageDetector, open_single_detector
from jaxmorph.methods.table import Opened
from jaxmorph.metrics.detection import detection_curve, is_flagged, operating_points
from jaxmorph.metrics.intervals import IntervalEstimate, rate_of, resampled, widened
from jaxmorph.metrics.rates import ErrorCurve


def open_for(gallery: PictureCache, reference: PathLike) -> Opened[SingleImageDetector]:
    opened = open_single_detector(reference, gallery.eye or "left")
    if opened.method.eye != gallery.eye:
        raise InputError(
            f"{reference}: is a detector for {'eyes' if opened.method.eye else 'faces'}, unlike this run"
        )
    return opened


def single_image_scores(
    gallery: PictureCache, opened: Opened[SingleImageDetector], paths: Sequence[str]
) -> np.ndarray:
    return numbers(
        gallery.measure(
            opened.sha256,
            [[path] for path in paths],
            lambda found: opened.method(found).morph_score,
            "Detecting",
        )
    )


def document_table(
    study: Evaluation, morphs: Sequence[Morph], people: Sequence[str]
) -> pd.DataFrame:
    """Each morph once, and each person's genuine document."""
    rows = [(morph.method, morph.factor, morph.path, *morph.people) for morph in morphs]
    rows += [
        (GENUINE, None, study.dataset.document(person), person, person)
        for person in people
        if person in study.dataset.photos
    ]
    return pd.DataFrame(rows, columns=["method", "factor", "document", "person", "other"])


def tried(rows: pd.DataFrame) -> pd.DataFrame:
    """An unmade morph or a missing file shows nothing of a method. A picture without a face has been tried."""
    return rows[rows.filter(["document", "live"]).map(os.path.isfile).to_numpy(bool).all(1)]


def curve_estimate(statistic: str, morphs: pd.DataFrame, genuine: pd.DataFrame) -> IntervalEstimate:
    """A measure of `ErrorCurve`, from tables with a `morph_score`."""
    scores = [rows["morph_score"].to_numpy(float) for rows in (morphs, genuine)]
    people = people_of_rows(pd.concat([morphs, genuine]))

    def measure(weights: np.ndarray) -> float:
        parts = tuple(np.split(weights, [len(morphs)]))
        return (
            getattr(ErrorCurve, statistic)(detection_curve(scores[0], scores[1], parts))
            if all(map(np.any, parts))
            else np.nan
        )

    return widened(resampled(measure, people), people)


def measure_detector(
    study: Evaluation,
    name: str,
    scored: pd.DataFrame,
    threshold: float,
    controls: Mapping[str, pd.DataFrame],
) -> None:
    """`scored` and `controls`, each method's self-morphs, have a `morph_score`."""
    job, genuine = f"detector {name}", tried(scored[scored["method"] == GENUINE])

    def flagged(rows: pd.DataFrame) -> np.ndarray:
        return is_flagged(rows["morph_score"].to_numpy(float), threshold)

    for labels, planned in by_method(scored) if len(genuine) else ():
        if not len(rows := tried(planned)):
            continue
        curve = detection_curve(
            rows["morph_score"].to_numpy(float), genuine["morph_score"].to_numpy(float)
        )
        row = {"detector": name, **labels, "threshold": threshold}
        row |= {
            "apcer": rate_of(~flagged(rows), people_of_rows(rows)),
            "bpcer": rate_of(flagged(genuine), people_of_rows(genuine)),
        }
        row |= {
            "d_eer": curve_estimate("equal_error_rate", rows, genuine),
            "auc": curve_estimate("area", rows, genuine),
        }
        row |= operating_points(curve, len(rows), len(genuine))
        if (control := controls.get(labels["method"])) is not None:
            row["self_morphs_flagged"] = rate_of(flagged(control), people_of_rows(control))
        if job in study.models:
            row["method_in_training"] = labels["method"] in study.models[job].about.get(
                "methods", ()
            )
        failed = int(rows["morph_score"].isna().sum() + genuine["morph_score"].isna().sum())
        row |= {"failed": failed, "unmeasured": len(planned) - len(rows)}
        study.add("detection", row | study.marks(None, people_of_rows(scored).ravel(), job))
        study.add_error_curve("detector", name, title(labels), curve)
