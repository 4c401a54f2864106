"""StyleDemorpher (Ismayilov et al. 2025, section 3.2): one step in W+, from the morph to the accomplice."""

import functools

import jax
import numpy as np
from jax.typing import DTypeLike

from jaxmorph import backend
from jaxmorph.faces.alignment import align
from jaxmorph.faces.finding.landmarks import Face
from jaxmorph.io.photos import to_bytes, to_signed
from jaxmorph.methods.batching import auto_batched
from jaxmorph.methods.inversion import Inverter
from jaxmorph.methods.protocols import Recovered
from jaxmorph.models.inversion.encoder import Encoder
from jaxmorph.models.inversion.restyle import encoder_input
from jaxmorph.weights.folder import Model

TRAINED_FACTOR = 0.5

_stepped = jax.jit(lambda w, gains, residual: w + gains[:, None, None] * residual)


@functools.partial(jax.jit, static_argnums=2)
def _residual(network: Encoder, images: tuple[jax.Array, ...], dtype: DTypeLike) -> jax.Array:
    with backend.precision_for(dtype):
        return network(encoder_input(network, images, dtype))


class StyleDemorpher:
    def __init__(self, model: Model) -> None:
        self.inverter = Inverter(model)
        self.network = jax.device_put(model.part("demorpher"))
        self._demorph = auto_batched(self.demorph_batch)

    def demorph_batch(
        self, documents: np.ndarray, lives: np.ndarray, gains: np.ndarray
    ) -> jax.Array:
        residual = _residual(
            self.network, (to_signed(documents), to_signed(lives)), self.inverter.dtype
        )  # Eq. 5
        return self.inverter.synthesise(
            _stepped(self.inverter.latents(documents), gains, residual)
        )  # Eq. 6 and 7

    def __call__(
        self, document: Face, live: Face, factor: float | None, estimate: float
    ) -> Recovered:
        """The network is trained on equal shares. A given factor scales its step as inverse interpolation would."""
        photos = (align(face, self.inverter.photo_size).photo for face in (document, live))
        factor = TRAINED_FACTOR if factor is None else factor
        return Recovered(
            to_bytes(self._demorph(*photos, np.float32(factor / (1 - factor)))), factor
        )
