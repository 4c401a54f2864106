"""A face as a mirror, or a phone's front camera, shows it."""

import dataclasses

import cv2

from jaxmorph.faces.finding.landmarks import Face
from jaxmorph.faces.regions import MIRRORED


def mirrored(face: Face) -> Face:
    """The landmarks are mirrored with the photo, not found again."""
    right = face.photo.shape[1] - 1
    box = face.box.copy()
    box[:, 0] = right - face.box[::-1, 0]
    mirror = dataclasses.replace(face, photo=cv2.flip(face.photo, 1), box=box, tilt=-face.tilt)
    mirror.landmarks = face.landmarks[MIRRORED] * [-1, 1] + [right, 0]
    return mirror
