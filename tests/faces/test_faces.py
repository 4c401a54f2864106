import cv2
import numpy as np
import pytest
import skimage.data

import jaxmorph
from jaxmorph import InputError
from jaxmorph.faces.alignment import align
from jaxmorph.faces.finding.landmarks import find_face
from jaxmorph.imaging.warp import resize, warp_similarity
from jaxmorph.io.photos import read_photo
from tests.support.parity import Case


def test_landmarks_agree_with_dlibs_on_the_astronaut():
    face, expected = find_face(skimage.data.astronaut(), "astronaut"), Case("dlib_resnet").expected
    for points in (5, 68):
        assert (
            np.linalg.norm(
                face.predict(points) - expected[f"astronaut_landmarks{points}"], axis=1
            ).mean()
            < 2
        )


def test_alignment_undoes_rotation_and_scale():
    photo = skimage.data.astronaut()
    moved = resize(
        cv2.warpAffine(photo, cv2.getRotationMatrix2D((225, 120), 12, 1), (512, 512)), 1100, 1100
    )
    first, second = (align(find_face(each, ""), 128) for each in (photo, moved))
    assert np.abs(first.landmarks - second.landmarks).mean() < 1.5
    assert np.abs(first.photo[32:96, 32:96] - second.photo[32:96, 32:96].astype(int)).mean() < 10
    assert np.array_equal(warp_similarity(photo, first.transform, 128)[32:96], first.photo[32:96])


def test_alignment_puts_eyes_and_mouth_where_ffhq_does(london):
    marks = (
        np.mean(
            [
                align(find_face(read_photo(path), ""), 256).landmarks
                for path in sorted(london.glob("*/*.jpg"))[::21]
            ],
            0,
        )
        / 256
    )
    found = [marks[36:42].mean(0), marks[42:48].mean(0), (marks[48] + marks[54]) / 2]
    np.testing.assert_allclose(found, [(0.376, 0.474), (0.624, 0.475), (0.501, 0.733)], atol=0.01)


def test_no_face_and_two_faces_are_refused_but_a_bystander_is_not():
    head = skimage.data.astronaut()[:256, 96:352]
    with pytest.raises(InputError, match="blank: no face found"):
        find_face(np.zeros_like(head), "blank")
    with pytest.raises(InputError, match="pair: 2 faces"):
        find_face(np.hstack([head, head]), "pair")
    background = np.pad(resize(head, 96, 96), ((0, 160), (0, 0), (0, 0)))
    assert find_face(np.hstack([head, background]), "one").box[1, 0] < 256


@pytest.mark.parametrize("matcher", ["dlib", "sface"])
def test_matchers_tell_real_people_apart(matcher, london, sface):
    neutral, smiling = (
        sorted(london.glob(f"{folder}/*.jpg"))[:3] for folder in ("neutral_front", "smiling_front")
    )
    results = jaxmorph.compare(neutral[0], smiling, sface if matcher == "sface" else matcher)
    assert [result.match for result in results] == [True, False, False]
