"""Faces are found the right way up and at every size, or the photo is refused."""

import json

import cv2
import dlib
import numpy as np
import pytest
import skimage.data
from PIL import Image

import jaxmorph
from jaxmorph import InputError
from jaxmorph.faces.alignment import align, original_transform
from jaxmorph.faces.eyes import cut_eye
from jaxmorph.faces.finding import hog
from jaxmorph.faces.finding.landmarks import Face, find_face
from jaxmorph.imaging.warp import resize, transform_points
from tests.support.parity import Case


def mean_distance(points, others):
    return np.linalg.norm(points - others, axis=1).mean()


def mean_difference(photo, other):
    return np.abs(photo.astype(int) - other).mean()


def dithered(photo):
    return np.asarray(Image.fromarray(photo).convert("1").convert("RGB"))


@pytest.mark.parametrize("points", [5, 68])
def test_landmarks_agree_with_dlibs_on_the_astronaut(points):
    face = find_face(skimage.data.astronaut(), "astronaut")
    expected = Case("dlib_resnet").expected[f"astronaut_landmarks{points}"]
    assert mean_distance(face.predict(points), expected) < 2


def test_a_photo_without_a_face_is_refused():
    with pytest.raises(InputError, match="blank: no face found"):
        find_face(np.zeros((256, 256, 3), np.uint8), "blank")


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_turned_photo_gives_the_upright_ones_face(heads, scene, turns):
    upright = scene(330, 280, (heads[0], 256, 10, 20))
    photo = np.ascontiguousarray(np.rot90(upright, -turns))
    face = find_face(photo, "")
    assert np.array_equal(face.photo, upright)
    assert np.array_equal(face.landmarks, find_face(upright, "").landmarks)

    stored_place = json.loads(json.dumps(face.place))
    assert np.array_equal(Face.at(photo, stored_place).landmarks, face.landmarks)

    aligned = align(face, 256)
    from_given = cv2.warpAffine(photo, original_transform(face, aligned.transform), (256, 256))
    assert mean_difference(from_given[64:192, 64:192], aligned.photo[64:192, 64:192]) < 1

    assert mean_difference(cut_eye(photo, "", "left", 64), cut_eye(upright, "", "left", 64)) < 6


@pytest.mark.parametrize("degrees", [40, -130])
def test_landmarks_follow_a_leaning_head(heads, scene, degrees):
    upright = scene(360, 360, (heads[0], 256, 52, 52))
    lean = cv2.getRotationMatrix2D((180, 180), degrees, 1)
    face = find_face(cv2.warpAffine(upright, lean, (360, 360), borderMode=cv2.BORDER_REPLICATE), "")

    in_given_photo = transform_points(lean, find_face(upright, "").landmarks)
    expected = transform_points(face.from_original, in_given_photo)
    without_jaw = slice(17, None)
    assert mean_distance(face.landmarks[without_jaw], expected[without_jaw]) < 2.5


def test_upside_down_strangers_do_not_match(heads):
    first, second = heads[:2]

    upside_down = jaxmorph.compare(np.rot90(first, 2), np.rot90(second, 2), "dlib")
    assert upside_down == jaxmorph.compare(first, second, "dlib")
    assert upside_down.match is False


def test_an_ordinary_portrait_costs_one_pass_of_the_detector(heads, monkeypatch):
    shapes_searched = []
    detect = hog.detect

    def counting_detect(picture):
        shapes_searched.append(picture.shape)
        return detect(picture)

    monkeypatch.setattr(hog, "detect", counting_detect)
    find_face(resize(heads[0], 1350, 1350), "")
    assert shapes_searched == [(512, 512, 3)]


def test_a_small_face_in_a_large_photo_is_found(heads, scene):
    left = 1210  # across the edge of a tile
    top = 100
    face = find_face(scene(3000, 400, (heads[0], 128, left, top)), "")

    expected = find_face(resize(heads[0], 128, 128), "").landmarks + np.array([left, top])
    assert np.abs(face.landmarks - expected).mean() < 1.5


def test_a_face_with_too_few_pixels_is_refused(heads):
    with pytest.raises(InputError, match=r"tiny: the face is \d+ px wide, and needs at least"):
        find_face(resize(heads[0], 32, 32), "tiny")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        pytest.param(lambda photo: photo[..., ::-1], "BGR instead of RGB", id="BGR"),
        pytest.param(lambda photo: 255 - photo, "may be a negative", id="negative"),
        pytest.param(dithered, "only two tones", id="dithered"),
    ],
)
def test_a_face_in_false_tones_is_refused(heads, change, cause):
    photo = change(resize(heads[0], 1024, 1024))
    with pytest.raises(InputError, match=cause):
        find_face(np.ascontiguousarray(photo), "")


@pytest.mark.parametrize(
    "change",
    [
        pytest.param(lambda photo: photo[..., [1, 1, 1]], id="grey"),
        pytest.param(lambda photo: photo // 6, id="dark"),
        pytest.param(lambda photo: photo * [0.75, 0.9, 1.0], id="in bluish light"),
    ],
)
def test_a_face_in_poor_light_is_still_found(heads, change):
    face = find_face(np.ascontiguousarray(change(heads[0]), np.uint8), "")
    assert face.box.mean(axis=0) == pytest.approx((128, 150), abs=20)


def test_faces_too_small_for_the_first_look_are_counted(heads, scene):
    photo = scene(
        1400, 400, (heads[0], 340, 1000, 20), (heads[1], 220, 60, 60), (heads[2], 220, 500, 60)
    )
    first_look = hog.detect(resize(photo, 512, 146))
    assert len(first_look) == 1

    with pytest.raises(InputError, match=r"group: 3 faces found.*--face"):
        find_face(photo, "group")


def test_a_damaged_detector_file_is_written_again(tmp_path, monkeypatch):
    monkeypatch.setenv("JAXMORPH_CACHE", str(tmp_path))
    cached = tmp_path / f"hog-{dlib.__version__}.svm"
    cached.touch()

    assert hog.load_detector().num_detectors == 5
    assert dlib.fhog_object_detector(str(cached)).num_detectors == 5
