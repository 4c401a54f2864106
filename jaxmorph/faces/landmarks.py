"""Finds the face in a photo, and its 68 landmarks, with dlib."""

import contextlib
import dataclasses
import functools
import threading
from typing import Any

import numpy as np

from jaxmorph import files
from jaxmorph.errors import InputError
from jaxmorph.imaging.warp import rescale_points, resize
from jaxmorph.weights.packages import package_file

PREDICTOR_SHA256 = {
    5: "c4b1e9804792707d3a405c2c16a80a20269e6675021f64a41d30fffafbc41888",
    68: "fbdc2cb80eb9aa7a758672cbfdda32ba6300efe9b6e6c7a299ff7e736b11b92f",
}
# The detector sees faces of about 70 px and more. The second, slower search finds smaller ones.
SEARCH_SIDES = (512, 1536)
BYSTANDER_WIDTH = 0.5  # a face under this share of the largest one's width is in the background
SMALLEST_PREDICTION_WIDTH = 250  # the predictor answers in whole pixels, so small faces are enlarged for it

_detectors, _loading = threading.local(), threading.Lock()


def _new_detector() -> Any:
    """dlib takes half a second to unpack its own, and no time to read a saved one."""
    import dlib

    if (saved := files.cache_folder() / f"hog-{dlib.__version__}.svm").is_file():
        return dlib.fhog_object_detector(str(saved))
    detector = dlib.get_frontal_face_detector()
    with contextlib.suppress(OSError, RuntimeError), files.staged(saved) as draft:  # a home folder may be read-only
        detector.save(str(draft))
    return detector


@functools.cache
def _predictor(points: int) -> Any:
    import dlib

    name = f"models/shape_predictor_{points}_face_landmarks.dat"
    return dlib.shape_predictor(str(package_file("face_recognition_models", name, PREDICTOR_SHA256[points])))


@dataclasses.dataclass
class Face:
    photo: np.ndarray
    box: np.ndarray  # two corners, [2, 2]
    aligned: bool = False

    @classmethod
    def prepared(cls, photo: np.ndarray, landmarks: np.ndarray) -> "Face":
        """An aligned photo whose landmarks are known."""
        centre, half = landmarks.mean(0), 0.55 * np.ptp(landmarks[:, 0])
        face = cls(photo, np.array([centre - half, centre + half]), aligned=True)
        face.landmarks = landmarks
        return face

    @functools.cached_property
    def landmarks(self) -> np.ndarray:
        return self.predict(68)

    def predict(self, points: int) -> np.ndarray:
        """`[points, 2]` in the photo's pixels, by dlib's 68- or 5-point predictor."""
        import dlib

        width = self.box[1, 0] - self.box[0, 0]
        left, top = origin = np.maximum(self.box[0] - width, 0).astype(int)
        region = self.photo[top : int(self.box[1, 1] + width), left : int(self.box[1, 0] + width)]
        factor = int(np.ceil(SMALLEST_PREDICTION_WIDTH / width))
        region = np.ascontiguousarray(resize(region, factor * region.shape[1], factor * region.shape[0]))
        box = dlib.rectangle(*np.round(rescale_points(self.box - origin, factor)).astype(int).ravel().tolist())
        with _loading:
            predictor = _predictor(points)
        found = np.array([(point.x, point.y) for point in predictor(region, box).parts()], float)
        return rescale_points(found, 1 / factor) + origin


def find_face(photo: np.ndarray, label: str) -> Face:
    """The one face that the photo is of. `label` names the photo in errors."""
    if (face := search_face(photo, label, SEARCH_SIDES)) is None:
        raise InputError(f"{label}: no face found")
    return face


def search_face(photo: np.ndarray, label: str, search_sides: tuple[int, ...]) -> Face | None:
    if not hasattr(_detectors, "hog"):  # a detector holds the image it is working on
        _detectors.hog = _new_detector()
    sides = np.array(photo.shape[1::-1])
    for longest in search_sides:
        searched = np.maximum(np.round(sides * longest / sides.max()), 1).astype(int)
        found = _detectors.hog(np.ascontiguousarray(resize(photo, *searched)), 0)
        if found:
            break
    else:
        return None
    largest = max(found, key=lambda box: box.width())
    if (count := sum(box.width() > BYSTANDER_WIDTH * largest.width() for box in found)) > 1:
        raise InputError(f"{label}: {count} faces found; crop the photo to one")
    corners = np.array([[largest.left(), largest.top()], [largest.right(), largest.bottom()]])
    return Face(photo, rescale_points(corners, sides / searched))
