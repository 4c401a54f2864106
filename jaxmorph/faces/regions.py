"""The parts of a face, as indices into dlib's 68 landmarks."""

import numpy as np

JAW = np.r_[0:17]
BROWS = np.r_[17:27]
NOSE = np.r_[27:36]
EYES = np.r_[36:48]
MOUTH = np.r_[48:68]
CHEEKS = np.r_[
    28:31, 2, 3, 13, 14
]  # the nose's ridge and the jaw's sides: their hull is mostly skin
STEADY = np.r_[0:4, 13:48]  # hardly moved by a smile
# Each landmark's counterpart on the other side of the face.
MIRRORED = np.r_[
    16:-1:-1,
    26:16:-1,
    27:31,
    35:30:-1,
    45:41:-1,
    47,
    46,
    39:35:-1,
    41,
    40,
    54:47:-1,
    59:54:-1,
    64:59:-1,
    67:64:-1,
]


def eye_line(landmarks: np.ndarray) -> np.ndarray:
    """From the centre of the eye on the photo's left to that of the other."""
    return landmarks[42:48].mean(0) - landmarks[36:42].mean(0)


def eye_distance(landmarks: np.ndarray) -> float:
    return float(np.linalg.norm(eye_line(landmarks)))


def with_forehead(landmarks: np.ndarray, height: float = 0.4) -> np.ndarray:
    """The landmarks, and the brows again, `height` eye distances higher."""
    x, y = eye_line(landmarks)
    return np.vstack([landmarks, landmarks[18:26] + height * np.array([y, -x])])


def symmetric(moves: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    """The part of the landmarks' `moves` that both halves of the face share. A turn of the head has little."""
    axis = eye_line(landmarks) / eye_distance(landmarks)
    reflected = moves[MIRRORED] - 2 * np.outer(moves[MIRRORED] @ axis, axis)
    return (moves + reflected) / 2
