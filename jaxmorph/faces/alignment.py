"""FFHQ alignment (Karras et al. 2019, appendix A)."""

from typing import NamedTuple

import cv2
import numpy as np

from jaxmorph.errors import InputError
from jaxmorph.faces.finding.landmarks import Face
from jaxmorph.faces.finding.search import LIKELY, OWN_SIZE, Sweep, search
from jaxmorph.imaging.warp import (
    fit_similarity,
    resize,
    scaling,
    similarity_sources,
    transform_points,
    warp_similarity,
)

# How far a photo's own alignment may be from ours: in sides, as a ratio of sizes, and in degrees.
MOST_SHIFT, MOST_ZOOM, MOST_LEAN = 0.05, 1.18, 10


class Aligned(NamedTuple):
    photo: np.ndarray
    transform: np.ndarray  # 2x3, from the pixels of the face's photo to this one's
    landmarks: np.ndarray  # [68, 2], in this one's


def ffhq_transform(landmarks: np.ndarray, size: int) -> np.ndarray:
    left_eye, right_eye = landmarks[36:42].mean(0), landmarks[42:48].mean(0)
    eyes, across = (left_eye + right_eye) / 2, right_eye - left_eye
    down = (landmarks[48] + landmarks[54]) / 2 - eyes
    axis = across + np.array([down[1], -down[0]])
    axis *= max(2.0 * np.hypot(*across), 1.8 * np.hypot(*down)) / np.hypot(*axis)
    centre, middle = eyes + 0.1 * down, (size - 1) / 2
    return fit_similarity(
        np.array([centre, centre + axis]), np.array([[middle, middle], [size - 0.5, middle]])
    )


def align(face: Face, size: int) -> Aligned:
    photo, landmarks = face.photo, face.landmarks
    transform = scaling(size / len(photo)) if face.aligned else ffhq_transform(landmarks, size)
    if face.aligned:
        return Aligned(resize(photo, size, size), transform, transform_points(transform, landmarks))
    aligned = _fade_borders(warp_similarity(photo, transform, size), photo.shape, transform)
    return Aligned(aligned, transform, transform_points(transform, landmarks))


def original_transform(face: Face, transform: np.ndarray) -> np.ndarray:
    """An `Aligned.transform`, but from the pixels of the photo before it was turned the right way up."""
    return transform @ np.vstack([face.from_original, [0, 0, 1]])


def _fade_borders(
    aligned: np.ndarray, original_shape: tuple[int, ...], transform: np.ndarray
) -> np.ndarray:
    """Blurs what was mirrored in from beyond the photo's edge, and fades it to the median colour."""
    size = len(aligned)
    sources = similarity_sources(transform, size)
    beyond = np.maximum(-sources, sources - (np.array(original_shape[1::-1]) - 1)).max(
        -1, keepdims=True
    )
    if beyond.max() <= 0:
        return aligned
    depth = beyond * np.hypot(*transform[0, :2]) / (0.3 * size)
    image = aligned.astype(np.float32)
    image += (cv2.GaussianBlur(image, (0, 0), 0.02 * size) - image) * np.clip(12 * depth, 0, 1)
    image += (np.median(image, (0, 1)) - image) * np.clip(depth, 0, 1)
    return np.round(image).astype(np.uint8)


def resize_square(photo: np.ndarray, size: int, label: str) -> np.ndarray:
    """For photos that are said to be aligned already."""
    if photo.shape[0] != photo.shape[1]:
        raise InputError(
            f"{label}: is {photo.shape[1]}x{photo.shape[0]} px, but an aligned photo is square"
        )
    return resize(photo, size, size)


def misalignment(square: np.ndarray) -> str:
    """Why a photo that is said to be FFHQ-aligned is not, or nothing if it is."""
    sighting = search(square, [Sweep(200), Sweep(512, (0,), LIKELY)], OWN_SIZE)
    if sighting is None:
        return "has no face"
    if sighting.turns:
        return "is not aligned: the face is sideways or upside down"
    side = len(square)
    nearest = min(sighting.faces, key=lambda face: np.hypot(*(face.centre - side / 2)))
    transform = ffhq_transform(Face(square, nearest.box, tilt=nearest.tilt).landmarks, side)
    middle = np.full(2, (side - 1) / 2)
    shift = np.hypot(*(transform_points(transform, middle) - middle)) / side
    zoom, lean = (
        np.hypot(*transform[:, 0]),
        np.degrees(np.arctan2(transform[1, 0], transform[0, 0])),
    )
    faults = {
        f"is {1 / zoom:.0%} of the right size": not 1 / MOST_ZOOM <= zoom <= MOST_ZOOM,
        f"leans by {abs(lean):.0f} degrees": abs(lean) > MOST_LEAN,
        f"is {shift:.0%} of the side off its place": shift > MOST_SHIFT,
    }
    found = [fault for fault, is_so in faults.items() if is_so]
    return f"is not aligned: the face {' and '.join(found)}" if found else ""
