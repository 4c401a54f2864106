"""The crop of a face that each kind of matcher was trained on, as `[size, size, 3]` uint8."""

import functools
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np

from jaxmorph import backend
from jaxmorph.faces.alignment import align
from jaxmorph.faces.finding.landmarks import Face, five_points
from jaxmorph.faces.finding.predictor import DLIB_FIVE_OF_68
from jaxmorph.imaging.ranges import to_bytes, to_signed
from jaxmorph.imaging.resize import crop, linear_filter
from jaxmorph.imaging.warp import fit_similarity, rescale_points, warp_similarity
from jaxmorph.losses.reconstruction import face_boxes
from jaxmorph.models.auxiliary.mtcnn import Mtcnn
from jaxmorph.models.matchers.facenet import FaceNet

# Where ArcFace and its successors have the eyes, the nose and the mouth's corners.
ARCFACE_SIDE = 112
ARCFACE_TEMPLATE = np.array(
    [
        [38.2946, 51.6963],
        [73.5318, 51.5014],
        [56.0252, 71.7366],
        [41.5493, 92.3655],
        [70.7299, 92.2041],
    ]
)

# Where dlib's chip has its own five points.
DLIB_SIDE = 150
DLIB_PADDING = 0.25
DLIB_TEMPLATE = np.array(
    [[110.96, 46.35], [89.61, 47.90], [37.06, 46.37], [58.41, 47.91], [74.01, 87.78]]
)

MTCNN_SIDE = 256  # of the aligned photo that MTCNN searches


def dlib_chip(face: Face) -> np.ndarray:
    """Has dlib cut its own crop, since its network is sensitive to how that was resampled."""
    import dlib

    rectangle = dlib.rectangle(*face.box.astype(int).ravel().tolist())
    points = dlib.points([dlib.point(round(x), round(y)) for x, y in face.predict(5)])
    shape = dlib.full_object_detection(rectangle, points)
    return dlib.get_face_chip(np.array(face.photo), shape, size=DLIB_SIDE, padding=DLIB_PADDING)


def dlib_chip_at(photo: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    """Returns nearly `dlib_chip`, for a face whose `[68, 2]` landmarks are known."""
    transform = fit_similarity(landmarks[DLIB_FIVE_OF_68], DLIB_TEMPLATE)
    return warp_similarity(photo, transform, DLIB_SIDE)


def template_crop(face: Face, size: int = ARCFACE_SIDE) -> np.ndarray:
    """Returns ArcFace's crop, which most recent matchers take."""
    return template_crop_at(face.photo, face.landmarks, size)


def template_crop_at(
    photo: np.ndarray, landmarks: np.ndarray, size: int = ARCFACE_SIDE
) -> np.ndarray:
    """Returns `template_crop`, for a face whose `[68, 2]` landmarks are known."""
    template = rescale_points(ARCFACE_TEMPLATE, size / ARCFACE_SIDE)
    transform = fit_similarity(five_points(landmarks), template)
    return warp_similarity(photo, transform, size)


def mtcnn_cropper(detector: Mtcnn, size: int) -> Callable[[Face], np.ndarray]:
    """Makes the function for FaceNet's crop: MTCNN's box, stretched to a square."""
    detector_on_device = jax.device_put(detector)

    def crop_face(face: Face) -> np.ndarray:
        photos = align(face, MTCNN_SIDE).photo[None]
        return to_bytes(_mtcnn_crops(detector_on_device, photos, size)[0])

    return crop_face


@functools.partial(jax.jit, static_argnames="size")
@backend.full_precision()
def _mtcnn_crops(detector: Mtcnn, photos: jax.Array, size: int) -> jax.Array:
    """`[B, S, S, 3]` aligned uint8 photos to `[B, size, size, 3]` in [-1, 1]."""
    images = to_signed(photos)
    usual_box = jnp.asarray(MTCNN_SIDE * np.array(FaceNet.face_box))
    boxes, _ = face_boxes(detector, images, usual_box)
    return crop(images, boxes, size, linear_filter)
