import cv2
import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier

from jaxmorph.methods.detect import single_image
from jaxmorph.weights.folder import load_model, save_model
from jaxmorph.weights.kinds import TEXTURE_DETECTORS


@pytest.mark.parametrize("kind", TEXTURE_DETECTORS)
def test_a_saved_detector_tells_streaked_textures_from_new_ones(kind, tmp_path):
    noise, streaked = (
        np.random.default_rng(0).integers(0, 256, (28, 112, 112, 3), np.uint8),
        np.arange(28) % 2 == 1,
    )
    crops = np.stack(
        [
            cv2.blur(each, (5, 1) if flag else (2, 2))
            for each, flag in zip(noise, streaked, strict=True)
        ]
    )
    save_model(single_image.fit(kind, crops[:20], streaked[:20], seed=0), tmp_path)
    detector = single_image.SingleImageDetector(load_model(tmp_path), "left")
    assert [detector(crop).is_morph for crop in crops[20:]] == streaked[20:].tolist()


def test_the_forest_votes_as_scikit_learn_does():
    features = np.random.default_rng(0).random((120, 6), np.float32)
    labels = features[:80, :2].sum(1) > 1.2
    original = RandomForestClassifier(
        single_image.TREES, min_samples_leaf=3, class_weight="balanced", random_state=0
    )
    expected = original.fit(features[:80], labels).predict_proba(features[80:])[:, 1]
    np.testing.assert_allclose(
        list(map(single_image.fit_forest(features[:80], labels, 0), features[80:])),
        expected,
        atol=1e-6,
    )
