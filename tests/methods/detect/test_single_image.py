import cv2
import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier

from jaxmorph.methods.detect import single_image
from jaxmorph.weights.folder import load_model, save_model
from jaxmorph.weights.kinds import TEXTURE_DETECTORS


def textures(count, seed):
    """Crops of blurred noise, and which of them are streaked, as a stand-in for morphs."""
    noise = np.random.default_rng(seed).integers(0, 256, (count, 112, 112, 3), np.uint8)
    is_streaked = np.arange(count) % 2 == 1
    kernels = [(5, 1) if streaked else (2, 2) for streaked in is_streaked]
    return np.stack(list(map(cv2.blur, noise, kernels))), is_streaked


@pytest.mark.parametrize("kind", TEXTURE_DETECTORS)
def test_a_saved_detector_tells_new_streaked_textures_from_plain_ones(kind, tmp_path):
    save_model(single_image.fit(kind, *textures(20, seed=0), seed=0), tmp_path)
    detector = single_image.SingleImageDetector(load_model(tmp_path), "left")

    crops, is_streaked = textures(8, seed=1)
    assert [detector(crop).is_morph for crop in crops] == is_streaked.tolist()


def test_the_forest_votes_as_scikit_learn_does():
    training, unseen = np.split(np.random.default_rng(0).random((120, 6), np.float32), [80])
    labels = training[:, :2].sum(1) > 1.2
    original = RandomForestClassifier(
        single_image.TREES,
        min_samples_leaf=single_image.FEWEST_IN_A_LEAF,
        class_weight="balanced",
        random_state=0,
    )
    expected = original.fit(training, labels).predict_proba(unseen)[:, 1]

    forest = single_image.fit_forest(training, labels, seed=0)
    np.testing.assert_allclose([forest(row) for row in unseen], expected, atol=1e-6)
