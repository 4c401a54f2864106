"""The geometry of an eye: its square in a face, its landmarks, and its iris."""

from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np

from jaxmorph.errors import InputError
from jaxmorph.faces.finding.landmarks import Face, chosen_face
from jaxmorph.faces.finding.search import LIKELY, Sweep, search, sweeps_for
from jaxmorph.imaging.warp import fit_similarity, scaling, warp_similarity

SIDES = ("left", "right")  # as seen in the photo
GROUPS = {
    "eye": np.r_[0:14],
    "iris": np.r_[14:18],
    "center": np.r_[18:19],
    "extension": np.r_[19:33],
}
LABELLED = 19
FACE_CORNERS = np.array([[36, 39], [42, 45]])  # among a face's 68 landmarks
SQUARE = 0.9  # the side of an eye's square, over the distance between the eyes
EXTENSION = 0.4  # how far the interpolated points lie beyond the lids, in widths of the eye
LARGEST_EYE_IMAGE = 1200  # px; a larger photo is searched for a face as closely as any other


class Eye(NamedTuple):
    photo: np.ndarray  # square
    landmarks: np.ndarray  # [19, 2] or, with the extension, [33, 2]


def checked_side(side: str) -> str:
    if side not in SIDES:
        raise InputError(f"eye {side!r}: choose from {', '.join(SIDES)}")
    return side


def chosen_points(groups: str | Iterable[str]) -> np.ndarray:
    names = [
        name.strip().lower() for name in (groups.split(",") if isinstance(groups, str) else groups)
    ]
    if not names or not set(names) <= GROUPS.keys():
        raise InputError(f"groups {','.join(names)!r}: choose from {', '.join(GROUPS)}")
    return np.concatenate([points for name, points in GROUPS.items() if name in names])


def extended(labelled: np.ndarray) -> np.ndarray:
    """The 19 points and 14 around the eye: each point of the lids, moved straight away from their centre."""
    lids = labelled[GROUPS["eye"]]
    outward = lids - lids.mean(0)
    width = np.linalg.norm(lids[:, None] - lids, axis=-1).max()
    return np.vstack(
        [
            labelled[:LABELLED],
            lids + EXTENSION * width * outward / np.hypot(*outward.T)[:, None].clip(1e-6),
        ]
    )


def square_in_face(corners: np.ndarray, side: str, size: int) -> np.ndarray:
    """The transform to an eye's level square, from the `[2, 2, 2]` corners of the left and the right eye."""
    centres, middle = corners.mean(1), (size - 1) / 2
    across = np.array([0, size / SQUARE]) - SIDES.index(side) * size / SQUARE
    return fit_similarity(centres, np.column_stack([middle + across, [middle, middle]]))


def centre_square(shape: tuple[int, ...], size: int, zoom: float = 1.0) -> np.ndarray:
    """The transform to the largest square in the middle of an eye image, or to a `zoom`th of it."""
    transform = scaling(factor := zoom * size / min(shape[:2]))
    transform[:, 2] -= (factor * np.array(shape[1::-1]) - size) / 2
    return transform


def cut_eye(photo: np.ndarray | Face, label: str, side: str, size: int) -> np.ndarray:
    """The eye on that side of a face. A photo without a face is taken for an eye image, and gives its middle."""
    if isinstance(photo, Face):
        return warp_similarity(
            photo.photo, square_in_face(photo.landmarks[FACE_CORNERS], side, size), size
        )
    # Eye images have no face to find, so the search that they must wait for is short.
    brief = [Sweep(512, (0,)), Sweep(256, (1, 3, 2), LIKELY)]
    sighting = search(
        photo, brief if max(photo.shape[:2]) <= LARGEST_EYE_IMAGE else sweeps_for(photo)
    )
    if sighting is None:
        return warp_similarity(photo, centre_square(photo.shape, size), size)
    return cut_eye(chosen_face(sighting, label), label, side, size)


def iris(landmarks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The centre, and the four rim points in turn. The published model's order is unknown, so none is assumed."""
    points = landmarks[14:LABELLED]
    centre = np.linalg.norm(points - points.mean(0), axis=1).argmin()
    rim = np.delete(points, centre, 0)
    return points[centre], rim[np.argsort(np.angle((rim - points[centre]) @ [1, 1j]))]


def iris_mask(landmarks: np.ndarray, size: int) -> np.ndarray:
    """uint8, with soft edges: the ellipse through the rim points, as far as it lies between the lids."""
    _, rim = iris(landmarks)
    turns = np.linspace(0, 2 * np.pi, 48)[:, None]
    ellipse = (
        rim.mean(0) + np.cos(turns) * (rim[0] - rim[2]) / 2 + np.sin(turns) * (rim[1] - rim[3]) / 2
    )
    masks = np.zeros((2, 4 * size, 4 * size), np.uint8)
    for mask, outline in zip(masks, (ellipse, landmarks[GROUPS["eye"]]), strict=True):
        cv2.fillConvexPoly(mask, cv2.convexHull(np.round(4 * outline + 1.5).astype(np.int32)), 255)
    return cv2.resize(masks[0] & masks[1], (size, size), interpolation=cv2.INTER_AREA)
