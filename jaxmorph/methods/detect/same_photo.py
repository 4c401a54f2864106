"""Whether two pictures of a face are one photo, perhaps resized, cropped, retoned or compressed."""

import cv2
import numpy as np

from jaxmorph.faces import regions
from jaxmorph.faces.overlay import Overlay
from jaxmorph.imaging.masks import hull_mask
from jaxmorph.methods.demorph import light

# The band of detail that is compared, in eye distances. Finer detail is lost in a small copy.
FINEST_BLUR = 0.02
COARSEST_BLUR = 0.06
# Two shots of one sitting correlate up to 0.96, and altered copies down to 0.98.
SAME_PHOTO_CORRELATION = 0.972
# The alignment stops after 12 rounds, or when the correlation gains less than 0.001.
STOPPING_RULE = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 12, 1e-3)


def is_same_photo(pair: Overlay) -> bool:
    return _best_correlation(pair) > SAME_PHOTO_CORRELATION


def _best_correlation(pair: Overlay) -> float:
    """The correlation of the two faces' detail, after the affine map that makes it highest."""
    eyes = regions.eye_distance(pair.host_shape)

    def detail(photo: np.ndarray) -> np.ndarray:
        grey = light.luminance(photo)
        return light.blurred(grey, FINEST_BLUR * eyes) - light.blurred(grey, COARSEST_BLUR * eyes)

    face = hull_mask(pair.guest_shape[: regions.LANDMARKS], len(pair.guest), margin=0.1 * eyes)
    try:
        correlation, _ = cv2.findTransformECC(
            templateImage=detail(pair.host),
            inputImage=detail(pair.guest),
            warpMatrix=np.eye(2, 3, dtype=np.float32),
            motionType=cv2.MOTION_AFFINE,
            criteria=STOPPING_RULE,
            inputMask=face.astype(np.uint8),
            gaussFiltSize=1,
        )
    except cv2.error:  # OpenCV gives up on pictures that have nothing in common
        return 0.0
    return correlation
