"""DOOMGAN's Iris Irregularity and Gaze (section 4). The paper gives no formulas, so values are not comparable."""

import cv2
import numpy as np
from scipy import ndimage

SIDE = 256
BAND = 4  # pixels at that side
FEWEST_CONTOUR_POINTS = 6


def iris_regularity(mask: np.ndarray) -> float:
    """IR: the boundary IoU of an iris mask and its best ellipse. 1 is regular, and NaN means that none fits."""
    contours, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    outline = max(contours, key=cv2.contourArea, default=np.zeros(0))
    if len(outline) < FEWEST_CONTOUR_POINTS:
        return np.nan
    (x, y), axes, degrees = cv2.fitEllipseDirect(outline)
    if not 0 < min(axes) <= max(axes) < np.inf:
        return np.nan
    rows, columns = np.indices(mask.shape)
    turned = (columns - x + 1j * (rows - y)) * np.exp(-1j * np.radians(degrees))
    # The contour runs through the centres of the outermost pixels, half a pixel inside the true edge.
    ellipse = np.hypot(turned.real / (axes[0] + 1), turned.imag / (axes[1] + 1)) <= 0.5
    filled = cv2.drawContours(np.zeros(mask.shape, np.uint8), [outline], 0, 1, cv2.FILLED) > 0
    first, second = (
        shape & (ndimage.distance_transform_edt(np.pad(shape, 1))[1:-1, 1:-1] <= BAND)
        for shape in (filled, ellipse)
    )
    return float((first & second).sum() / (first | second).sum())


def gaze_consistency(
    morph: np.ndarray, a: np.ndarray, b: np.ndarray, radius: float, alpha: float
) -> tuple[float, float]:
    """From three iris centres: Gaze, and the morph's distance from where the mix of the other two lies."""
    distance = float(np.linalg.norm(morph - ((1 - alpha) * a + alpha * b)))
    return max(0.0, 1 - distance / max(float(np.linalg.norm(a - b)), radius)), distance
