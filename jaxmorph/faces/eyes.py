"""The geometry of an eye: its square in a face, its landmarks, and its iris.

An eye has DOOMGAN's 19 labelled points: 14 on the lids, 4 on the iris's rim, and its centre. A
further 14 around the eye may be computed from those on the lids.
"""

from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np

from jaxmorph.errors import InputError
from jaxmorph.faces.finding.landmarks import Face, chosen_face
from jaxmorph.faces.finding.search import LIKELY, Sweep, search, sweeps_for
from jaxmorph.imaging.warp import as_complex, fit_similarity, scaling, sides_of, warp_similarity

SIDES = ("left", "right")  # as seen in the photo
LABELLED = 19
GROUPS = {
    "eye": np.arange(0, 14),
    "iris": np.arange(14, 18),
    "center": np.arange(18, 19),
    "extension": np.arange(19, 33),
}
FACE_CORNERS = np.array([[36, 39], [42, 45]])  # of each eye, among a face's 68 landmarks
SQUARE = 0.9  # the side of an eye's square, over the distance between the eyes
EXTENSION = 0.4  # how far the further points lie beyond the lids, in widths of the eye

# An eye image has no face to find, so the search that it must wait for is short. A photo with a
# longer side than this is searched as closely as any other.
LARGEST_EYE_IMAGE = 1200
BRIEF_SWEEPS = (Sweep(512, turns=(0,)), Sweep(256, turns=(1, 3, 2), least_score=LIKELY))

ELLIPSE_POINTS = 48
OVERSAMPLING = 4  # a mask is drawn so many times larger, and shrunk for its soft edges


class Eye(NamedTuple):
    photo: np.ndarray  # [S, S, 3] uint8
    landmarks: np.ndarray  # [19, 2] or, with the extension, [33, 2]


class Iris(NamedTuple):
    centre: np.ndarray  # [2]
    rim: np.ndarray  # [4, 2], clockwise


def checked_side(side: str) -> str:
    if side not in SIDES:
        raise InputError(f"eye {side!r}: choose from {', '.join(SIDES)}")
    return side


def chosen_points(groups: str | Iterable[str]) -> np.ndarray:
    """Returns the indices of the points in some of `GROUPS`, such as `"eye,iris"`."""
    if isinstance(groups, str):
        groups = groups.split(",")
    names = [name.strip().lower() for name in groups]
    if not names or not set(names) <= GROUPS.keys():
        raise InputError(f"groups {','.join(names)!r}: choose from {', '.join(GROUPS)}")
    return np.concatenate([points for name, points in GROUPS.items() if name in names])


def extended(labelled: np.ndarray) -> np.ndarray:
    """Returns `[33, 2]`: the 19 points, then those of the lids moved away from their centre."""
    lids = labelled[GROUPS["eye"]]
    eye_width = np.linalg.norm(lids[:, None] - lids, axis=-1).max()
    outward = lids - lids.mean(axis=0)
    lengths = np.linalg.norm(outward, axis=1, keepdims=True).clip(min=1e-6)
    around = lids + EXTENSION * eye_width * outward / lengths
    return np.vstack([labelled[:LABELLED], around])


def square_in_face(corners: np.ndarray, side: str, size: int) -> np.ndarray:
    """Returns the `[2, 3]` transform from a face to the level square around one of its eyes.

    `corners` is `[2, 2, 2]`: the two corners of the left eye, and those of the right.
    """
    eye_centres = corners.mean(axis=1)
    middle = (size - 1) / 2
    eye_distance = size / SQUARE
    if side == "left":
        in_square = [[middle, middle], [middle + eye_distance, middle]]
    else:
        in_square = [[middle - eye_distance, middle], [middle, middle]]
    return fit_similarity(eye_centres, np.array(in_square))


def centre_square(shape: tuple[int, ...], size: int, zoom: float = 1.0) -> np.ndarray:
    """Returns the transform to the largest square in an eye image's middle, enlarged by `zoom`."""
    height, width = shape[:2]
    factor = zoom * size / min(height, width)
    transform = scaling(factor)
    transform[:, 2] -= (factor * np.array([width, height]) - size) / 2
    return transform


def cut_eye(photo: np.ndarray | Face, label: str, side: str, size: int) -> np.ndarray:
    """Returns the `[size, size, 3]` square of the eye on that side of a face.

    A photo without a face is taken for an eye image, and gives its middle.
    """
    if isinstance(photo, Face):
        return _cut_from_face(photo, side, size)

    may_be_eye_image = sides_of(photo).max() <= LARGEST_EYE_IMAGE
    sighting = search(photo, BRIEF_SWEEPS if may_be_eye_image else sweeps_for(photo))
    if sighting is None:
        return warp_similarity(photo, centre_square(photo.shape, size), size)
    return _cut_from_face(chosen_face(sighting, label), side, size)


def _cut_from_face(face: Face, side: str, size: int) -> np.ndarray:
    transform = square_in_face(face.landmarks[FACE_CORNERS], side, size)
    return warp_similarity(face.photo, transform, size)


def iris(landmarks: np.ndarray) -> Iris:
    """Sorts the iris's five points by their places. The published model's order is unknown."""
    points = landmarks[np.concatenate([GROUPS["iris"], GROUPS["center"]])]
    innermost = np.linalg.norm(points - points.mean(axis=0), axis=1).argmin()
    centre = points[innermost]

    rim = np.delete(points, innermost, axis=0)
    angles = np.angle(as_complex(rim - centre))
    return Iris(centre, rim[np.argsort(angles)])


def iris_mask(landmarks: np.ndarray, size: int) -> np.ndarray:
    """Returns `[size, size]` uint8: the ellipse through the rim, as far as the lids show it."""
    rim = iris(landmarks).rim
    first_diameter = rim[0] - rim[2]
    second_diameter = rim[1] - rim[3]
    angles = np.linspace(0, 2 * np.pi, ELLIPSE_POINTS)[:, None]
    ellipse = (
        rim.mean(axis=0)
        + np.cos(angles) * first_diameter / 2
        + np.sin(angles) * second_diameter / 2
    )

    lids = landmarks[GROUPS["eye"]]
    visible = _oversampled_hull(ellipse, size) & _oversampled_hull(lids, size)
    return cv2.resize(visible, (size, size), interpolation=cv2.INTER_AREA)


def _oversampled_hull(points: np.ndarray, size: int) -> np.ndarray:
    enlarged = OVERSAMPLING * points + (OVERSAMPLING - 1) / 2
    mask = np.zeros((OVERSAMPLING * size, OVERSAMPLING * size), np.uint8)
    cv2.fillConvexPoly(mask, cv2.convexHull(np.round(enlarged).astype(np.int32)), 255)
    return mask
