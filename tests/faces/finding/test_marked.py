"""The user can give a face's landmarks."""

import numpy as np
import pytest

from jaxmorph import InputError
from jaxmorph.faces.finding.landmarks import find_face, five_points
from jaxmorph.faces.finding.marked import marked_face


@pytest.fixture(scope="module")
def landmarks(heads):
    return find_face(heads[0], "").landmarks


def test_landmarks_can_be_given_where_no_face_is_found(heads, landmarks):
    half = heads[0][:, :128]
    with pytest.raises(InputError, match="no face found"):
        find_face(half, "")

    assert np.allclose(marked_face(half, landmarks, "").landmarks, landmarks)

    five = five_points(landmarks)
    assert np.allclose(five_points(marked_face(half, five, "").landmarks), five)


def test_five_points_turn_a_photo_upright_and_give_the_other_63(heads, landmarks):
    face = marked_face(np.rot90(heads[0], 2), 255 - five_points(landmarks), "")
    assert np.array_equal(face.photo, heads[0])
    assert np.abs(face.landmarks - landmarks).mean() < 2


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        pytest.param(lambda five: five[:, ::-1], "do not form a face", id="y before x"),
        pytest.param(lambda five: five / 256, "px wide", id="in shares of the side"),
        pytest.param(lambda five: five * 4, "outside", id="of a larger copy"),
        pytest.param(lambda five: five[:4], "68 points", id="one missing"),
    ],
)
def test_landmarks_that_cannot_be_right_are_refused(heads, landmarks, change, cause):
    with pytest.raises(InputError, match=cause):
        marked_face(heads[0], change(five_points(landmarks)), "")
