"""Differentiable augmentation of a discriminator's input (Karras et al. 2020b, appendix B: blit, geometry, colour)."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.scipy.ndimage import map_coordinates

LUMA = np.ones(3, np.float32) / np.sqrt(np.float32(3))


def _rotation(angle: Array) -> Array:
    return jnp.array([[jnp.cos(angle), -jnp.sin(angle)], [jnp.sin(angle), jnp.cos(angle)]])


def _geometry(image: Array, key: Array, p: Array) -> Array:
    """Resamples bilinearly, without the paper's wavelet supersampling."""
    size = len(image)
    chance_key, uniform_key, normal_key = jax.random.split(key, 3)
    chances = jax.random.uniform(chance_key, (8,))
    u = jax.random.uniform(uniform_key, (6,))
    n = jax.random.normal(normal_key, (4,))
    on = chances < p
    turned = chances[4:6] < 1 - jnp.sqrt(
        1 - p
    )  # before and after the stretch: either happens with probability p
    stretch = jnp.exp2(0.2 * n[1] * on[6])
    matrix = (
        jnp.diag(jnp.array([1, 1 - 2 * (on[0] & (u[0] < 0.5))]))
        @ _rotation(jnp.pi / 2 * jnp.floor(4 * u[1]) * on[1] + 2 * jnp.pi * u[2] * turned[0])
        @ jnp.diag(jnp.array([stretch, 1 / stretch]) * jnp.exp2(0.2 * n[0] * on[3]))
        @ _rotation(2 * jnp.pi * u[3] * turned[1])
    )
    shift = jnp.round(size * 0.125 * (2 * u[4:] - 1)) * on[2] + size * 0.125 * n[2:] * on[7]
    centred = jnp.indices((size, size)) - (size - 1) / 2
    sources = (
        jnp.einsum("ab,bhw->ahw", matrix, centred, precision="highest")
        + (shift + (size - 1) / 2)[:, None, None]
    )
    return jax.vmap(
        lambda plane: map_coordinates(plane, list(sources), order=1, mode="mirror"), 2, 2
    )(image)


def _colour(image: Array, key: Array, p: Array) -> Array:
    uniform_key, normal_key = jax.random.split(key)
    u, n = jax.random.uniform(uniform_key, (7,)), jax.random.normal(normal_key, (3,))
    on = u[:5] < p
    image = (image + 0.2 * n[0] * on[0]) * jnp.exp2(0.5 * n[1] * on[1])
    luma = (image * LUMA).sum(-1, keepdims=True) * LUMA
    chroma, hue = image - luma, 2 * jnp.pi * u[5] * on[3]
    chroma = chroma * jnp.cos(hue) + jnp.cross(LUMA, chroma) * jnp.sin(hue)
    return jnp.where(on[2] & (u[6] < 0.5), -luma, luma) + chroma * jnp.exp2(n[2] * on[4])


def augment(images: Array, keys: Array, p: Array) -> Array:
    """Applies each transformation to each square image with probability `p`."""

    def one(image: Array, key: Array) -> Array:
        geometry_key, colour_key = jax.random.split(key)
        return _colour(_geometry(image, geometry_key, p), colour_key, p)

    return jax.vmap(one)(images, keys)
