"""Regularisers of adversarial training. Each returns one value per image."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array


def r1_penalty(logits: Callable[[Array], Array], images: Array) -> Array:
    """The squared gradient of the discriminator at real images (Mescheder et al. 2018), without gamma / 2."""
    return jnp.square(jax.grad(lambda x: logits(x).sum())(images)).sum((1, 2, 3))


def gradient_penalty(scores: Callable[[Array], Array], images: Array) -> Array:
    """WGAN-GP (Gulrajani et al. 2017): how far the length of the critic's gradient is from 1."""
    return jnp.square(jnp.sqrt(r1_penalty(scores, images) + 1e-12) - 1)


def path_lengths(synthesise: Callable[[Array], Array], w: Array, keys: Array) -> Array:
    """How far the image moves for a step in W+, along a random direction (Karras et al. 2020, Eq. 4)."""
    images, pull_back = jax.vjp(synthesise, w)
    directions = (
        jax.vmap(lambda key: jax.random.normal(key, images.shape[1:]))(keys) / images.shape[1]
    )
    return jnp.sqrt(jnp.square(pull_back(directions)[0]).sum(2).mean(1))
