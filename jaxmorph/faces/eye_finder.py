"""Runs the landmark generator on an eye's square."""

import functools

import jax
import numpy as np
from PIL import Image

from jaxmorph import backend
from jaxmorph.errors import InputError
from jaxmorph.faces import eyes
from jaxmorph.faces.eyes import Eye
from jaxmorph.imaging.warp import rescale_points
from jaxmorph.io.photos import to_signed
from jaxmorph.models.ocular.eye_landmarks import EyeLandmarkNet

PROBE_SHIFT = 0.05  # of the side
LEAST_FOLLOWED = 0.6

_predict = jax.jit(backend.full_precision()(lambda network, photos: network(to_signed(photos))))


def network_input(photo: np.ndarray, side: int) -> np.ndarray:
    """Resized as the published landmark generator expects."""
    return np.asarray(Image.fromarray(photo).resize((side, side), Image.Resampling.BILINEAR))


class EyeFinder:
    def __init__(self, network: EyeLandmarkNet) -> None:
        self.side = network.sizes.resolution
        self._predict = functools.partial(_predict, jax.device_put(network))

    def landmarks(self, square: np.ndarray) -> np.ndarray:
        points = np.asarray(self._predict(network_input(square, self.side)[None])[0], float)
        return rescale_points(points, len(square) / self.side)

    def located(self, square: np.ndarray, label: str) -> Eye:
        """The network answers any picture with some points. Only on an eye do they move with the picture."""
        shift = round(PROBE_SHIFT * len(square))
        padded = np.pad(square, ((shift, shift), (shift, shift), (0, 0)), "reflect")
        lower, upper = (
            self.landmarks(padded[at:, at:][: len(square), : len(square)]) for at in (0, 2 * shift)
        )
        if not (lower - upper)[: eyes.LABELLED].mean(0).min() > LEAST_FOLLOWED * 2 * shift:
            raise InputError(f"{label}: no face or eye found")
        return Eye(square, self.landmarks(square))
