"""DOOMGAN's Iris Irregularity and Gaze (section 4).

The paper gives no formulas, so these follow its words, and their values cannot be compared with
those in its tables.
"""

from typing import NamedTuple

import cv2
import numpy as np
from scipy import ndimage

SIDE = 256  # of the masks
BOUNDARY_WIDTH = 4  # pixels
FEWEST_CONTOUR_POINTS = 6  # any five lie on a conic


class Gaze(NamedTuple):
    consistency: float  # from 0 to 1, which is best
    distance: float  # in pixels, from the morph's iris to where it should be


def iris_regularity(mask: np.ndarray) -> float:
    """Returns IR: the boundary IoU of a `[SIDE, SIDE]` iris mask and its best-fitting ellipse.

    It is 1 for an ellipse, and NaN if none can be fitted. Holes and specks do not count.
    """
    contours, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    outline = max(contours, key=cv2.contourArea, default=np.zeros(0))
    ellipse = _fitted_ellipse(outline, mask.shape)
    if ellipse is None:
        return np.nan

    iris = cv2.drawContours(np.zeros(mask.shape, np.uint8), [outline], 0, 1, cv2.FILLED) > 0
    iris_boundary = _boundary(iris)
    ellipse_boundary = _boundary(ellipse)
    intersection = (iris_boundary & ellipse_boundary).sum()
    union = (iris_boundary | ellipse_boundary).sum()
    return float(intersection / union)


def _fitted_ellipse(outline: np.ndarray, shape: tuple[int, ...]) -> np.ndarray | None:
    """Returns the mask of the least-squares ellipse through a contour, if there is one."""
    if len(outline) < FEWEST_CONTOUR_POINTS:
        return None
    (x, y), axes, degrees = cv2.fitEllipseDirect(outline)
    if not 0 < min(axes) <= max(axes) < np.inf:
        return None

    # Each pixel as a complex number, in the frame of the ellipse's axes.
    rows, columns = np.indices(shape)
    offsets = (columns - x + 1j * (rows - y)) * np.exp(-1j * np.radians(degrees))
    # The contour runs through the outermost pixels' centres, half a pixel inside the true edge.
    width = axes[0] + 1
    height = axes[1] + 1
    return np.hypot(offsets.real / width, offsets.imag / height) <= 0.5


def _boundary(mask: np.ndarray) -> np.ndarray:
    """Returns the band just inside a mask's edge. The picture's own edge counts as one."""
    depth = ndimage.distance_transform_edt(np.pad(mask, 1))[1:-1, 1:-1]
    return mask & (depth <= BOUNDARY_WIDTH)


def gaze_consistency(
    morph: np.ndarray, a: np.ndarray, b: np.ndarray, radius: float, alpha: float
) -> Gaze:
    """Measures a morph's gaze from its iris centre and its contributors', each `[2]`.

        distance = |morph - ((1 - alpha) a + alpha b)|
        consistency = max(0, 1 - distance / max(|a - b|, radius))

    The iris's `radius` keeps the scale from vanishing where both contributors look the same way.
    """
    expected = (1 - alpha) * a + alpha * b
    distance = float(np.linalg.norm(morph - expected))
    scale = max(float(np.linalg.norm(a - b)), radius)
    return Gaze(max(0.0, 1 - distance / scale), distance)
