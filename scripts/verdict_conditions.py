"""Simulated troubles at a gate, which `verdicts.py` applies to a document or a live capture."""

import cv2
import numpy as np

from jaxmorph.faces import regions
from jaxmorph.faces.finding.landmarks import Face, find_face
from jaxmorph.imaging.corruptions import through_jpeg
from jaxmorph.imaging.warp import resize

AS_TAKEN = "as taken"
MIRRORED = "mirrored"
SIDE_LIGHT = "side light"
SMALL_DOCUMENT = "small document"
HARDSHIPS = ("glasses", SIDE_LIGHT, "small capture", SMALL_DOCUMENT)

SMALL_EYE_DISTANCE = 30  # in pixels
SMALL_JPEG_QUALITY = 60
FRAME_COLOUR = (30, 25, 25)
WARM_LIGHT = (1.05, 0.95, 0.75)


def under(condition: str, document: Face, live: Face) -> tuple[Face, Face]:
    """The document and the live capture under that condition."""
    if condition == AS_TAKEN:
        return document, live
    if condition == SMALL_DOCUMENT:
        return _found_again(_small(document), document), live
    change = {
        MIRRORED: _flipped,
        "glasses": _with_glasses,
        SIDE_LIGHT: _side_lit,
        "small capture": _small,
    }[condition]
    return document, _found_again(change(live), live)


def _found_again(photo: np.ndarray, original: Face) -> Face:
    """The face is searched for afresh, as it would be in a user's file."""
    return find_face(photo, original.label, "central")


def _flipped(face: Face) -> np.ndarray:
    return cv2.flip(face.photo, 1)


def _with_glasses(face: Face) -> np.ndarray:
    """Dark oval rims and a bridge are drawn on. Their sizes are in eye distances."""
    eyes = regions.eye_distance(face.landmarks)
    left = face.landmarks[regions.LEFT_EYE].mean(0)
    right = face.landmarks[regions.RIGHT_EYE].mean(0)

    angles = np.linspace(0, 2 * np.pi, 40)
    rim = eyes * np.column_stack([0.42 * np.cos(angles), 0.3 * np.sin(angles)])
    bridge = np.array([left, right]) + eyes * np.array([[0.42, -0.05], [-0.42, -0.05]])
    lines = [np.round(points).astype(np.int32) for points in (left + rim, right + rim, bridge)]

    photo = face.photo.copy()
    thickness = max(round(0.05 * eyes), 1)
    cv2.polylines(photo, lines, False, FRAME_COLOUR, thickness, cv2.LINE_AA)
    return photo


def _side_lit(face: Face) -> np.ndarray:
    """Warm light that falls from 95% on one cheek to 25% on the other."""
    columns = np.arange(face.photo.shape[1])
    nose_column = face.landmarks[regions.NOSE_TIP, 0]
    across = (columns - nose_column) / regions.eye_distance(face.landmarks)
    brightness = 0.6 + 0.35 * np.tanh(2 * across)
    return (face.photo * np.outer(brightness, WARM_LIGHT)).astype(np.uint8)


def _small(face: Face) -> np.ndarray:
    scale = SMALL_EYE_DISTANCE / regions.eye_distance(face.landmarks)
    height, width = face.photo.shape[:2]
    shrunk = resize(face.photo, round(scale * width), round(scale * height))
    return through_jpeg(shrunk, SMALL_JPEG_QUALITY)
