"""DMFP: predicts the live person's share, and takes that much of their latent out of the morph's."""

import jax
import jax.numpy as jnp
import numpy as np

from jaxmorph import backend
from jaxmorph.faces.alignment import align
from jaxmorph.faces.finding.landmarks import Face
from jaxmorph.io.photos import to_bytes
from jaxmorph.methods.batching import auto_batched
from jaxmorph.methods.inversion import Inverter
from jaxmorph.methods.protocols import Recovered
from jaxmorph.models.dmfp import FACTORS, Dmfp
from jaxmorph.weights.folder import Model


@jax.jit
@backend.full_precision()
def _probabilities(network: Dmfp, morph: jax.Array, live: jax.Array) -> jax.Array:
    return jax.nn.softmax(network(morph.astype(jnp.float32), live.astype(jnp.float32)))


@jax.jit
def _separated(
    morph: jax.Array, criminal: jax.Array, given: jax.Array, probabilities: jax.Array
) -> jax.Array:
    """Eq. 1"""
    factor = jnp.where(jnp.isnan(given), jnp.array(FACTORS)[probabilities.argmax(-1)], given)[
        :, None, None
    ]
    return (morph - factor * criminal) / (1 - factor)


class DmfpDemorpher:
    def __init__(self, model: Model) -> None:
        self.inverter = Inverter(model)
        self.network = jax.device_put(model.part("predictor"))
        self._demorph = auto_batched(self.demorph_batch)

    def demorph_batch(
        self, documents: np.ndarray, lives: np.ndarray, given: np.ndarray
    ) -> tuple[jax.Array, jax.Array]:
        """The images, and each factor's probability. Where `given` is NaN, the likeliest factor is taken."""
        probabilities = _probabilities(
            self.network, *map(self.inverter.features, (documents, lives))
        )
        w = _separated(*map(self.inverter.latents, (documents, lives)), given, probabilities)
        return self.inverter.synthesise(w), probabilities

    def __call__(
        self, document: Face, live: Face, factor: float | None, estimate: float
    ) -> Recovered:
        photos = (align(face, self.inverter.photo_size).photo for face in (document, live))
        image, probabilities = self._demorph(
            *photos, np.float32(np.nan if factor is None else factor)
        )
        factor = FACTORS[probabilities.argmax()] if factor is None else factor
        return Recovered(
            to_bytes(image),
            factor,
            dict(zip(map(str, FACTORS), probabilities.tolist(), strict=True)),
        )
