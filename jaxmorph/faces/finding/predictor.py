"""dlib's landmark predictors (Kazemi and Sullivan 2014), of 68 points and of 5."""

import functools
import threading
from typing import Any

import numpy as np

from jaxmorph.faces.finding.turning import level_square
from jaxmorph.imaging.warp import rescale_points, resize, transform_points
from jaxmorph.weights.packages import package_file

PREDICTOR_SHA256 = {
    5: "c4b1e9804792707d3a405c2c16a80a20269e6675021f64a41d30fffafbc41888",
    68: "fbdc2cb80eb9aa7a758672cbfdda32ba6300efe9b6e6c7a299ff7e736b11b92f",
}
# The smaller predictor's points among the 68: the eyes' corners, and the base of the nose.
DLIB_FIVE_OF_68 = [45, 42, 36, 39, 33]
# The predictors answer in whole pixels, so a narrower face is enlarged for them.
SMALLEST_WIDTH = 250

_loading = threading.Lock()  # so that threads which start together read 100 MB only once


def predict_landmarks(photo: np.ndarray, box: np.ndarray, tilt: float, points: int) -> np.ndarray:
    """Returns `[points, 2]` landmarks, in the photo's pixels.

    Args:
        photo: `[H, W, 3]` uint8, the right way up.
        box: `[2, 2]`: the top left and bottom right of the face, as if it had no tilt.
        tilt: The degrees by which the head leans clockwise, about the box's centre.
        points: 68 or 5.
    """
    if tilt == 0:
        return _predict_level(photo, box, points)

    centre = box.mean(axis=0)
    side = int(3 * (box[1, 0] - box[0, 0]))
    square, to_photo = level_square(photo, centre, tilt, side)
    box_in_square = box - centre + (side - 1) / 2
    return transform_points(to_photo, _predict_level(square, box_in_square, points))


def _predict_level(photo: np.ndarray, box: np.ndarray, points: int) -> np.ndarray:
    import dlib

    width = box[1, 0] - box[0, 0]
    origin = np.maximum(box[0] - width, 0).astype(int)
    left, top = origin
    right, bottom = (box[1] + width).astype(int)
    region = photo[top:bottom, left:right]

    factor = int(np.ceil(SMALLEST_WIDTH / width))
    enlarged = resize(region, factor * region.shape[1], factor * region.shape[0])
    corners = np.round(rescale_points(box - origin, factor)).astype(int)

    with _loading:
        predictor = _load_predictor(points)
    shape = predictor(np.ascontiguousarray(enlarged), dlib.rectangle(*corners.ravel().tolist()))
    landmarks = np.array([(point.x, point.y) for point in shape.parts()], float)
    return rescale_points(landmarks, 1 / factor) + origin


@functools.cache
def _load_predictor(points: int) -> Any:
    import dlib

    name = f"models/shape_predictor_{points}_face_landmarks.dat"
    path = package_file("face_recognition_models", name, PREDICTOR_SHA256[points])
    return dlib.shape_predictor(str(path))
