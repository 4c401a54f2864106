"""Finding, morphing and evaluating eyes, with the starter models."""

import json

import numpy as np
import pytest

import jaxmorph
from jaxmorph.faces import eyes
from jaxmorph.imaging.ranges import to_bytes
from jaxmorph.imaging.warp import pixel_grid, warp
from jaxmorph.methods.iris import IrisSegmenter
from jaxmorph.metrics.ocular import iris_regularity
from jaxmorph.weights.catalogue import open_model

EVALUATE = ("evaluate", "--method=doomgan,ocular-landmark", "--json")
THRESHOLDS = '{"starter": [0.5, true], "starter-vit": [0.5, true]}'


def distance(a, b):
    return np.abs(a - b).mean()


def test_an_eye_image_gives_what_its_face_photo_gives(two_photos):
    eye = jaxmorph.find_eye(two_photos[0])
    wide_image = np.pad(eye.photo, ((0, 0), (40, 40), (0, 0)), "edge")
    np.testing.assert_allclose(jaxmorph.find_eye(wide_image).landmarks, eye.landmarks, atol=0.01)


def test_the_other_eye_and_other_landmarks_can_be_chosen(two_photos):
    left = jaxmorph.find_eye(two_photos[0])
    right = jaxmorph.find_eye(two_photos[0], "center,extension", eye="right")
    assert right.landmarks.shape == (15, 2)
    assert distance(right.photo, left.photo[:, ::-1]) < distance(right.photo, left.photo)


def test_a_picture_without_an_eye_is_refused(synthetic_sitters):
    face = synthetic_sitters["a"]
    grey = np.full((200, 200, 3), 128, np.uint8)
    background = face[:24, :24]
    neck = face[-20:, 54:74]
    for picture in (grey, background, neck):
        with pytest.raises(jaxmorph.InputError, match="no face or eye found"):
            jaxmorph.morph(picture, face, "doomgan")


@pytest.mark.parametrize(
    ("method", "size", "tolerance"), [("ocular-landmark", 256, 0.01), ("doomgan", 128, 0.1)]
)
def test_the_ends_are_the_two_eyes_and_the_middle_lies_between(method, size, tolerance, two_photos):
    eye_a, eye_b = jaxmorph.find_eye(two_photos, size=size)
    morphs = [jaxmorph.morph(*two_photos, method, alpha) for alpha in (0, 0.5, 1)]
    from_a = [distance(morph, eye_a.photo) for morph in morphs]
    from_b = [distance(morph, eye_b.photo) for morph in morphs]

    assert from_a[0] < tolerance
    assert from_b[2] < tolerance
    assert from_a[0] < from_a[1] < from_a[2]
    assert from_b[0] > from_b[1] > from_b[2]


def with_lobed_iris(eye):
    """Training dents irises with bumps; five lobes are a deformation of another kind."""
    centre, rim = eyes.iris(eye.landmarks)
    radius = np.linalg.norm(rim - centre, axis=1).mean()
    offsets = pixel_grid(len(eye.photo)) - centre
    angles = np.arctan2(offsets[..., 1], offsets[..., 0])
    nearness = np.exp(-np.square(np.linalg.norm(offsets, axis=-1) / (2 * radius)))
    stretch = 1 + 0.35 * nearness * np.cos(5 * angles)
    return warp(to_bytes(eye.photo), centre + offsets * stretch[..., None])


def test_the_starters_regularity_falls_on_lobed_irises(sitters):
    """It takes real photos, since a synthetic iris is a few pixels wide."""
    segment = IrisSegmenter(open_model("starter", ("iris_segmenter",)))
    for eye in jaxmorph.find_eye([sitters["a"], sitters["b"]]):
        regular = iris_regularity(segment(to_bytes(eye.photo)))
        lobed = iris_regularity(segment(with_lobed_iris(eye)))
        assert lobed < regular - 0.1


def test_eyes_are_evaluated_with_their_own_measures(synthetic_faces, tmp_path, run):
    thresholds = tmp_path / "given.json"
    thresholds.write_text(THRESHOLDS)
    output = run(*EVALUATE, synthetic_faces, "--thresholds", thresholds, "--out", tmp_path / "out")
    results = json.loads(output.out)

    doomgan, _, genuine = results["quality"]
    assert doomgan["gaze"]["value"] > 0.8
    assert genuine["ir"]["count"] == 4
    assert "restoration" not in results

    # DOOMGAN was trained against the starter matcher, and the landmark morph against none.
    assert results["vulnerability"][0]["matcher_in_loss"]
    assert not results["vulnerability"][3]["matcher_in_loss"]


@pytest.mark.slow
def test_people_whom_the_matcher_was_trained_on_set_no_threshold(few_sitters, tmp_path, run):
    arguments = (*EVALUATE, few_sitters, "--out", tmp_path / "out")
    assert "trained on" in run(*arguments, code=2).err

    thresholds = tmp_path / "given.json"
    thresholds.write_text(THRESHOLDS)
    results = json.loads(run(*arguments, "--thresholds", thresholds).out)
    assert results["vulnerability"][0]["trained_people"] == 2
    assert results["vulnerability"][3]["trained_people"] == 2
