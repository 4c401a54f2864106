"""Morph detection from the document alone (DOOMGAN, section 4): three classic detectors, and a DenseNet."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from jaxmorph import backend
from jaxmorph.faces.crops import template_crop
from jaxmorph.faces.eyes import checked_side
from jaxmorph.faces.finding.landmarks import Face
from jaxmorph.imaging.corruptions import through_jpeg
from jaxmorph.imaging.warp import resize
from jaxmorph.io.files import PathLike
from jaxmorph.io.photos import to_signed
from jaxmorph.io.threads import in_threads
from jaxmorph.methods.batching import auto_batched
from jaxmorph.methods.detect import textures
from jaxmorph.methods.detect.verdicts import Verdict, by_score
from jaxmorph.methods.subjects import find_subject
from jaxmorph.methods.table import Opened, open_with
from jaxmorph.models.detectors.classifiers import Forest, ForestSizes, TextureSvm, TextureSvmSizes
from jaxmorph.nn.variables import bind
from jaxmorph.weights.folder import Model
from jaxmorph.weights.kinds import DETECTOR_KINDS

TEXTURE_SIDE = 112
JPEG_QUALITY = 90
THRESHOLD = 0.5  # every detector is fitted with both classes weighing the same
TREES = 200


@jax.jit
@backend.full_precision()
def _probability(network: Any, crops: jax.Array) -> jax.Array:
    return jax.nn.sigmoid(network(to_signed(crops)))


def standard_crop(found: Face | np.ndarray, side: int) -> np.ndarray:
    """Every image gets this crop, size and encoding, so that a detector cannot tell the classes by theirs."""
    crop = template_crop(found, side) if isinstance(found, Face) else resize(found, side, side)
    return through_jpeg(crop, JPEG_QUALITY)


def _features(network: Any) -> Callable[[np.ndarray], np.ndarray]:
    if isinstance(network, Forest):
        return textures.gradient_histograms
    return functools.partial(textures.code_histograms, filters=network.filters.get_value())


class SingleImageDetector:
    def __init__(self, model: Model, eye: str) -> None:
        network, self.eye = model.part("detector"), checked_side(eye) * model.is_ocular
        if model.kind == "mad_densenet":
            self.side = network.sizes.resolution
            self.score = auto_batched(functools.partial(_probability, jax.device_put(network)))
        else:
            self.side, self.score = TEXTURE_SIDE, lambda crop: network(_features(network)(crop))

    def find(self, photo: np.ndarray, label: str) -> Face | np.ndarray:
        return find_subject(photo, label, self.eye)

    def __call__(self, found: Face | np.ndarray, threshold: float | None = None) -> Verdict:
        score = float(self.score(standard_crop(found, self.side)))
        threshold = THRESHOLD if threshold is None else threshold
        return Verdict(
            by_score(score, threshold, threshold), score > threshold, score, threshold, threshold
        )


def open_single_detector(reference: PathLike, eye: str) -> Opened[SingleImageDetector]:
    return open_with(SingleImageDetector, reference, DETECTOR_KINDS, eye=eye)


def fit(kind: str, crops: np.ndarray, is_morph: np.ndarray, seed: int) -> Model:
    """`crops` are standard ones, of `TEXTURE_SIDE`."""
    if kind == "hog-rf":
        features = in_threads(textures.gradient_histograms, list(crops), "Describing textures")
        return Model(kind, {"detector": fit_forest(np.array(features), is_morph, seed)})
    from sklearn.svm import LinearSVC

    filters = (
        textures.lpq_filters()
        if kind == "lpq-svm"
        else textures.bsif_filters(crops[~is_morph], seed)
    )
    describe = functools.partial(textures.code_histograms, filters=filters)
    table = np.array(in_threads(describe, list(crops), "Describing textures"))
    mean, spread = table.mean(0), table.std(0) + table.std(0).mean()
    svm = LinearSVC(C=0.03, class_weight="balanced", random_state=seed).fit(
        (table - mean) / spread, is_morph
    )
    weights = svm.coef_[0] / spread
    network = TextureSvm(TextureSvmSizes(len(filters), filters.shape[1], len(weights)))
    return Model(
        kind,
        {
            "detector": bind(
                network,
                {"filters": filters, "weights": weights, "bias": svm.intercept_ - mean @ weights},
            )
        },
    )


def fit_forest(features: np.ndarray, is_morph: np.ndarray, seed: int) -> Forest:
    from sklearn.ensemble import RandomForestClassifier

    forest = RandomForestClassifier(
        TREES, min_samples_leaf=3, class_weight="balanced", random_state=seed, n_jobs=-1
    )
    trees = [each.tree_ for each in forest.fit(features, is_morph).estimators_]
    sizes = ForestSizes(
        TREES, max(tree.node_count for tree in trees), max(tree.max_depth for tree in trees)
    )
    tables = np.zeros((5, sizes.trees, sizes.nodes), np.float32)
    for index, tree in enumerate(trees):
        below, above = (
            np.where(side < 0, np.arange(len(side)), side)
            for side in (tree.children_left, tree.children_right)
        )
        tables[:, index, : tree.node_count] = (
            tree.feature.clip(0),
            tree.threshold,
            below,
            above,
            tree.value[:, 0, 1],
        )
    return bind(
        Forest(sizes), dict(zip(("feature", "cut", "below", "above", "vote"), tables, strict=True))
    )
