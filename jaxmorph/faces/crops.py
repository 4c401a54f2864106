"""The crop of a face that each kind of matcher expects."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np

from jaxmorph import backend
from jaxmorph.faces.alignment import align
from jaxmorph.faces.finding.landmarks import Face
from jaxmorph.imaging.resize import crop, linear_filter
from jaxmorph.imaging.warp import fit_similarity, rescale_points, warp_similarity
from jaxmorph.io.photos import to_bytes, to_signed
from jaxmorph.losses.reconstruction import face_boxes
from jaxmorph.models.auxiliary.mtcnn import Mtcnn
from jaxmorph.models.matchers.facenet import FaceNet

SEARCHED_SIDE = 256
TEMPLATE_112 = np.array(
    [
        [38.2946, 51.6963],
        [73.5318, 51.5014],
        [56.0252, 71.7366],
        [41.5493, 92.3655],
        [70.7299, 92.2041],
    ]
)
TEMPLATE_DLIB = np.array(
    [[110.96, 46.35], [89.61, 47.90], [37.06, 46.37], [58.41, 47.91], [74.01, 87.78]]
)


def dlib_chip(face: Face) -> np.ndarray:
    """Cut by dlib itself, since the network is sensitive to how its input was resampled."""
    import dlib

    points = dlib.points([dlib.point(round(x), round(y)) for x, y in face.predict(5)])
    shape = dlib.full_object_detection(
        dlib.rectangle(*face.box.astype(int).ravel().tolist()), points
    )
    return dlib.get_face_chip(np.array(face.photo), shape, size=150, padding=0.25)


def dlib_chip_at(photo: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    """Nearly `dlib_chip`, for a face whose 68 landmarks are already known."""
    return warp_similarity(
        photo, fit_similarity(landmarks[[45, 42, 36, 39, 33]], TEMPLATE_DLIB), 150
    )


def template_crop(face: Face, size: int = 112) -> np.ndarray:
    return template_crop_at(face.photo, face.landmarks, size)


def template_crop_at(photo: np.ndarray, marks: np.ndarray, size: int = 112) -> np.ndarray:
    five = np.array([marks[36:42].mean(0), marks[42:48].mean(0), marks[30], marks[48], marks[54]])
    return warp_similarity(
        photo, fit_similarity(five, rescale_points(TEMPLATE_112, size / 112)), size
    )


def mtcnn_cropper(detector: Mtcnn, size: int) -> Callable[[Face], np.ndarray]:
    """FaceNet's crop: MTCNN's box in the aligned photo, stretched to a square."""

    @jax.jit
    @backend.full_precision()
    def cut(detector: Mtcnn, photos: jax.Array) -> jax.Array:
        images, usual = to_signed(photos), SEARCHED_SIDE * np.array(FaceNet.face_box)
        return crop(
            images, face_boxes(detector, images, jnp.asarray(usual))[0], size, linear_filter
        )

    on_device = jax.device_put(detector)
    return lambda face: to_bytes(cut(on_device, align(face, SEARCHED_SIDE).photo[None])[0])
