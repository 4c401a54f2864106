"""The corruptions of the StyleDemorpher paper's appendix D, on `[SIDE, SIDE, 3]` uint8 photos.

Brightness, noise and JPEG are ImageNet-C's, at its severity 3.
"""

from collections.abc import Callable

import cv2
import numpy as np

from jaxmorph.imaging.warp import resize

SIDE = 256
ADDED_BRIGHTNESS = 0.3  # of white
NOISE_DEVIATION = 0.18  # of white
JPEG_QUALITY = 15


def through_jpeg(photo: np.ndarray, quality: int) -> np.ndarray:
    """Returns an RGB photo as it would be after saving it as a JPEG."""
    bgr = cv2.cvtColor(photo, cv2.COLOR_RGB2BGR)
    _, encoded = cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, quality])
    decoded = np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR))
    return cv2.cvtColor(decoded, cv2.COLOR_BGR2RGB)


def _brighten(photo: np.ndarray, random: np.random.Generator) -> np.ndarray:
    hsv = cv2.cvtColor(photo.astype(np.float32) / 255, cv2.COLOR_RGB2HSV)
    hsv[..., 2] = np.minimum(hsv[..., 2] + ADDED_BRIGHTNESS, 1)
    return np.round(255 * cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB)).astype(np.uint8)


def _add_noise(photo: np.ndarray, random: np.random.Generator) -> np.ndarray:
    noisy = random.normal(photo, NOISE_DEVIATION * 255)
    return np.clip(noisy, 0, 255).round().astype(np.uint8)


def _compress(photo: np.ndarray, random: np.random.Generator) -> np.ndarray:
    return through_jpeg(photo, JPEG_QUALITY)


def _halve_resolution(photo: np.ndarray, random: np.random.Generator) -> np.ndarray:
    half = resize(photo, SIDE // 2, SIDE // 2)
    return resize(half, SIDE, SIDE)


CORRUPTIONS: dict[str, Callable[[np.ndarray, np.random.Generator], np.ndarray]] = {
    "brightness": _brighten,
    "noise": _add_noise,
    "jpeg": _compress,
    "resizing": _halve_resolution,
}
