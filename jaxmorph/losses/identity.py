"""Losses on embeddings of unit length. Each gives one value per row."""

import jax
import jax.numpy as jnp
import optax
from jax import Array

from jaxmorph.nn.norms import unit_length


def arcface_loss(
    embeddings: Array, centres: Array, labels: Array, margin: float, scale: float
) -> dict[str, Array]:
    """Deng et al. 2019, Eq. 3, with `[embedding, classes]` centres. Past a half turn, the margin no longer helps."""
    cosines = embeddings @ unit_length(centres.T).T
    angles = jnp.arccos(jnp.clip(cosines, -1 + 1e-6, 1 - 1e-6))
    penalised = jnp.where(
        angles + margin < jnp.pi, jnp.cos(angles + margin), cosines + jnp.cos(margin) - 1
    )
    logits = scale * jnp.where(
        jax.nn.one_hot(labels, cosines.shape[1], dtype=bool), penalised, cosines
    )
    loss = optax.softmax_cross_entropy_with_integer_labels(logits, labels)
    return {"loss": loss, "accuracy": 1.0 * (cosines.argmax(-1) == labels)}


def morph_identity(morph: Array, first: Array, second: Array) -> dict[str, Array]:
    """DOOMGAN, Eq. 10 and 11. The difference is absolute: as printed, it would just favour the first person."""
    a, b = (morph * first).sum(-1), (morph * second).sum(-1)
    return {"identity": 1 - (a + b) / 2, "identity_difference": jnp.abs(a - b)}
