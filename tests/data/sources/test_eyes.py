"""Eyes are read with their landmarks, and augmentation keeps the two together."""

import json

import numpy as np
import pytest
from PIL import Image

from jaxmorph import InputError
from jaxmorph.data.augmentation.eyes import Augmentation
from jaxmorph.data.sources.eyes import open_eyes
from jaxmorph.faces import eyes

IRIS_RADIUS = 14
ANGLES = np.linspace(0, 2 * np.pi, 14, endpoint=False)
LIDS = np.column_stack([40 * np.cos(ANGLES), 22 * np.sin(ANGLES)])
IRIS = IRIS_RADIUS * np.array([[1, 0], [0, 1], [-1, 0], [0, -1], [0, 0]])  # the rim, the centre
POINTS = np.vstack([LIDS, IRIS])


@pytest.fixture
def visob(tmp_path):
    """Wide pictures with a white disc for the iris, and their landmarks in DOOMGAN's form."""
    y, x = np.indices((128, 192))
    labels = {}
    for person in range(4):
        centre = np.array([90 + 4 * person, 64 - 2 * person])
        distance = np.hypot(x - centre[0], y - centre[1])
        disc = np.clip(IRIS_RADIUS + 0.5 - distance, 0, 1)

        name = f"day/enrollment_left_eye/{person}/{person}_1000_l_c.png"
        (tmp_path / name).parent.mkdir(parents=True)
        Image.fromarray(np.uint8(255 * disc)).save(tmp_path / name)
        labels[f"D:/VISOB/{name}".replace("/", "\\")] = {
            "Eye_landmarks": (centre + LIDS).tolist(),
            "Iris_landmarks": (centre + IRIS[:4]).tolist(),
            "Iris_center": [centre.tolist()],
        }
    (tmp_path / "points.json").write_text(json.dumps(labels))
    return tmp_path


def values_at(image, points):
    x, y = np.round(points).astype(int).T
    return image[y, x]


@pytest.mark.parametrize(
    "augmentation",
    [
        Augmentation(shift=0.15, zoom=0.2, turn=20.0, mirror=True),
        Augmentation(blend=1.0),
        Augmentation(deform=1.0),
    ],
)
def test_augmentations_move_landmarks_and_masks_with_the_image(augmentation, visob):
    labels = str(visob / "points.json")
    train = open_eyes(str(visob), 96, visob / ".scratch", augmentation, labels).train
    random = np.random.default_rng(0)

    for _ in range(8):
        photo, points = train.draw(0, train.mirrors(random), random, with_mask=True)
        disc = photo[..., 0] > 127
        mask = photo[..., 3] > 127
        assert (disc & mask).sum() / (disc | mask).sum() > 0.85

        _, rim = eyes.iris(points)
        outward = rim - points[-1]
        assert values_at(disc, rim - 0.2 * outward).all()
        assert not values_at(disc, rim + 0.2 * outward).any()


def test_eyes_without_labels_are_located_or_explained(visob):
    def open_with(locate):
        scratch = visob / ".scratch"
        return open_eyes(str(visob), 64, scratch, Augmentation(), needs="landmarks", locate=locate)

    with pytest.raises(InputError, match="too few usable eyes"):
        open_with(None)

    data = open_with(lambda square: POINTS + 63.5)  # in the middle of the 128 px square
    eye = data.validation.draw(0, False, np.random.default_rng(0))
    np.testing.assert_allclose(eye.landmarks, POINTS / 2 + 31.5, atol=1e-6)
    assert len(data.people) == 3
    assert data.validation.entries[0].subject not in data.people


def test_both_eyes_are_cut_from_a_labelled_face(labelled_faces, synthetic_eyes, tmp_path):
    cut = open_eyes(str(labelled_faces), 128, tmp_path, Augmentation()).train
    given = open_eyes(str(synthetic_eyes), 128, tmp_path, Augmentation()).train
    assert len(cut) == len(given)

    random = np.random.default_rng(0)
    for index in (0, 1):
        ours = cut.draw(index, False, random)
        expected = given.draw(index, False, random)
        np.testing.assert_allclose(ours.landmarks, expected.landmarks, atol=1e-6)
        assert np.abs(ours.photo - expected.photo.astype(int)).mean() < 1


def test_the_iris_is_found_in_any_order_and_clipped_by_the_lids():
    shut = np.vstack([LIDS * [1, 0.01], IRIS[[2, 4, 0, 3, 1]]]) + 64
    centre, _ = eyes.iris(shut)
    assert centre.tolist() == [64, 64]

    open_area = np.pi * IRIS_RADIUS**2
    assert eyes.iris_mask(POINTS + 64, 128).sum() / 255 == pytest.approx(open_area, rel=0.03)
    assert eyes.iris_mask(shut, 128).sum() / 255 < 30
