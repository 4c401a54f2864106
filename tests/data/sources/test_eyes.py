import json

import numpy as np
import pytest
from PIL import Image

from jaxmorph import InputError
from jaxmorph.data.augmentation.eyes import Augmentation
from jaxmorph.data.sources.eyes import open_eyes
from jaxmorph.faces import eyes

TURNS = np.linspace(0, 2 * np.pi, 14, endpoint=False)
POINTS = np.vstack(
    [
        np.column_stack([40 * np.cos(TURNS), 22 * np.sin(TURNS)]),
        14 * np.array([[1, 0], [0, 1], [-1, 0], [0, -1], [0, 0]]),
    ]
)


@pytest.fixture
def visob(tmp_path):
    """Wide pictures of a white disc with a dark dot at the iris's centre, and DOOMGAN's file of their landmarks."""
    labels = {}
    for person in range(4):
        points = POINTS + np.array([90 + 4 * person, 64 - 2 * person])
        radius = np.hypot(*(np.indices((128, 192))[::-1] - points[18, :, None, None]))
        path = tmp_path / f"day/enrollment_left_eye/{person}/{person}_1000_l_c.png"
        path.parent.mkdir(parents=True)
        Image.fromarray(np.uint8(255 * np.clip(14.5 - radius, 0, 1))).save(path)
        groups = {
            "Eye_landmarks": points[:14],
            "Iris_landmarks": points[14:18],
            "Iris_center": points[18:],
        }
        labels["D:\\VISOB\\" + str(path.relative_to(tmp_path)).replace("/", "\\")] = {
            k: v.tolist() for k, v in groups.items()
        }
    (tmp_path / "points.json").write_text(json.dumps(labels))
    return tmp_path


@pytest.mark.parametrize(
    "change",
    [{"shift": 0.15, "zoom": 0.2, "turn": 20.0, "mirror": True}, {"blend": 1.0}, {"deform": 1.0}],
)
def test_augmentations_move_landmarks_and_masks_with_the_image(change, visob, tmp_path):
    data, random = (
        open_eyes(
            str(visob),
            96,
            tmp_path / ".scratch",
            Augmentation(**change),
            str(visob / "points.json"),
        ),
        np.random.default_rng(0),
    )
    for _ in range(8):
        photo, points = data.train.draw(0, data.train.mirrors(random), random, with_mask=True)
        disc, mask = photo[..., 0] > 127, photo[..., 3] > 127
        assert (disc & mask).sum() / (disc | mask).sum() > 0.85
        rim = eyes.iris(points)[1]
        inside, outside = (
            disc[tuple(np.round(rim + step * (rim - points[18])).astype(int).T[::-1])]
            for step in (-0.2, 0.2)
        )
        assert inside.all() and not outside.any()


def test_eyes_without_labels_are_located_or_explained(visob, tmp_path):
    with pytest.raises(InputError, match="too few usable eyes"):
        open_eyes(str(visob), 64, tmp_path / ".scratch", Augmentation(), needs="landmarks")
    data = open_eyes(
        str(visob),
        64,
        tmp_path / ".scratch",
        Augmentation(),
        needs="landmarks",
        locate=lambda square: POINTS + 63.5,
    )
    np.testing.assert_allclose(
        data.validation.draw(0, False, np.random.default_rng(0)).landmarks,
        POINTS / 2 + 31.5,
        atol=1e-6,
    )
    assert len(data.people) == 3 and data.validation.entries[0].subject not in data.people


def test_the_iris_is_found_in_any_order_and_clipped_by_the_lids():
    shuffled = np.vstack([POINTS[:14] * [1, 0.01], POINTS[[16, 18, 14, 17, 15]]]) + 64
    assert eyes.iris(shuffled)[0].tolist() == [64, 64]
    assert eyes.iris_mask(POINTS + 64, 128).sum() / 255 == pytest.approx(np.pi * 14**2, rel=0.03)
    assert eyes.iris_mask(shuffled, 128).sum() / 255 < 30
