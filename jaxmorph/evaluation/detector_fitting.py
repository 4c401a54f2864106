"""The work of `fit-detector`: a classic single-image detector, fitted and validated."""

import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from jaxmorph.data.preparation.detection_sets import LabelledCrops, open_detection_set
from jaxmorph.evaluation.results import ResultRow
from jaxmorph.io.files import PathLike
from jaxmorph.methods.detect import single_image
from jaxmorph.metrics.detection import detection_curve
from jaxmorph.weights.folder import Model


def fit_texture_detector(
    location: PathLike,
    detector: str,
    methods: Sequence[str],
    models: Mapping[str, PathLike] | None,
    eye: str,
    seed: int,
) -> Model:
    """Fits `detector` on a data set's training people, and validates it on its validation people.

    The model's `about` says what it was fitted on, and has the `validation`.
    """
    with tempfile.TemporaryDirectory() as scratch:
        side = single_image.TEXTURE_SIDE
        data = open_detection_set(location, methods, side, Path(scratch), eye, models)
        model = _fit(detector, data.train, seed)
        validation = _validate(model, data.validation, eye)

    model.about = data.about | {
        "origin": {"detector": detector, "seed": seed},
        "trained_with": {"people": data.people},
        "morph_models": data.morph_models,
        "validation": validation,
    }
    return model


def _fit(detector: str, examples: LabelledCrops, seed: int) -> Model:
    crops = np.stack([examples.crops[path] for path in examples.paths])  # `[N, S, S, 3]`
    with_mirrored = np.concatenate([crops, crops[:, :, ::-1]])
    return single_image.fit(detector, with_mirrored, np.tile(examples.is_morph, 2), seed)


def _validate(model: Model, examples: LabelledCrops, eye: str) -> ResultRow:
    detector = single_image.SingleImageDetector(model, eye)
    scores = np.array([detector.score(examples.crops[path]) for path in examples.paths])
    morphs = scores[examples.is_morph]
    bona_fide = scores[~examples.is_morph]
    return {
        "d_eer": detection_curve(morphs, bona_fide).equal_error_rate(),
        "morphs": len(morphs),
        "genuine": len(bona_fide),
    }
