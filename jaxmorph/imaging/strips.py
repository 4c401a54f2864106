"""Photos side by side, for people to look at."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw


def captioned_strip(photos: Sequence[np.ndarray], captions: Sequence[str]) -> np.ndarray:
    """Joins `[S, S, 3]` uint8 photos in a row, each above a caption of up to two lines."""
    side = len(photos[0])
    caption_height = side // 7
    font_size = side // 24

    strip = Image.new("RGB", (len(photos) * side, side + caption_height), "white")
    strip.paste(Image.fromarray(np.hstack(photos)))

    pen = ImageDraw.Draw(strip)
    for index, caption in enumerate(captions):
        left = side * (index + 0.02)
        top = side * 1.015
        pen.text((left, top), caption, fill="black", font_size=font_size)
    return np.asarray(strip)
