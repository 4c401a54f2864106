"""Losses on `[B, D]` embeddings of unit length. Each gives named `[B]` terms."""

import jax
import jax.numpy as jnp
import optax
from jax import Array

from jaxmorph.nn.norms import unit_length

COSINE_MARGIN = 1e-6  # keeps the arccosine's gradient finite


def arcface_loss(
    embeddings: Array, centres: Array, labels: Array, margin: float, scale: float
) -> dict[str, Array]:
    """The additive angular margin `loss` (Deng et al. 2019, Eq. 3), and the `accuracy`.

    It is the cross-entropy of the logits scale * cos(angle), for the angles to the `[D, classes]`
    centres, after `margin` is added to the angle of each embedding's own class in `labels`.
    """
    cosines = embeddings @ unit_length(centres.T).T
    angles = jnp.arccos(jnp.clip(cosines, -1 + COSINE_MARGIN, 1 - COSINE_MARGIN))

    # Past a half turn the cosine rises again, so there the penalty is a constant instead.
    penalised = jnp.where(
        angles + margin < jnp.pi, jnp.cos(angles + margin), cosines + jnp.cos(margin) - 1
    )
    is_own_class = jax.nn.one_hot(labels, cosines.shape[1], dtype=bool)
    logits = scale * jnp.where(is_own_class, penalised, cosines)

    return {
        "loss": optax.softmax_cross_entropy_with_integer_labels(logits, labels),
        "accuracy": (cosines.argmax(-1) == labels).astype(jnp.float32),
    }


def morph_identity(morph: Array, first: Array, second: Array) -> dict[str, Array]:
    """DOOMGAN's `identity` (Eq. 10) and `identity_difference` (Eq. 11) of a morph to two people.

    The difference is absolute here. With its sign, as printed, it would just favour the first.
    """
    first_cosine = (morph * first).sum(-1)
    second_cosine = (morph * second).sum(-1)
    return {
        "identity": 1 - (first_cosine + second_cosine) / 2,
        "identity_difference": jnp.abs(first_cosine - second_cosine),
    }
