"""The StyleGAN morph (Ismayilov et al. 2025, Eq. 15): the image of a mix of two ReStyle-ID latents."""

import numpy as np

from jaxmorph.faces.alignment import align
from jaxmorph.faces.finding.landmarks import Face
from jaxmorph.io.photos import to_bytes
from jaxmorph.methods.batching import auto_batched, cached_by_content
from jaxmorph.methods.inversion import Inverter
from jaxmorph.methods.protocols import FaceMorpher
from jaxmorph.weights.folder import Model


class StyleGanMorpher(FaceMorpher):
    def __init__(self, model: Model) -> None:
        inverter = Inverter(model)
        self.size = inverter.photo_size
        self._latent, self._image = (
            cached_by_content(auto_batched(inverter.latents), 4096),
            auto_batched(inverter.synthesise),
        )

    def __call__(self, a: Face, b: Face, alpha: float) -> np.ndarray:
        first, second = (self._latent(align(face, self.size).photo) for face in (a, b))
        return to_bytes(self._image((1 - alpha) * first + alpha * second))
