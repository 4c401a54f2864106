"""What matchers and detectors look at in a photo: its face, or one eye."""

from typing import TypeAlias

import numpy as np

from jaxmorph.faces.eyes import cut_eye
from jaxmorph.faces.finding.landmarks import Face, find_face

EYE_SIDE = 256

# An eye is a square of `[EYE_SIDE, EYE_SIDE, 3]` uint8.
FaceOrEye: TypeAlias = Face | np.ndarray


def find_subject(photo: np.ndarray | Face, label: str, eye: str) -> FaceOrEye:
    """The photo's face or, if `eye` names a side, that eye. `label` names the photo in errors."""
    if eye:
        return cut_eye(photo, label, eye, EYE_SIDE)
    return find_face(photo, label)
