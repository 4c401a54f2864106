"""A face as a mirror, or a phone's front camera, shows it."""

import dataclasses

import cv2

from jaxmorph.faces.finding.landmarks import Face
from jaxmorph.faces.regions import MIRRORED


def mirrored(face: Face) -> Face:
    """The face flipped left to right. Its landmarks are flipped with it, not found again."""
    last_column = face.photo.shape[1] - 1

    # The box's left and right edges change places.
    box = face.box.copy()
    box[:, 0] = last_column - face.box[::-1, 0]

    landmarks = face.landmarks[MIRRORED]
    landmarks[:, 0] = last_column - landmarks[:, 0]

    mirror = dataclasses.replace(face, photo=cv2.flip(face.photo, 1), box=box, tilt=-face.tilt)
    mirror.landmarks = landmarks
    return mirror
