import json

import numpy as np
import pytest

import jaxmorph
from jaxmorph.evaluation.report import outputs
from jaxmorph.faces import eyes
from jaxmorph.imaging.warp import pixel_grid, warp
from jaxmorph.io.photos import to_bytes
from jaxmorph.methods.iris import IrisSegmenter
from jaxmorph.metrics.ocular import iris_regularity
from jaxmorph.weights.catalogue import open_model


@pytest.fixture(scope="module")
def two(sitters):
    return jaxmorph.find_eye([sitters["a"], sitters["b"]])


def test_an_eye_image_gives_what_its_face_photo_gives(sitters, two):
    wide = np.pad(two[0].photo, ((0, 0), (40, 40), (0, 0)), "edge")
    np.testing.assert_allclose(jaxmorph.find_eye(wide).landmarks, two[0].landmarks, atol=0.01)
    right = jaxmorph.find_eye(sitters["a"], "center,extension", eye="right")
    assert (
        right.landmarks.shape == (15, 2)
        and np.abs(right.photo - two[0].photo[:, ::-1]).mean()
        < np.abs(right.photo - two[0].photo).mean()
    )


def test_a_picture_without_an_eye_is_refused(sitters):
    for picture in (
        np.full((200, 200, 3), 128, np.uint8),
        sitters["a"][:200, :200],
        sitters["a"][700:, 300:600],
    ):
        with pytest.raises(jaxmorph.InputError, match="no face or eye found"):
            jaxmorph.morph(picture, sitters["b"], "doomgan")


@pytest.mark.parametrize(
    ("method", "size", "tolerance"), [("ocular-landmark", 256, 0.01), ("doomgan", 128, 0.1)]
)
def test_the_ends_are_the_two_eyes_and_the_middle_lies_between(method, size, tolerance, sitters):
    photos = sitters["a"], sitters["b"]
    sources = [eye.photo for eye in jaxmorph.find_eye(photos, size=size)]
    (near_a, far_b), middle, (far_a, near_b) = (
        [np.abs(jaxmorph.morph(*photos, method, alpha) - x).mean() for x in sources]
        for alpha in (0, 0.5, 1)
    )
    assert (
        max(near_a, near_b) < tolerance
        and near_a < middle[0] < far_a
        and near_b < middle[1] < far_b
    )


def test_the_starters_regularity_falls_on_lobed_irises(two):
    """Training dents irises with bumps; this deformation is of another kind."""
    segment = IrisSegmenter(open_model("starter", ("iris_segmenter",)))
    for eye in two:
        centre, rim = eyes.iris(eye.landmarks)
        offsets = pixel_grid(256) - centre
        reach = np.exp(
            -np.square(np.hypot(*offsets.T).T / np.linalg.norm(rim - centre, axis=1).mean() / 2)
        )
        lobes = 1 + 0.35 * reach * np.cos(5 * np.arctan2(offsets[..., 1], offsets[..., 0]))
        photo = to_bytes(eye.photo)
        assert (
            iris_regularity(segment(warp(photo, centre + offsets * lobes[..., None])))
            < iris_regularity(segment(photo)) - 0.1
        )


def test_eyes_are_evaluated_with_their_own_measures(few_sitters, tmp_path, run, monkeypatch):
    monkeypatch.setattr(outputs, "write_report", lambda *_: None)
    arguments = (
        "evaluate",
        few_sitters,
        "--method",
        "doomgan,ocular-landmark",
        "--out",
        tmp_path,
        "--json",
    )
    assert "trained on" in run(*arguments, code=2).err  # the starter matcher knows these people
    (tmp_path / "given.json").write_text('{"starter": [0.5, true], "starter-vit": [0.5, true]}')
    results = json.loads(run(*arguments, "--thresholds", tmp_path / "given.json").out)
    doomgan, _, genuine = results["quality"]
    assert (
        doomgan["gaze"]["value"] > 0.8
        and genuine["ir"]["count"] == 2
        and "restoration" not in results
    )
    assert [
        (row["matcher_in_loss"], row["trained_people"]) for row in results["vulnerability"][::3]
    ] == [
        (True, 2),
        (False, 2),
    ]
