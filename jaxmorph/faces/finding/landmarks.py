"""The face that a photo is of, and its 68 landmarks, by dlib."""

import dataclasses
import functools
import threading
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from jaxmorph.errors import InputError
from jaxmorph.faces.finding import search
from jaxmorph.faces.finding.search import Detection, Sighting
from jaxmorph.imaging.warp import rescale_points, resize, transform_points
from jaxmorph.progress import note
from jaxmorph.weights.packages import package_file

PREDICTOR_SHA256 = {
    5: "c4b1e9804792707d3a405c2c16a80a20269e6675021f64a41d30fffafbc41888",
    68: "fbdc2cb80eb9aa7a758672cbfdda32ba6300efe9b6e6c7a299ff7e736b11b92f",
}
FIVE_OF_68 = [45, 42, 36, 39, 33]  # the points of dlib's smaller predictor
SMALLEST_PREDICTION_WIDTH = (
    250  # the predictor answers in whole pixels, so small faces are enlarged for it
)
SMALLEST_FACE = 28  # in the photo's own pixels
FEATURES = 0.25  # the eyes and mouth reach this far from the middle of a face's box, in its widths
RULES = ("central", "largest")
# A portrait is framed on its face: that is so much of the longer side wide, and so many of its widths off the middle.
PORTRAIT_WIDTH, PORTRAIT_OFFSET = 1 / 3, 0.2

Choice = str | int | None  # one of `RULES`, or a face's number from the left, starting at 1

_loading = threading.Lock()


@functools.cache
def _predictor(points: int) -> Any:
    import dlib

    name = f"models/shape_predictor_{points}_face_landmarks.dat"
    return dlib.shape_predictor(
        str(package_file("face_recognition_models", name, PREDICTOR_SHA256[points]))
    )


@dataclasses.dataclass
class Face:
    photo: np.ndarray  # the right way up
    box: np.ndarray  # two corners, [2, 2]
    aligned: bool = False
    turns: int = 0  # quarter turns, anticlockwise, from the photo as it was given
    tilt: float = 0.0  # degrees clockwise about the box's centre, where the head leans too far for the predictor
    is_marked: bool = False  # its landmarks were given, so nothing is predicted
    label: str = ""  # names its photo in messages

    @classmethod
    def prepared(cls, photo: np.ndarray, landmarks: np.ndarray) -> "Face":
        """An aligned photo whose landmarks are known."""
        centre, half = landmarks.mean(0), 0.55 * np.ptp(landmarks[:, 0])
        face = cls(photo, np.array([centre - half, centre + half]), aligned=True)
        face.landmarks = landmarks
        return face

    @classmethod
    def at(cls, photo: np.ndarray, place: Sequence[float], label: str = "") -> "Face":
        """The face whose `place` was found earlier in that photo."""
        *corners, turns, tilt = place
        upright = search.turned(photo, int(turns))
        return cls(upright, np.reshape(corners, (2, 2)), turns=int(turns), tilt=tilt, label=label)

    @property
    def place(self) -> list[float]:
        return [*self.box.ravel().tolist(), self.turns, self.tilt]

    @property
    def from_original(self) -> np.ndarray:
        """The 2x3 transform from the pixels of the photo as it was given."""
        return search.turning(self.photo.shape, self.turns)

    @functools.cached_property
    def landmarks(self) -> np.ndarray:
        return self.predict(68)

    def predict(self, points: int) -> np.ndarray:
        """`[points, 2]` in the photo's pixels, by dlib's 68- or 5-point predictor."""
        import dlib

        if self.is_marked:
            return self.landmarks[FIVE_OF_68] if points == 5 else self.landmarks
        width = self.box[1, 0] - self.box[0, 0]
        if self.tilt:
            side = int(3 * width)
            transform = search.levelling(self.box.mean(0), self.tilt, 1, side)
            level = Face(
                search.cut_square(self.photo, transform, side),
                self.box - self.box.mean(0) + (side - 1) / 2,
            )
            return transform_points(cv2.invertAffineTransform(transform), level.predict(points))
        left, top = origin = np.maximum(self.box[0] - width, 0).astype(int)
        region = self.photo[top : int(self.box[1, 1] + width), left : int(self.box[1, 0] + width)]
        factor = int(np.ceil(SMALLEST_PREDICTION_WIDTH / width))
        region = np.ascontiguousarray(
            resize(region, factor * region.shape[1], factor * region.shape[0])
        )
        box = dlib.rectangle(
            *np.round(rescale_points(self.box - origin, factor)).astype(int).ravel().tolist()
        )
        with _loading:
            predictor = _predictor(points)
        found = np.array([(point.x, point.y) for point in predictor(region, box).parts()], float)
        return rescale_points(found, 1 / factor) + origin


