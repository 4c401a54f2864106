"""The StyleGAN morph (Ismayilov et al. 2025, Eq. 15): the image of a mix of two latents."""

import numpy as np

from jaxmorph.faces.alignment import align
from jaxmorph.faces.finding.landmarks import Face
from jaxmorph.imaging.ranges import to_bytes
from jaxmorph.methods.batching import auto_batched, cached_by_content
from jaxmorph.methods.inversion import Inverter
from jaxmorph.methods.protocols import FaceMorpher
from jaxmorph.weights.folder import Model

CACHED_LATENTS = 4096


class StyleGanMorpher(FaceMorpher):
    """`model` is an encoder with its generator; the paper's is ReStyle-ID."""

    def __init__(self, model: Model) -> None:
        inverter = Inverter(model)
        self.size = inverter.photo_size
        self._invert = cached_by_content(auto_batched(inverter.latents), CACHED_LATENTS)
        self._synthesise = auto_batched(inverter.synthesise)

    def __call__(self, a: Face, b: Face, alpha: float) -> np.ndarray:
        """G((1 - alpha) w_a + alpha w_b), as `[H, W, 3]` at the generator's size."""
        w_a = self._invert(align(a, self.size).photo)
        w_b = self._invert(align(b, self.size).photo)
        return to_bytes(self._synthesise((1 - alpha) * w_a + alpha * w_b))
