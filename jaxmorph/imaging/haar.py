"""One level of the orthonormal Haar wavelet transform, with PyWavelets' order and signs."""

import numpy as np

# From the pixels of a 2x2 block, in reading order, to its four bands. It is its own inverse.
BASIS = 0.5 * np.array(
    [
        [1, 1, 1, 1],  # approximation (LL)
        [1, 1, -1, -1],  # horizontal detail
        [1, -1, 1, -1],  # vertical detail
        [1, -1, -1, 1],  # diagonal detail
    ],
    np.float32,
)


def haar(image: np.ndarray) -> np.ndarray:
    """Splits an `[H, W, C]` image into `[4, H / 2, W / 2, C]` bands."""
    block_pixels = [image[0::2, 0::2], image[0::2, 1::2], image[1::2, 0::2], image[1::2, 1::2]]
    return np.tensordot(BASIS, np.stack(block_pixels), axes=1)


def inverse_haar(bands: np.ndarray) -> np.ndarray:
    """Joins `[4, H, W, C]` bands into a `[2 H, 2 W, C]` image."""
    _, height, width, channels = bands.shape
    block_pixels = np.tensordot(BASIS, bands, axes=1).reshape(2, 2, height, width, channels)
    interleaved = block_pixels.transpose(2, 0, 3, 1, 4)  # [H, 2, W, 2, C]
    return interleaved.reshape(2 * height, 2 * width, channels)
