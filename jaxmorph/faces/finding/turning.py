"""Brings a face upright: by quarter turns of the whole photo, and by levelling a tilted head."""

import cv2
import numpy as np


def turned(photo: np.ndarray, turns: int) -> np.ndarray:
    """Returns the photo after so many quarter turns anticlockwise."""
    if turns == 0:
        return photo
    return np.ascontiguousarray(np.rot90(photo, turns))


def turning_transform(turned_shape: tuple[int, ...], turns: int) -> np.ndarray:
    """Returns the `[2, 3]` transform by which `turned` came to a photo of that shape."""
    bottom = turned_shape[0] - 1
    right = turned_shape[1] - 1
    by_turns = [
        [[1, 0, 0], [0, 1, 0]],
        [[0, 1, 0], [-1, 0, bottom]],
        [[-1, 0, right], [0, -1, bottom]],
        [[0, -1, right], [1, 0, 0]],
    ]
    return np.array(by_turns[turns], float)


def level_square(
    photo: np.ndarray, centre: np.ndarray, tilt: float, side: int
) -> tuple[np.ndarray, np.ndarray]:
    """Cuts a `side` px square around `centre`, in which a head with that clockwise tilt is level.

    Returns:
        The square, and the `[2, 3]` transform from its pixels back to the photo's.
    """
    x, y = centre.tolist()
    transform = cv2.getRotationMatrix2D((x, y), tilt, 1)
    transform[:, 2] += (side - 1) / 2 - centre

    # The border is repeated, since a mirrored one would hold a second face.
    square = cv2.warpAffine(
        photo, transform, (side, side), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE
    )
    return square, cv2.invertAffineTransform(transform)
