import contextlib
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from jaxmorph.data.checks.audit import audited
from jaxmorph.data.index.dataset import MOST_PROBES, Dataset
from jaxmorph.data.index.opening import open_dataset
from jaxmorph.data.preparation.detection_sets import open_detection_set
from jaxmorph.errors import InputError
from jaxmorph.evaluation import calibration, run
from jaxmorph.evaluation.measures import detection
from jaxmorph.evaluation.measures.differential import calibrate_differential
from jaxmorph.evaluation.plan import Plan
from jaxmorph.evaluation.report.findings import too_few_people
from jaxmorph.evaluation.scoring.cache import PictureCache
from jaxmorph.evaluation.scoring.matchers import MatcherSet, model_name, open_named_matchers
from jaxmorph.io import files
from jaxmorph.io.claims import claim_file
from jaxmorph.io.files import PathLike
from jaxmorph.methods.detect import single_image
from jaxmorph.methods.matchers import MatcherReference, default_matcher
from jaxmorph.metrics.detection import detection_curve
from jaxmorph.metrics.rates import Threshold
from jaxmorph.progress import note
from jaxmorph.scores import threshold_files
from jaxmorph.weights.folder import Model, check_replaceable, save_model
from jaxmorph.weights.kinds import TEXTURE_DETECTORS


def evaluate(
    dataset: PathLike, out: PathLike, overwrite: bool = False, **settings: Any
) -> dict[str, Any]:
    """Runs the whole evaluation into the folder `out`, and returns its `results.json`. `settings` are `Plan`'s."""
    for name in ("methods", "demorphers", "matchers", "detectors", "by", "factors", "fmr"):
        if settings.get(name) is not None and not isinstance(settings[name], list | tuple):
            settings[name] = [settings[name]]
    settings["by"] = [column.strip().lower() for column in settings.get("by", ())]
    return run.evaluate(dataset, Path(out), Plan(**settings), overwrite)


def calibrate(
    dataset: PathLike,
    matchers: Sequence[MatcherReference] = (),
    detectors: Sequence[PathLike] = (),
    fmr: float = 0.001,
    bpcer: float = 0.05,
    split: str = "all",
    eye: str | None = None,
    out: PathLike | None = None,
    overwrite: bool = False,
) -> dict[str, Any]:
    """Thresholds for matchers at `fmr`, and for detectors at `bpcer`: `differential`, or model folders.

    With neither, the default matcher and the differential detector are set. `eye` makes it ocular for face photos.
    """
    threshold_files.check_rates([fmr, bpcer], "fmr and bpcer")
    if out is not None:
        inputs = [dataset, *(each for each in matchers if not callable(each))]
        claim = claim_file(Path(out), overwrite or _is_calibration(Path(out)), inputs)
    cohort = open_dataset(dataset, eye or "left")
    cohort.photos = {
        person: cohort.photos[person]
        for person in cohort.people_in(split)
        if person in cohort.photos
    }
    side = eye or "left" * cohort.is_ocular
    if not (matchers or detectors):
        matchers, detectors = (
            (["starter"], []) if side else ([default_matcher()], [threshold_files.DIFFERENTIAL])
        )
    rows = []
    with contextlib.closing(PictureCache(None, side)) as gallery:
        panel = MatcherSet(open_named_matchers(matchers, side) if matchers else [], gallery)
        cohort = audited(cohort, panel.auditor(), 1 + MOST_PROBES)
        if matchers:
            scores = calibration.bona_fide_scores(cohort, panel, fmr, seed=0)
            for judge in panel.members:
                ((_, row),) = calibration.thresholds_at(judge, scores, [fmr])
                rows.append(row | {"sha256": judge.sha256})
                if "too_few_for" in row:
                    note(too_few_people(row))
        for detector in detectors:
            if detector == threshold_files.DIFFERENTIAL and not side:
                rows.append(calibrate_differential(cohort, gallery, panel.members, bpcer))
            else:
                rows.append(_detector_threshold(cohort, gallery, detector, bpcer))
    if out is not None:
        with claim.writing(Path(out)) as draft:
            threshold_files.write_thresholds(draft, rows)
    left_out = [each.message for each in cohort.left_out]
    return {
        "thresholds": rows,
        "failures": sorted([*gallery.failures.values(), *cohort.unusable]),
        "left_out": left_out,
    }


def _is_calibration(path: Path) -> bool:
    """An earlier result says what it is, on whichever machine it was written."""
    try:
        description = files.read_versioned_json(path, threshold_files.FORMAT_VERSION)
    except (InputError, OSError):
        return False
    return description.keys() == {"format_version", "thresholds"}


def _detector_threshold(
    cohort: Dataset, gallery: PictureCache, detector: PathLike, bpcer: float
) -> dict[str, Any]:
    documents = {person: cohort.document(person) for person in cohort.photos}
    opened = detection.open_for(gallery, detector)
    known = set(opened.about.get("trained_with", {}).get("people", ()))
    scores = detection.single_image_scores(
        gallery, opened, [path for person, path in documents.items() if person not in known]
    )
    if np.isnan(scores).all():
        raise InputError(
            f"{cohort.label}: gives {detector} no genuine document to score, of people it was not fitted on"
        )
    rule = {"rule": "a morph if score > threshold"}
    return {"name": model_name(detector)} | Threshold.at_rate(scores, bpcer, True).describe() | rule


def fit_detector(
    dataset: PathLike,
    out: PathLike,
    detector: str = "lpq-svm",
    methods: Sequence[str] = (),
    models: dict[str, str] | None = None,
    eye: str = "left",
    seed: int = 0,
    overwrite: bool = False,
) -> Model:
    """Fits a classic detector on the training people, and writes its model folder. `about` has its validation."""
    if detector not in TEXTURE_DETECTORS:
        raise InputError(
            f"detector {detector!r}: choose from {', '.join(TEXTURE_DETECTORS)}; or train configs/mad_densenet.py"
        )
    check_replaceable(Path(out), overwrite)
    with tempfile.TemporaryDirectory() as scratch:
        data = open_detection_set(
            dataset,
            [methods] if isinstance(methods, str) else methods,
            single_image.TEXTURE_SIDE,
            Path(scratch),
            eye,
            models,
        )
        crops = np.stack([data.train.crops[path] for path in data.train.paths])
        model = single_image.fit(
            detector,
            np.concatenate([crops, crops[:, :, ::-1]]),
            np.tile(data.train.is_morph, 2),
            seed,
        )
        score = single_image.SingleImageDetector(model, eye).score
        scores = np.array([score(data.validation.crops[path]) for path in data.validation.paths])
        is_morph = data.validation.is_morph
    validation = {
        "d_eer": detection_curve(scores[is_morph], scores[~is_morph]).equal_error_rate(),
        "morphs": int(is_morph.sum()),
        "genuine": int((~is_morph).sum()),
    }
    model.about = data.about | {
        "origin": {"detector": detector, "seed": seed},
        "trained_with": {"people": data.people},
        "validation": validation,
    }
    save_model(model, Path(out), overwrite=overwrite)
    return model
