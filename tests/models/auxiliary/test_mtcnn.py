import jax
import numpy as np
import pytest
import skimage.data

from jaxmorph.faces.alignment import align
from jaxmorph.faces.finding.landmarks import find_face
from jaxmorph.imaging.ranges import to_signed
from jaxmorph.io.photos import read_photo
from jaxmorph.losses.reconstruction import face_boxes
from jaxmorph.models.auxiliary.boxes import suppress
from jaxmorph.weights.catalogue import open_model
from tests.support.parity import Case, channels_first

JAW_POINTS = 17  # the first of the 68 landmarks, which MTCNN's box may cut


@pytest.fixture(scope="module")
def detector():
    return open_model("mtcnn", ("mtcnn",)).part("detector")


@pytest.mark.parametrize("stage", ["pnet", "rnet", "onet"])
def test_stage_matches_facenet_pytorch(detector, stage, both_forms):
    case = Case("mtcnn")
    run = jax.jit(lambda network, x: network(x))
    results = run(getattr(detector, stage), case.images(f"{stage}_input"))

    is_face = results[-1]
    outputs = {f"{stage}_box": results[0], f"{stage}_prob": np.stack([1 - is_face, is_face], -1)}
    if stage == "onet":
        outputs["onet_points"] = results[1]
    if stage == "pnet":  # its outputs are maps
        outputs = {name: channels_first(x) for name, x in outputs.items()}
    case.check_some(outputs)


def test_cascade_matches_facenet_pytorch(detector, both_forms):
    detect = jax.jit(lambda network, x: network(x, smallest_face=20, candidates=(1024, 512, 32)))
    faces = jax.device_get(detect(detector, to_signed(skimage.data.astronaut())[None]))

    found = faces.scores[0] > 0
    outputs = {
        "astronaut_probs": faces.scores[0, found],
        "astronaut_boxes": faces.boxes[0, found],
        "astronaut_points": faces.points[0, found],
    }
    Case("mtcnn").check_some(outputs)


def test_suppression_is_greedy():
    random = np.random.default_rng(0)
    compiled = jax.jit(suppress)
    for _ in range(20):
        scores = random.random(24).astype(np.float32)
        scores[random.random(24) < 0.2] = 0
        clashes = random.random((24, 24)) < 0.1
        clashes |= clashes.T

        kept = []
        for box in np.argsort(-scores):
            if scores[box] > 0 and not clashes[box, kept].any():
                kept.append(box)
        assert np.flatnonzero(compiled(scores, clashes)).tolist() == sorted(kept)


def assert_faces_are_boxed_and_a_blank_is_not(detector, photos, side):
    faces = [align(find_face(photo, "photo"), side) for photo in photos]
    blank = np.full((side, side, 3), 128, np.uint8)
    images = to_signed(np.stack([face.photo for face in faces] + [blank]))
    fallback = np.tile(np.float32([32, 35, 220, 223]) * side / 256, (len(images), 1))

    boxes, found = jax.device_get(jax.jit(face_boxes)(detector, images, fallback))

    assert found[:-1].all()
    for box, face in zip(boxes[:-1], faces, strict=True):
        inner_points = face.landmarks[JAW_POINTS:]
        assert (inner_points > box[:2]).all()
        assert (inner_points < box[2:]).all()
        assert box[2] - box[0] < 0.7 * side
    assert not found[-1]
    assert (boxes[-1] == fallback[-1]).all()


def test_the_identity_crop_finds_faces_and_falls_back_without_one(detector, synthetic_sitters):
    photos = [synthetic_sitters["a"], synthetic_sitters["b"]]
    assert_faces_are_boxed_and_a_blank_is_not(detector, photos, side=128)


@pytest.mark.slow
def test_the_identity_crop_finds_real_faces(detector, london):
    photos = [read_photo(path) for path in sorted(london.glob("*/*.jpg"))[::21]]
    assert_faces_are_boxed_and_a_blank_is_not(detector, photos, side=256)
