"""Texture descriptors of a square uint8 crop, for the classic single-image detectors."""

import cv2
import numpy as np

CELLS = 2  # histograms are taken over this many cells each way
LPQ_WINDOW = 5
BSIF_WINDOW, BSIF_BITS, BSIF_PATCHES = 7, 8, 20_000


def _grey(crop: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(crop.astype(np.float32), cv2.COLOR_RGB2GRAY)


def code_histograms(crop: np.ndarray, filters: np.ndarray) -> np.ndarray:
    """Each filter's sign is one bit of a pixel's code. The square roots of the codes' shares, cell by cell."""
    grey = _grey(crop)
    codes = sum(
        (cv2.filter2D(grey, -1, taps) > 1e-3).astype(int) << bit for bit, taps in enumerate(filters)
    )
    cells = (
        cell for band in np.array_split(codes, CELLS) for cell in np.array_split(band, CELLS, 1)
    )
    return np.sqrt(
        np.concatenate(
            [np.bincount(cell.ravel(), minlength=1 << len(filters)) / cell.size for cell in cells]
        )
    )


def lpq_filters() -> np.ndarray:
    """Local phase quantisation (Ojansivu and Heikkilä 2008): a window's four lowest frequencies, not decorrelated."""
    y, x = np.indices((LPQ_WINDOW, LPQ_WINDOW)) - LPQ_WINDOW // 2
    waves = np.exp(-2j * np.pi / LPQ_WINDOW * np.stack([x, y, x + y, x - y]))
    return np.concatenate([waves.real, waves.imag]).astype(np.float32)


def bsif_filters(crops: np.ndarray, seed: int) -> np.ndarray:
    """Binarised statistical image features (Kannala and Rahtu 2012): the independent components of patches."""
    from sklearn.decomposition import FastICA

    random = np.random.default_rng(seed)
    chosen = crops[random.permutation(len(crops))[:256]]
    views = np.lib.stride_tricks.sliding_window_view(
        np.stack(list(map(_grey, chosen))), (BSIF_WINDOW,) * 2, (1, 2)
    )
    patches = views[tuple(random.integers(views.shape[:3], size=(BSIF_PATCHES, 3)).T)].reshape(
        BSIF_PATCHES, -1
    )
    ica = FastICA(BSIF_BITS, random_state=seed, max_iter=1000, tol=1e-3).fit(
        patches - patches.mean(1, keepdims=True)
    )
    filters = ica.components_ - ica.components_.mean(1, keepdims=True)
    return (
        (filters / np.linalg.norm(filters, axis=1, keepdims=True))
        .reshape(-1, BSIF_WINDOW, BSIF_WINDOW)
        .astype(np.float32)
    )


def gradient_histograms(crop: np.ndarray) -> np.ndarray:
    """HOG (Dalal and Triggs 2005): 9 directions, in 8 by 8 cells normalised over blocks of 2 by 2."""
    from skimage.feature import hog

    return hog(_grey(crop), 9, (len(crop) // 8,) * 2, (2, 2))
