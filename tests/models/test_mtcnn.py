import jax
import numpy as np
import pytest
import skimage.data

from jaxmorph.faces.alignment import align
from jaxmorph.faces.finding.landmarks import find_face
from jaxmorph.io.photos import read_photo, to_signed
from jaxmorph.losses.reconstruction import face_boxes
from jaxmorph.models.auxiliary.boxes import suppress
from jaxmorph.weights.catalogue import open_model
from tests.support.parity import Case, channels_first


@pytest.fixture(scope="module")
def detector():
    return open_model("mtcnn", ("mtcnn",)).part("detector")


@pytest.mark.parametrize("stage", ["pnet", "rnet", "onet"])
def test_stage_matches_facenet_pytorch(detector, stage):
    case = Case("mtcnn")
    *regressions, face = jax.jit(lambda net, x: net(x))(
        getattr(detector, stage), case.images(f"{stage}_input")
    )
    outputs = dict(zip(("box", "points"), regressions, strict=False)) | {
        "prob": np.stack([1 - face, face], -1)
    }
    case.check_some(
        {f"{stage}_{name}": channels_first(x) if x.ndim == 4 else x for name, x in outputs.items()}
    )


def test_cascade_matches_facenet_pytorch(detector):
    faces = jax.jit(lambda net, x: net(x, 20, (1024, 512, 32)))(
        detector, to_signed(skimage.data.astronaut())[None]
    )
    found = np.asarray(faces.scores[0] > 0)
    outputs = dict(zip(("probs", "boxes", "points"), faces, strict=True))
    Case("mtcnn").check_some(
        {f"astronaut_{name}": np.asarray(x)[0, found] for name, x in outputs.items()}
    )


def test_suppression_is_greedy():
    random, compiled = np.random.default_rng(0), jax.jit(suppress)
    for _ in range(20):
        scores = (random.random(24) * (random.random(24) < 0.8)).astype(np.float32)
        clashes = random.random((24, 24)) < 0.1
        clashes |= clashes.T
        kept = []
        for box in np.argsort(-scores):
            if scores[box] and not clashes[box, kept].any():
                kept.append(box)
        assert np.flatnonzero(compiled(scores, clashes)).tolist() == sorted(kept)


def test_identity_crop_finds_real_faces_and_falls_back_without_one(detector, london):
    aligned = [
        align(find_face(read_photo(path), path.name), 256)
        for path in sorted(london.glob("*/*.jpg"))[::21]
    ]
    images = to_signed(
        np.stack([face.photo for face in aligned] + [np.full((256, 256, 3), 128, np.uint8)])
    )
    fixed = np.tile(np.float32([32, 35, 220, 223]), (len(images), 1))
    boxes, found = map(np.asarray, jax.jit(face_boxes)(detector, images, fixed))
    assert found.tolist() == [True] * len(aligned) + [False]
    assert (boxes[-1] == fixed[-1]).all()
    for box, face in zip(boxes, aligned, strict=False):
        inner = face.landmarks[17:]
        assert (inner > box[:2]).all() and (inner < box[2:]).all() and box[2] - box[0] < 180
