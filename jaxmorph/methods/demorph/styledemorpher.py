"""StyleDemorpher (Ismayilov et al. 2025, section 3.2): a step in W+ from morph to accomplice.

The network is an `Encoder` from `models/inversion/encoder.py`, which sees the document beside the
live capture. `training/tasks/styledemorpher.py` trains it.
"""

import functools

import jax
import numpy as np
from jax.typing import DTypeLike

from jaxmorph import backend
from jaxmorph.faces.alignment import align
from jaxmorph.faces.finding.landmarks import Face
from jaxmorph.imaging.colour import balance_white
from jaxmorph.imaging.ranges import to_bytes, to_signed
from jaxmorph.methods.batching import auto_batched
from jaxmorph.methods.inversion import Inverter
from jaxmorph.methods.protocols import Recovered
from jaxmorph.models.inversion.encoder import Encoder
from jaxmorph.models.inversion.restyle import encoder_input
from jaxmorph.weights.folder import Model


@functools.partial(jax.jit, static_argnames="dtype")
def _predict_step(
    network: Encoder, documents: jax.Array, lives: jax.Array, dtype: DTypeLike
) -> jax.Array:
    """Eq. 5: from two `[B, S, S, 3]` images in [-1, 1] to a `[B, rows, latent]` step in W+."""
    with backend.precision_for(dtype):
        return network(encoder_input(network, (documents, lives), dtype))


@jax.jit
def _take_step(w_morph: jax.Array, step: jax.Array, gains: jax.Array) -> jax.Array:
    """Eq. 6: `w_accomplice = w_morph + gain * step`. `gains` is `[B]`; the paper's gain is 1."""
    return w_morph + gains[:, None, None] * step


class StyleDemorpher:
    """Gives the accomplice as the generator draws them, in an aligned square."""

    def __init__(self, model: Model) -> None:
        self.inverter = Inverter(model)
        self.network = jax.device_put(model.part("demorpher"))
        self.white_balance = model.about.get("white_balance", False)
        self._demorph_one = auto_batched(self.demorph_batch)

    def demorph_batch(
        self, documents: np.ndarray, lives: np.ndarray, gains: np.ndarray
    ) -> jax.Array:
        """From aligned `[B, S, S, 3]` uint8 photos to `[B, H, W, 3]` accomplices in [-1, 1]."""
        step = _predict_step(
            self.network, to_signed(documents), to_signed(lives), self.inverter.dtype
        )
        w_accomplice = _take_step(self.inverter.latents(documents), step, gains)
        return self.inverter.synthesise(w_accomplice)  # Eq. 7

    def __call__(
        self, document: Face, live: Face, factor: float | None, estimate: float
    ) -> Recovered:
        """The network needs no factor, so none is reported unless the user gave one.

        It is trained on equal shares. A given factor scales its step as inverse interpolation
        would, so 0.5 leaves the step as it is.
        """
        gain = 1.0 if factor is None else factor / (1 - factor)
        image = self._demorph_one(self._as_input(document), self._as_input(live), np.float32(gain))
        return Recovered(to_bytes(image), factor)

    def _as_input(self, face: Face) -> np.ndarray:
        """The photo as the network saw them in training."""
        photo = align(face, self.inverter.photo_size).photo
        return balance_white(photo) if self.white_balance else photo
