"""Regularisers of adversarial training."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array


def r1_penalty(logits: Callable[[Array], Array], images: Array) -> Array:
    """`[B]`: the squared length of the discriminator's gradient at `[B, H, W, 3]` images.

    At real images, and times gamma / 2, this is R1 (Mescheder et al. 2018).
    """
    gradient = jax.grad(lambda x: logits(x).sum())(images)
    return jnp.square(gradient).sum((1, 2, 3))


def gradient_penalty(scores: Callable[[Array], Array], images: Array) -> Array:
    """`[B]`: (|gradient| - 1)^2 of the critic at `[B, H, W, 3]` images.

    At images between real and generated ones, this is WGAN-GP (Gulrajani et al. 2017).
    """
    floor = 1e-12  # keeps the root's gradient finite
    length = jnp.sqrt(r1_penalty(scores, images) + floor)
    return jnp.square(length - 1)


def path_lengths(synthesise: Callable[[Array], Array], w: Array, keys: Array) -> Array:
    """`[B]`: how fast each image changes with its `[rows, latent]` latent in W+.

    This is |J^T y| of Karras et al. 2020, Eq. 4, for the generator's Jacobian J and an image of
    noise y. Each image's noise is drawn from its own key.
    """
    images, pull_back = jax.vjp(synthesise, w)
    noise = jax.vmap(lambda key: jax.random.normal(key, images.shape[1:]))(keys)
    side = images.shape[1]

    (gradient,) = pull_back(noise / side)
    return jnp.sqrt(jnp.square(gradient).sum(axis=2).mean(axis=1))
