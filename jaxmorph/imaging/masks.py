"""Masks around landmarks, and blending through them."""

import cv2
import numpy as np


def hull_mask(
    points: np.ndarray, size: int, margin: float = 0.0, softness: float = 0.0
) -> np.ndarray:
    """Returns a `[size, size, 1]` float32 mask that is 1 inside the convex hull of `[N, 2]` points.

    The hull grows by `margin` pixels, or shrinks if that is negative. `softness` is the standard
    deviation, in pixels, of the blur of its edge.
    """
    hull = cv2.convexHull(np.round(points).astype(np.int32))
    mask = np.zeros((size, size), np.float32)
    cv2.fillConvexPoly(mask, hull, 1)

    # A line along the edge reaches `margin` to either side. Drawn in 0, it shrinks the hull.
    line_value = 1.0 if margin >= 0 else 0.0
    thickness = max(round(2 * abs(margin)), 1)
    cv2.polylines(mask, [hull], True, line_value, thickness)

    if softness:
        return cv2.GaussianBlur(mask, (0, 0), softness)[..., None]
    return mask[..., None]


def clone_seamlessly(source: np.ndarray, target: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """Poisson blending (Pérez et al. 2003): the detail of `source` on the colours of `target`.

    Both are `[H, W, 3]` uint8. Outside the `[H, W]` mask `inside`, the result is `target`.
    """
    # OpenCV clears the mask's outermost pixels, and then centres what is left on the given point.
    mask = np.pad(255 * inside[1:-1, 1:-1].astype(np.uint8), 1)
    left, top, width, height = cv2.boundingRect(mask)
    centre = (left + width // 2, top + height // 2)
    return cv2.seamlessClone(source, target, mask, centre, cv2.NORMAL_CLONE)
