"""The orthonormal Haar wavelet transform of `[H, W, C]` images, with PyWavelets' order and signs."""

import numpy as np

# From a 2x2 block, in reading order, to its LL, horizontal, vertical and diagonal bands. It is its own inverse.
BASIS = np.array([[1, 1, 1, 1], [1, 1, -1, -1], [1, -1, 1, -1], [1, -1, -1, 1]], np.float32) / 2


def haar(image: np.ndarray) -> np.ndarray:
    """`[4, H / 2, W / 2, C]`"""
    return np.tensordot(
        BASIS, np.stack([image[row::2, column::2] for row in (0, 1) for column in (0, 1)]), 1
    )


def inverse_haar(bands: np.ndarray) -> np.ndarray:
    _, height, width, channels = bands.shape
    blocks = np.tensordot(BASIS, bands, 1).reshape(2, 2, height, width, channels)
    return blocks.transpose(2, 0, 3, 1, 4).reshape(2 * height, 2 * width, channels)
