"""Distances between two lists of feature maps, each map `[B, H, W, C]`."""

from collections.abc import Sequence

import jax.numpy as jnp
from jax import Array

from jaxmorph.nn.norms import unit_length


def layer_distances(
    a: Sequence[Array], b: Sequence[Array], channel_weights: Sequence[Array | float]
) -> Array:
    """`[layers, B]`: the mean, over the pixels, of the weighted squared distance of unit features.

    LPIPS (Zhang et al. 2018, Eq. 1) is the sum of these over the layers.
    """
    distances = []
    for x, y, weights in zip(a, b, channel_weights, strict=True):
        squared = jnp.square(unit_length(x) - unit_length(y))
        distances.append((squared * weights).sum(-1).mean((1, 2)))
    return jnp.stack(distances)


def feature_error(a: Sequence[Array], b: Sequence[Array]) -> Array:
    """`[B]`: the sum of the layers' mean squared errors, DOOMGAN's perceptual loss (Eq. 8)."""
    errors = []
    for x, y in zip(a, b, strict=True):
        squared = jnp.square((x - y).astype(jnp.float32))
        errors.append(squared.reshape(len(x), -1).mean(axis=1))
    return jnp.stack(errors).sum(axis=0)
