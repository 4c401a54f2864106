"""Morph detection from the document alone (DOOMGAN, section 4): by textures, or by a DenseNet."""

import functools
from collections.abc import Callable

import jax
import numpy as np

from jaxmorph import backend
from jaxmorph.faces.crops import template_crop
from jaxmorph.faces.eyes import checked_side
from jaxmorph.faces.finding.landmarks import Face
from jaxmorph.imaging.corruptions import through_jpeg
from jaxmorph.imaging.ranges import to_signed
from jaxmorph.imaging.warp import resize
from jaxmorph.io.files import PathLike
from jaxmorph.io.threads import in_threads
from jaxmorph.methods.batching import auto_batched
from jaxmorph.methods.detect import textures, verdicts
from jaxmorph.methods.detect.verdicts import Verdict
from jaxmorph.methods.subjects import FaceOrEye, find_subject
from jaxmorph.methods.table import Opened, open_with
from jaxmorph.models.detectors.classifiers import Forest, ForestSizes, TextureSvm, TextureSvmSizes
from jaxmorph.models.detectors.densenet import DenseNet
from jaxmorph.nn.variables import bind
from jaxmorph.weights.folder import Model
from jaxmorph.weights.kinds import DETECTOR_KINDS

TEXTURE_SIDE = 112
JPEG_QUALITY = 90
THRESHOLD = 0.5  # every detector is fitted with both classes weighing the same
SVM_PENALTY = 0.03
TREES = 200
FEWEST_IN_A_LEAF = 3


class SingleImageDetector:
    """A fitted detector. Its `score` takes a standard crop, and gives a number from 0 to 1."""

    score: Callable[[np.ndarray], float]

    def __init__(self, model: Model, eye: str) -> None:
        side_of_face = checked_side(eye)
        self.eye = side_of_face if model.is_ocular else ""

        network = model.part("detector")
        if model.kind == "mad_densenet":
            self.side = network.sizes.resolution
            self.score = auto_batched(functools.partial(_densenet_scores, jax.device_put(network)))
        else:
            self.side = TEXTURE_SIDE
            self.score = functools.partial(_texture_score, network)

    def find(self, photo: np.ndarray, label: str) -> FaceOrEye:
        return find_subject(photo, label, self.eye)

    def __call__(self, found: FaceOrEye, threshold: float | None = None) -> Verdict:
        """There is one threshold, so the verdict is `genuine` or `morph`."""
        if threshold is None:
            threshold = THRESHOLD
        score = float(self.score(standard_crop(found, self.side)))
        verdict = verdicts.by_score(score, threshold, threshold)
        return Verdict(verdict, verdicts.is_morph(verdict), score, threshold, threshold)


def open_single_detector(reference: PathLike, eye: str) -> Opened[SingleImageDetector]:
    return open_with(SingleImageDetector, reference, DETECTOR_KINDS, eye=eye)


def standard_crop(found: FaceOrEye, side: int) -> np.ndarray:
    """`[side, side, 3]` uint8.

    Every image gets this crop, size and encoding, so that these cannot give its class away.
    """
    crop = template_crop(found, side) if isinstance(found, Face) else resize(found, side, side)
    return through_jpeg(crop, JPEG_QUALITY)


@jax.jit
@backend.full_precision()
def _densenet_scores(network: DenseNet, crops: jax.Array) -> jax.Array:
    """From `[B, S, S, 3]` uint8 crops to `[B]` scores."""
    return jax.nn.sigmoid(network(to_signed(crops)))


def _texture_score(classifier: Forest | TextureSvm, crop: np.ndarray) -> float:
    if isinstance(classifier, Forest):
        return classifier(textures.gradient_histograms(crop))
    return classifier(textures.code_histograms(crop, classifier.filters.get_value()))


def fit(kind: str, crops: np.ndarray, is_morph: np.ndarray, seed: int) -> Model:
    """Fits `hog-rf`, `lpq-svm` or `bsif-svm` to `[N]` standard crops of `TEXTURE_SIDE`."""
    if kind == "hog-rf":
        features = _described(crops, textures.gradient_histograms)
        return Model(kind, {"detector": fit_forest(features, is_morph, seed)})

    if kind == "lpq-svm":
        filters = textures.lpq_filters()
    else:
        filters = textures.bsif_filters(crops[~is_morph], seed)
    features = _described(crops, functools.partial(textures.code_histograms, filters=filters))
    return Model(kind, {"detector": _fit_svm(filters, features, is_morph, seed)})


def _described(crops: np.ndarray, describe: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    return np.array(in_threads(describe, list(crops), "Describing textures"))


def _fit_svm(
    filters: np.ndarray, features: np.ndarray, is_morph: np.ndarray, seed: int
) -> TextureSvm:
    """Fits `[N, D]` standardised features, and folds the standardisation into the weights."""
    from sklearn.svm import LinearSVC

    mean = features.mean(0)
    # The mean spread is added so that a rare code's noise is not blown up.
    spread = features.std(0) + features.std(0).mean()
    svm = LinearSVC(C=SVM_PENALTY, class_weight="balanced", random_state=seed)
    svm.fit((features - mean) / spread, is_morph)

    weights = svm.coef_[0] / spread
    bias = svm.intercept_ - mean @ weights
    sizes = TextureSvmSizes(bits=len(filters), window=filters.shape[1], features=len(weights))
    return bind(TextureSvm(sizes), {"filters": filters, "weights": weights, "bias": bias})


def fit_forest(features: np.ndarray, is_morph: np.ndarray, seed: int) -> Forest:
    """Fits scikit-learn's forest to `[N, D]` features, and copies its trees into plain tables."""
    from sklearn.ensemble import RandomForestClassifier

    forest = RandomForestClassifier(
        TREES,
        min_samples_leaf=FEWEST_IN_A_LEAF,
        class_weight="balanced",
        random_state=seed,
        n_jobs=-1,
    )
    forest.fit(features, is_morph)
    trees = [estimator.tree_ for estimator in forest.estimators_]
    sizes = ForestSizes(
        trees=TREES,
        nodes=max(tree.node_count for tree in trees),
        depth=max(tree.max_depth for tree in trees),
    )

    names = ("feature", "cut", "below", "above", "vote")
    tables = {name: np.zeros((sizes.trees, sizes.nodes), np.float32) for name in names}
    for index, tree in enumerate(trees):
        # scikit-learn gives a leaf negative children. In our tables, its children are itself.
        nodes = np.arange(tree.node_count)
        is_leaf = tree.children_left < 0
        tables["feature"][index, nodes] = np.where(is_leaf, 0, tree.feature)
        tables["cut"][index, nodes] = tree.threshold
        tables["below"][index, nodes] = np.where(is_leaf, nodes, tree.children_left)
        tables["above"][index, nodes] = np.where(is_leaf, nodes, tree.children_right)
        tables["vote"][index, nodes] = tree.value[:, 0, 1]
    return bind(Forest(sizes), tables)
