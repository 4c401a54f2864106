"""Masks around landmarks, and blending through them. Margins and softness are in pixels."""

import cv2
import numpy as np


def hull_mask(
    points: np.ndarray, size: int, margin: float = 0.0, softness: float = 0.0
) -> np.ndarray:
    """`[size, size, 1]` float32: 1 inside the points' convex hull, grown by `margin` or, if negative, shrunk."""
    mask, hull = (
        np.zeros((size, size), np.float32),
        cv2.convexHull(np.round(points).astype(np.int32)),
    )
    cv2.fillConvexPoly(mask, hull, 1)
    cv2.polylines(mask, [hull], True, float(margin >= 0), max(round(2 * abs(margin)), 1))
    return (cv2.GaussianBlur(mask, (0, 0), softness) if softness else mask)[..., None]


def clone_seamlessly(source: np.ndarray, target: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """Poisson blending: within `inside`, the detail of `source` on the colours of `target`."""
    mask = np.pad(
        255 * inside[1:-1, 1:-1].astype(np.uint8), 1
    )  # OpenCV ignores the outermost pixels
    left, top, width, height = cv2.boundingRect(mask)
    return cv2.seamlessClone(
        source, target, mask, (left + width // 2, top + height // 2), cv2.NORMAL_CLONE
    )
