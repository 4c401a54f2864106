"""dlib's HOG face detector (Dalal and Triggs 2005), on pictures of any size."""

import contextlib
import itertools
import threading
from typing import Any, NamedTuple

import cv2
import numpy as np

from jaxmorph.imaging.warp import rescale_points, sides_of
from jaxmorph.io import files

SMALLEST_BOX = 73  # the smallest face that it sees, in the pixels that it is shown
ROLLED_FILTERS = (3, 4)  # of its five filters, those for a head that leans to either side
# Tiles bound the memory that a large picture takes.
TILE = 2304
TILE_OVERLAP = 320

_per_thread = threading.local()  # a detector holds the picture that it is working on


class Detection(NamedTuple):
    box: np.ndarray  # [2, 2]: the top left and bottom right of the face, as if it had no tilt
    score: float  # above 0, and higher the surer the detector is
    is_rolled: bool = False  # whether one of `ROLLED_FILTERS` found it
    tilt: float = 0.0  # degrees clockwise

    @property
    def width(self) -> float:
        return float(self.box[1, 0] - self.box[0, 0])

    @property
    def centre(self) -> np.ndarray:
        return self.box.mean(axis=0)

    def is_same_face(self, other: "Detection") -> bool:
        """Says whether the centre of either box lies in the other."""
        offset = np.abs(self.centre - other.centre).max()
        return bool(offset < max(self.width, other.width) / 2)


def detect(picture: np.ndarray) -> list[Detection]:
    """Runs the detector once, on an `[H, W, 3]` uint8 picture as it is."""
    if not hasattr(_per_thread, "detector"):
        _per_thread.detector = load_detector()
    rectangles, scores, filters = _per_thread.detector.run(np.ascontiguousarray(picture), 0, 0.0)

    detections = []
    for rectangle, score, filter_index in zip(rectangles, scores, filters, strict=True):
        box = np.array(
            [[rectangle.left(), rectangle.top()], [rectangle.right(), rectangle.bottom()]]
        )
        detections.append(Detection(box, score, is_rolled=filter_index in ROLLED_FILTERS))
    return detections


def detect_resized(
    resized: np.ndarray, photo_sides: np.ndarray, margin: float = 0.0
) -> list[Detection]:
    """Finds the faces in a resized photo, best first, with boxes in the photo's own pixels.

    `margin` is added all round, as a share of the longer side, for a face that fills the frame.
    """
    to_photo = photo_sides / sides_of(resized)
    border = round(margin * max(resized.shape[:2]))
    if border:
        resized = cv2.copyMakeBorder(resized, border, border, border, border, cv2.BORDER_REPLICATE)

    faces: list[Detection] = []
    height, width = resized.shape[:2]
    for top, left in itertools.product(_tile_starts(height), _tile_starts(width)):
        of_earlier_tiles = list(faces)
        origin = np.array([left, top]) - border
        for face in detect(resized[top : top + TILE, left : left + TILE]):
            face = face._replace(box=rescale_points(face.box + origin, to_photo))
            if not any(known.is_same_face(face) for known in of_earlier_tiles):
                faces.append(face)
    return sorted(faces, key=lambda face: face.score, reverse=True)


def _tile_starts(length: int) -> range:
    return range(0, max(length - TILE_OVERLAP, 1), TILE - TILE_OVERLAP)


def load_detector() -> Any:
    """dlib takes half a second to unpack its own detector, so a copy is kept in the cache."""
    import dlib

    cached = files.cache_folder() / f"hog-{dlib.__version__}.svm"
    with contextlib.suppress(RuntimeError, MemoryError):  # absent or damaged, it is written again
        return dlib.fhog_object_detector(str(cached))

    detector = dlib.get_frontal_face_detector()
    # A home folder may be read-only.
    with contextlib.suppress(OSError, RuntimeError), files.staged(cached) as draft:
        detector.save(str(draft))
    return detector
