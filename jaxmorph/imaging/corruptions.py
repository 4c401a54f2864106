"""The StyleDemorpher paper's corruptions (appendix D): three at ImageNet-C's severity 3, and resizing."""

from collections.abc import Callable

import cv2
import numpy as np

from jaxmorph.imaging.warp import resize

SIDE = 256


def through_jpeg(photo: np.ndarray, quality: int) -> np.ndarray:
    encoded = cv2.imencode(
        ".jpg", cv2.cvtColor(photo, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, quality]
    )[1]
    return cv2.cvtColor(cv2.imdecode(encoded, cv2.IMREAD_COLOR), cv2.COLOR_BGR2RGB)  # type: ignore[arg-type]


def _brighter(photo: np.ndarray, _: np.random.Generator) -> np.ndarray:
    hsv = cv2.cvtColor(photo.astype(np.float32) / 255, cv2.COLOR_RGB2HSV)
    hsv[..., 2] = np.minimum(hsv[..., 2] + 0.3, 1)
    return np.round(255 * cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB)).astype(np.uint8)


CORRUPTIONS: dict[str, Callable[[np.ndarray, np.random.Generator], np.ndarray]] = {
    "brightness": _brighter,
    "noise": lambda photo, random: (
        np.clip(random.normal(photo, 0.18 * 255), 0, 255).round().astype(np.uint8)
    ),
    "jpeg": lambda photo, _: through_jpeg(photo, 15),
    "resizing": lambda photo, _: resize(resize(photo, SIDE // 2, SIDE // 2), SIDE, SIDE),
}
