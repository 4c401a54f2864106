"""DMFP: predicts the live person's share, and takes that much of their latent from the morph's."""

import jax
import jax.numpy as jnp
import numpy as np

from jaxmorph import backend
from jaxmorph.faces.alignment import align
from jaxmorph.faces.finding.landmarks import Face
from jaxmorph.imaging.ranges import to_bytes
from jaxmorph.methods.batching import auto_batched
from jaxmorph.methods.inversion import Inverter
from jaxmorph.methods.protocols import Recovered
from jaxmorph.models.dmfp import FACTORS, Dmfp
from jaxmorph.weights.folder import Model


@jax.jit
@backend.full_precision()
def _probabilities(predictor: Dmfp, morph: jax.Array, live: jax.Array) -> jax.Array:
    """From two `[B, h, w, C]` feature maps to the `[B, 9]` probabilities of `FACTORS`."""
    return jax.nn.softmax(predictor(morph, live))


@jax.jit
def _accomplice_latents(
    w_morph: jax.Array, w_live: jax.Array, given_factors: jax.Array, probabilities: jax.Array
) -> jax.Array:
    """Eq. 1 on `[B, styles, latent]` codes: `w_accomplice = (w_morph - f w_live) / (1 - f)`."""
    predicted_factors = jnp.array(FACTORS)[probabilities.argmax(-1)]
    factors = jnp.where(jnp.isnan(given_factors), predicted_factors, given_factors)
    factors = factors[:, None, None]
    return (w_morph - factors * w_live) / (1 - factors)


class DmfpDemorpher:
    """Gives the accomplice as the generator draws them, in an aligned square."""

    def __init__(self, model: Model) -> None:
        self.inverter = Inverter(model)
        self.predictor = jax.device_put(model.part("predictor"))
        self._demorph_one = auto_batched(self.demorph_batch)

    def demorph_batch(
        self, documents: np.ndarray, lives: np.ndarray, given_factors: np.ndarray
    ) -> tuple[jax.Array, jax.Array]:
        """The `[B, H, W, 3]` accomplices in [-1, 1], and the `[B, 9]` probabilities of `FACTORS`.

        The photos are aligned `[B, S, S, 3]` uint8. Where the `[B]` given factors are NaN, the
        likeliest factor is taken.
        """
        morph_features = self.inverter.features(documents)
        live_features = self.inverter.features(lives)
        probabilities = _probabilities(self.predictor, morph_features, live_features)

        w_morph = self.inverter.latents(documents)
        w_live = self.inverter.latents(lives)
        w_accomplice = _accomplice_latents(w_morph, w_live, given_factors, probabilities)
        return self.inverter.synthesise(w_accomplice), probabilities

    def __call__(
        self, document: Face, live: Face, factor: float | None, estimate: float
    ) -> Recovered:
        """The detector's `estimate` is not used, since predicting the factor is the method."""
        size = self.inverter.photo_size
        given_factor = np.float32(np.nan if factor is None else factor)
        image, probabilities = self._demorph_one(
            align(document, size).photo, align(live, size).photo, given_factor
        )

        if factor is None:
            factor = FACTORS[probabilities.argmax()]
        by_factor = dict(zip(map(str, FACTORS), probabilities.tolist(), strict=True))
        return Recovered(to_bytes(image), factor, by_factor)
