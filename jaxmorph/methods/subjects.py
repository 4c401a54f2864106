"""What matchers and detectors look at in a photo: its face, or one eye."""

import numpy as np

from jaxmorph.faces.eyes import cut_eye
from jaxmorph.faces.finding.landmarks import Face, find_face

EYE_SIDE = 256


def find_subject(photo: np.ndarray | Face, label: str, eye: str) -> Face | np.ndarray:
    """The face or, if `eye` names a side, that eye's square."""
    return cut_eye(photo, label, eye, EYE_SIDE) if eye else find_face(photo, label)
