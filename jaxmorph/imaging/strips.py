"""Photos side by side, for people to look at."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw


def captioned_strip(photos: Sequence[np.ndarray], captions: Sequence[str]) -> np.ndarray:
    """Square photos of one size, each above a caption of up to two lines."""
    side = len(photos[0])
    strip = Image.fromarray(
        np.pad(np.hstack(photos), ((0, side // 7), (0, 0), (0, 0)), constant_values=255)
    )
    for index, caption in enumerate(captions):
        ImageDraw.Draw(strip).text(
            (side * (index + 0.02), side * 1.015), caption, "black", font_size=side // 24
        )
    return np.asarray(strip)
