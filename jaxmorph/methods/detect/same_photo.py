"""Whether two pictures of a face are one photo, perhaps resized, cropped, retoned or compressed."""

import cv2
import numpy as np

from jaxmorph.faces import regions
from jaxmorph.faces.overlay import Overlay
from jaxmorph.imaging.masks import hull_mask

FINEST, COARSEST = (
    0.02,
    0.06,
)  # the band that is compared, in eye distances; finer detail is lost in a small copy
SAME_PHOTO = 0.972  # two shots of one sitting reach 0.96, and altered copies fall to 0.98


def is_same_photo(pair: Overlay) -> bool:
    return agreement(pair) > SAME_PHOTO


def agreement(pair: Overlay) -> float:
    """The correlation of the two faces' detail, after the affine map that makes it highest."""
    eyes = regions.eye_distance(pair.host_shape)

    def band(photo: np.ndarray) -> np.ndarray:
        grey = cv2.cvtColor(photo, cv2.COLOR_RGB2GRAY).astype(np.float32)
        return cv2.GaussianBlur(grey, (0, 0), FINEST * eyes) - cv2.GaussianBlur(
            grey, (0, 0), COARSEST * eyes
        )

    face = hull_mask(pair.guest_shape[:68], len(pair.guest), margin=0.1 * eyes).astype(np.uint8)
    stop = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 12, 1e-3
    start = np.eye(2, 3, dtype=np.float32)
    try:
        return cv2.findTransformECC(
            band(pair.host), band(pair.guest), start, cv2.MOTION_AFFINE, stop, face, 1
        )[0]
    except cv2.error:  # it gives up on pictures that have nothing in common
        return 0.0