def find_face(photo: np.ndarray | Face, label: str, face: Choice = None) -> Face:
    """The one face that the photo is of, or that `face` chooses. `label` names the photo in errors."""
    if isinstance(photo, Face):  # chosen already
        return photo
    sighting = _look(photo, check_choice(face))
    if sighting is None:
        raise InputError(f"{label}: no face found")
    return chosen_face(sighting, label, face)


def count_faces(photo: np.ndarray) -> int:
    """How many a number can choose from."""
    sighting = _look(photo, 1)
    return len(sighting.faces) if sighting else 0


def check_choice(face: Choice) -> Choice:
    is_number = isinstance(face, int | np.integer) and not isinstance(face, bool) and face >= 1
    if not (face is None or is_number or (isinstance(face, str) and face in RULES)):
        raise InputError(
            f"face {face!r}: give {', '.join(RULES)}, or a number from 1, counted from the left"
        )
    return face


def _look(photo: np.ndarray, face: Choice) -> Sighting | None:
    """A number may mean someone in the background. The rules choose among the others."""
    counted = search.FOREGROUND if face is None or face in RULES else search.EVERYONE
    return search.search(photo, search.sweeps_for(photo), counted)


def chosen_face(sighting: Sighting, label: str, face: Choice = None) -> Face:
    chosen = _choose(sighting, label, face)
    if len(sighting.faces) > 1 and not chosen.tilt:
        chosen = search.levelled(sighting.photo, chosen)
    check_width(chosen.width, label)
    features = chosen.centre + FEATURES * chosen.width * np.array([[-1], [1]])
    if (features < 0).any() or (features >= sighting.photo.shape[1::-1]).any():
        raise InputError(f"{label}: no face found but one that the photo's edge cuts off")
    return Face(sighting.photo, chosen.box, turns=sighting.turns, tilt=chosen.tilt, label=label)


def check_width(width: float, label: str) -> None:
    if width < SMALLEST_FACE:
        raise InputError(
            f"{label}: the face is {width:.0f} px wide, and needs at least {SMALLEST_FACE}"
        )


def _choose(sighting: Sighting, label: str, face: Choice) -> Detection:
    faces, sides = sighting.faces, np.array(sighting.photo.shape[1::-1])
    if face is not None and not isinstance(face, str):
        if face > len(faces):
            raise InputError(f"{label}: has no face {face}; {len(faces)} found")
        return faces[face - 1]
    if len(faces) == 1:
        return faces[0]
    if face == "largest":
        # The detector's boxes come in steps of a fifth, so the landmarks say which face is larger.
        return max(
            faces,
            key=lambda each: Face(sighting.photo, each.box, tilt=each.tilt).landmarks.var(0).sum(),
        )
    offsets = [np.hypot(*(each.centre - sides / 2)) for each in faces]
    central = faces[np.argmin(offsets)]
    if face == "central":
        return central
    is_framed = (
        central.width >= PORTRAIT_WIDTH * sides.max()
        and min(offsets) <= PORTRAIT_OFFSET * central.width
    )
    if not is_framed:
        raise InputError(
            f"{label}: {len(faces)} faces found; crop the photo to one, "
            "or give --face central, largest or a number from the left"
        )
    note(f"{label}: {len(faces)} faces found; using the one that the photo is framed on")
    return central
