"""Texture descriptors of a `[S, S, 3]` uint8 crop, for the classic single-image detectors."""

import cv2
import numpy as np

from jaxmorph.extras import require_extra

CELLS = 2  # histograms of codes are taken over this many cells each way
FLAT_RESPONSE = 1e-3  # a filter's answer to a flat patch is rounding noise, below this

LPQ_WINDOW = 5

BSIF_WINDOW = 7
BSIF_BITS = 8
BSIF_CROPS = 256
BSIF_PATCHES = 20_000

HOG_DIRECTIONS = 9
HOG_CELLS = 8  # each way


def code_histograms(crop: np.ndarray, filters: np.ndarray) -> np.ndarray:
    """Histograms of a binary code, in which each of the `[bits, k, k]` filters gives one bit.

    The result is `[CELLS * CELLS * 2**bits]`: the square root of each code's share of each cell.
    """
    grey = _grey(crop)
    codes = np.zeros(grey.shape, int)
    for bit, taps in enumerate(filters):
        is_positive = cv2.filter2D(grey, -1, taps) > FLAT_RESPONSE
        codes += is_positive.astype(int) << bit

    histograms = []
    for row_of_cells in np.array_split(codes, CELLS):
        for cell in np.array_split(row_of_cells, CELLS, axis=1):
            counts = np.bincount(cell.ravel(), minlength=2 ** len(filters))
            histograms.append(counts / cell.size)
    return np.sqrt(np.concatenate(histograms))


def lpq_filters() -> np.ndarray:
    """The `[8, 5, 5]` filters of local phase quantisation (Ojansivu and Heikkilä 2008).

    They are the real and imaginary parts of a window's four lowest frequencies, not decorrelated.
    """
    y, x = np.indices((LPQ_WINDOW, LPQ_WINDOW)) - LPQ_WINDOW // 2
    waves = np.exp(-2j * np.pi / LPQ_WINDOW * np.stack([x, y, x + y, x - y]))
    return np.concatenate([waves.real, waves.imag]).astype(np.float32)


def bsif_filters(crops: np.ndarray, seed: int) -> np.ndarray:
    """The `[8, 7, 7]` filters of binarised statistical image features (Kannala and Rahtu 2012).

    They are the independent components of patches from the `[N, S, S, 3]` crops.
    """
    from sklearn.decomposition import FastICA

    patches = _random_patches(crops, np.random.default_rng(seed))
    ica = FastICA(BSIF_BITS, random_state=seed, max_iter=1000, tol=1e-3)
    ica.fit(patches - patches.mean(1, keepdims=True))

    filters = ica.components_ - ica.components_.mean(1, keepdims=True)
    filters /= np.linalg.norm(filters, axis=1, keepdims=True)
    return filters.reshape(BSIF_BITS, BSIF_WINDOW, BSIF_WINDOW).astype(np.float32)


def gradient_histograms(crop: np.ndarray) -> np.ndarray:
    """Histograms of oriented gradients (Dalal and Triggs 2005), as one vector."""
    require_extra("hog")
    from skimage.feature import hog

    cell_side = len(crop) // HOG_CELLS
    return hog(
        _grey(crop),
        orientations=HOG_DIRECTIONS,
        pixels_per_cell=(cell_side, cell_side),
        cells_per_block=(2, 2),
    )


def _grey(crop: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(crop.astype(np.float32), cv2.COLOR_RGB2GRAY)


def _random_patches(crops: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """`[BSIF_PATCHES, BSIF_WINDOW**2]` grey patches."""
    chosen = crops[random.permutation(len(crops))[:BSIF_CROPS]]
    greys = np.stack([_grey(crop) for crop in chosen])
    windows = np.lib.stride_tricks.sliding_window_view(greys, (BSIF_WINDOW, BSIF_WINDOW), (1, 2))

    crop_indices, rows, columns = random.integers(windows.shape[:3], size=(BSIF_PATCHES, 3)).T
    return windows[crop_indices, rows, columns].reshape(BSIF_PATCHES, -1)
