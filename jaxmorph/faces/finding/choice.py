"""Which of the faces in a photo is meant."""

import numpy as np

from jaxmorph.errors import InputError
from jaxmorph.faces.finding.hog import Detection
from jaxmorph.faces.finding.predictor import predict_landmarks
from jaxmorph.faces.finding.search import Sighting
from jaxmorph.imaging.warp import sides_of
from jaxmorph.progress import note

RULES = ("central", "largest")
Choice = str | int | None  # one of `RULES`, or a face's number from the left, starting at 1

# A portrait is framed on its face.
LEAST_PORTRAIT_WIDTH = 1 / 3  # of the photo's longer side
MOST_PORTRAIT_OFFSET = 0.2  # from the photo's middle, in widths of the face


def check_choice(face: Choice) -> Choice:
    """Returns the choice, if it is one."""
    is_rule = isinstance(face, str) and face in RULES
    is_number = isinstance(face, int | np.integer) and not isinstance(face, bool) and face >= 1
    if face is None or is_rule or is_number:
        return face
    raise InputError(
        f"face {face!r}: give {', '.join(RULES)}, or a number from 1, counted from the left"
    )


def choose(sighting: Sighting, label: str, face: Choice) -> Detection:
    """Returns the chosen face. Without a choice, several are refused unless one is a portrait's."""
    faces = sighting.faces
    if face is not None and not isinstance(face, str):
        if face > len(faces):
            raise InputError(f"{label}: has no face {face}; {len(faces)} found")
        return faces[face - 1]
    if len(faces) == 1:
        return faces[0]
    if face == "largest":
        return max(faces, key=lambda each: _spread_of_landmarks(sighting.photo, each))

    central = min(faces, key=lambda each: offset_from_middle(sighting.photo, each))
    if face == "central":
        return central
    if not _is_framed_on(sighting.photo, central):
        raise InputError(
            f"{label}: {len(faces)} faces found; crop the photo to one, "
            "or give --face central, largest or a number from the left"
        )
    note(f"{label}: {len(faces)} faces found; using the one that the photo is framed on")
    return central


def offset_from_middle(photo: np.ndarray, face: Detection) -> float:
    return float(np.linalg.norm(face.centre - sides_of(photo) / 2))


def _spread_of_landmarks(photo: np.ndarray, face: Detection) -> float:
    """Measures a face's size more finely than the detector, whose boxes grow by a fifth a step."""
    landmarks = predict_landmarks(photo, face.box, face.tilt, 68)
    return float(landmarks.var(axis=0).sum())


def _is_framed_on(photo: np.ndarray, face: Detection) -> bool:
    is_large = face.width >= LEAST_PORTRAIT_WIDTH * max(photo.shape[:2])
    return is_large and offset_from_middle(photo, face) <= MOST_PORTRAIT_OFFSET * face.width
