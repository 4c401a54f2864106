"""A face whose landmarks the user gives, where the detector finds none or the wrong one."""

import numpy as np
from numpy.typing import ArrayLike

from jaxmorph.errors import InputError
from jaxmorph.faces.finding.landmarks import Face, check_width, five_points
from jaxmorph.faces.finding.predictor import predict_landmarks
from jaxmorph.faces.finding.turning import turned, turning_transform
from jaxmorph.imaging.warp import (
    fit_similarity,
    rotation_of,
    scale_of,
    sides_of,
    transform_points,
)

ORDER = (
    "the eyes' centres, the nose's tip and the mouth's corners, "
    "each from the left of the upright face"
)
# Where those five usually lie in the detector's box, which runs from 0 to 1.
USUAL_FIVE = np.array([[0.29, 0.29], [0.71, 0.29], [0.5, 0.51], [0.31, 0.74], [0.69, 0.74]])
BOX_CENTRE = np.array([0.5, 0.5])
MOST_MISFIT = 0.12  # the five points' mean distance from those, in widths of the box
LEAST_INSIDE = 0.3  # the share of the points that must lie in the photo
BEND_REACH = 0.6  # how far a given point pulls the predicted ones, in distances between the eyes


def marked_face(photo: np.ndarray, landmarks: ArrayLike, label: str) -> Face:
    """Returns the face with these landmarks, the right way up.

    `landmarks` are dlib's 68, or five in `ORDER`, as (x, y) in the photo's pixels. Some may lie
    outside it. If there are five, the other 63 are predicted.
    """
    points = _checked_points(landmarks, photo, label)
    from_box = _fit_box(points, label)
    width = scale_of(from_box)
    check_width(width, label)

    lean = rotation_of(from_box)
    quarters = round(lean / 90)
    turns = quarters % 4
    tilt = lean - 90 * quarters
    upright = turned(photo, turns)
    to_upright = turning_transform(upright.shape, turns)

    centre = transform_points(to_upright, transform_points(from_box, BOX_CENTRE))
    box = np.array([centre - width / 2, centre + width / 2])
    points = transform_points(to_upright, points)
    if len(points) == 5:
        points = _bend_onto(predict_landmarks(upright, box, tilt, 68), points)

    face = Face(upright, box, turns=turns, tilt=tilt, is_marked=True, label=label)
    face.landmarks = points
    return face


def _checked_points(landmarks: ArrayLike, photo: np.ndarray, label: str) -> np.ndarray:
    try:
        points = np.array(landmarks, float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{label}: its landmarks are not pairs of numbers") from error

    has_right_shape = points.shape in ((5, 2), (68, 2))
    if not (has_right_shape and np.isfinite(points).all() and np.ptp(points, axis=0).all()):
        raise InputError(
            f"{label}: its landmarks must be x and y of dlib's 68 points, or of five: {ORDER}"
        )

    is_inside = ((points >= 0) & (points < sides_of(photo))).all(axis=1)
    if is_inside.mean() < LEAST_INSIDE:
        width, height = sides_of(photo)
        raise InputError(f"{label}: its landmarks lie outside its {width}x{height} px")
    return points


def _fit_box(points: np.ndarray, label: str) -> np.ndarray:
    """Returns the transform from the box of `USUAL_FIVE` to the photo, if the points fit a face."""
    five = points if len(points) == 5 else five_points(points)
    from_box = fit_similarity(USUAL_FIVE, five)
    misfit = np.linalg.norm(transform_points(from_box, USUAL_FIVE) - five, axis=1).mean()
    if misfit >= MOST_MISFIT * scale_of(from_box):
        raise InputError(
            f"{label}: its landmarks do not form a face; "
            f"give x and y of dlib's 68 points, or of {ORDER}"
        )
    return from_box


def _bend_onto(predicted: np.ndarray, five: np.ndarray) -> np.ndarray:
    """Bends the `[68, 2]` predicted landmarks smoothly, until their five points are `five`.

    A similarity takes them most of the way. A Gaussian bump around each of the five does the rest.
    """
    moved = transform_points(fit_similarity(five_points(predicted), five), predicted)
    anchors = five_points(moved)

    reach = BEND_REACH * np.linalg.norm(five[0] - five[1])
    distances = np.linalg.norm(moved[:, None] - anchors, axis=-1)
    bumps = np.exp(-np.square(distances / reach))  # [68, 5]
    # `five_points` is linear, so it also says how each bump moves the five.
    heights = np.linalg.solve(five_points(bumps), five - anchors)
    return moved + bumps @ heights
