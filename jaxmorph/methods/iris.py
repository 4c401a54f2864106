"""Runs the iris segmenter."""

import functools

import cv2
import jax
import numpy as np

from jaxmorph.imaging.warp import resize
from jaxmorph.io.photos import to_signed
from jaxmorph.methods.batching import auto_batched
from jaxmorph.weights.folder import Model

_logits = jax.jit(lambda network, squares: network(to_signed(squares)))


class IrisSegmenter:
    def __init__(self, model: Model) -> None:
        network = model.part("segmenter")
        self.side = network.sizes.resolution
        self._logits = auto_batched(functools.partial(_logits, jax.device_put(network)))

    def __call__(self, square: np.ndarray) -> np.ndarray:
        """The visible iris, as a mask of the square's size."""
        return cv2.resize(self._logits(resize(square, self.side, self.side)), square.shape[:2]) > 0
