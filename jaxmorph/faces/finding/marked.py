"""A face whose landmarks the user gives, for photos in which the detector finds none or the wrong one."""

from typing import Any

import numpy as np

from jaxmorph.errors import InputError
from jaxmorph.faces.finding.landmarks import Face, check_width
from jaxmorph.imaging.warp import fit_similarity, transform_points

ORDER = "the eyes' centres, the nose's tip and the mouth's corners, each from the left of the upright face"
# Those five in the detector's box, which runs from 0 to 1.
USUAL_FIVE = np.array([[0.29, 0.29], [0.71, 0.29], [0.5, 0.51], [0.31, 0.74], [0.69, 0.74]])
MOST_MISFIT = 0.12  # of the box's width, on average


def five_points(landmarks: np.ndarray) -> np.ndarray:
    return np.array([landmarks[36:42].mean(0), landmarks[42:48].mean(0), *landmarks[[30, 48, 54]]])


def marked_face(photo: np.ndarray, landmarks: Any, label: str) -> Face:
    """`landmarks` are dlib's 68, or five in `ORDER`, as (x, y) in the photo's pixels. Some may lie outside it."""
    points = _checked(landmarks, photo, label)
    five = points if len(points) == 5 else five_points(points)
    from_box = fit_similarity(USUAL_FIVE, five)
    width, lean = np.hypot(*from_box[:, 0]), np.degrees(np.arctan2(from_box[1, 0], from_box[0, 0]))
    if (
        not np.linalg.norm(transform_points(from_box, USUAL_FIVE) - five, axis=1).mean()
        < MOST_MISFIT * width
    ):
        raise InputError(
            f"{label}: its landmarks do not form a face; give x and y of dlib's 68 points, or of {ORDER}"
        )
    check_width(width, label)
    quarters = round(lean / 90)
    face = Face.at(photo, [0, 0, 0, 0, quarters % 4, lean - 90 * quarters], label)
    centre = transform_points(face.from_original, transform_points(from_box, np.array([0.5, 0.5])))
    face.box = np.array([centre - width / 2, centre + width / 2])
    points = transform_points(face.from_original, points)
    face.landmarks = _pulled(face.predict(68), points) if len(points) == 5 else points
    face.is_marked = True
    return face


def _checked(landmarks: Any, photo: np.ndarray, label: str) -> np.ndarray:
    try:
        points = np.array(landmarks, float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{label}: its landmarks are not pairs of numbers") from error
    if (
        points.shape not in ((5, 2), (68, 2))
        or not np.isfinite(points).all()
        or not np.ptp(points, axis=0).all()
    ):
        raise InputError(
            f"{label}: its landmarks must be x and y of dlib's 68 points, or of five: {ORDER}"
        )
    height, width = photo.shape[:2]
    is_inside = ((points >= 0) & (points < (width, height))).all(1)
    if is_inside.mean() < 0.3:
        raise InputError(f"{label}: its landmarks lie outside its {width}x{height} px")
    return points


def _pulled(predicted: np.ndarray, five: np.ndarray) -> np.ndarray:
    """The predicted landmarks, bent smoothly so that their five points are the given ones."""
    moved = transform_points(fit_similarity(five_points(predicted), five), predicted)
    anchors, reach = five_points(moved), 0.6 * np.linalg.norm(five[0] - five[1])
    weights = np.exp(-np.square(np.linalg.norm(moved[:, None] - anchors, axis=-1) / reach))
    return moved + weights @ np.linalg.solve(five_points(weights), five - anchors)
