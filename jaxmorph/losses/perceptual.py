"""Distances between two lists of feature maps."""

from collections.abc import Sequence

import jax.numpy as jnp
from jax import Array

from jaxmorph.nn.norms import unit_length


def layer_distances(
    a: Sequence[Array], b: Sequence[Array], channel_weights: Sequence[Array | float]
) -> Array:
    """`[layers, B]`. LPIPS (Zhang et al. 2018, Eq. 1) is the sum over the layers."""
    return jnp.stack(
        [
            (jnp.square(unit_length(x) - unit_length(y)) * weights).sum(-1).mean((1, 2))
            for x, y, weights in zip(a, b, channel_weights, strict=True)
        ]
    )


def feature_error(a: Sequence[Array], b: Sequence[Array]) -> Array:
    """For each image, the layers' mean squared errors, summed (DOOMGAN, Eq. 8)."""
    errors = [
        jnp.square((x - y).astype(jnp.float32)).reshape(len(x), -1).mean(1)
        for x, y in zip(a, b, strict=True)
    ]
    return jnp.stack(errors).sum(0)
