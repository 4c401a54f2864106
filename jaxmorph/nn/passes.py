"""Forms that spare an accelerator passes over memory, or kernel launches. Those, not arithmetic, limit small layers."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxmorph import backend

MOST_FUSED_PRODUCTS = 1 << 22


def sums(arrays: Sequence[Array], axes: tuple[int, ...]) -> list[Array]:
    """The sum over `axes` of each of several arrays of one shape. As one reduction, they share their kernels."""
    if backend.on_cpu():
        return [each.sum(axes) for each in arrays]
    return _sums(list(arrays), axes, arrays[0].shape)


@functools.partial(jax.custom_vjp, nondiff_argnums=(1, 2))
def _sums(arrays: list[Array], axes: tuple[int, ...], shape: tuple[int, ...]) -> list[Array]:
    zeros = [jnp.zeros((), each.dtype) for each in arrays]
    return list(jax.lax.reduce(arrays, zeros, lambda a, b: list(map(jax.lax.add, a, b)), axes))


def _sums_backward(
    axes: tuple[int, ...], shape: tuple[int, ...], _: None, gradients: list[Array]
) -> tuple:
    return ([jnp.broadcast_to(jnp.expand_dims(each, axes), shape) for each in gradients],)


_sums.defvjp(lambda *given: (_sums(*given), None), _sums_backward)


class Moments(NamedTuple):
    """`[B, C]` means over each image's pixels, in float32."""

    mean: Array
    square: Array


def moments_of(x: Array) -> Moments:
    exact = x.astype(jnp.float32)
    pixels = x.shape[1] * x.shape[2]
    return Moments(*(total / pixels for total in sums([exact, jnp.square(exact)], axes=(1, 2))))


def scale_and_shift(x: Array, scale: Array, shift: Array) -> Array:
    """`[B, H, W, C]`, by `[B, C]` arrays in float32."""
    return (x * scale[:, None, None] + shift[:, None, None]).astype(x.dtype)


def small_product(x: Array, matrix: Array) -> Array:
    """`x @ matrix`. Written as a sum, a small one shares a kernel with the operations around it."""
    if backend.on_cpu() or x.size * matrix.shape[-1] > MOST_FUSED_PRODUCTS:
        return x @ matrix
    products = x[..., None].astype(jnp.float32) * matrix.astype(jnp.float32)
    return products.sum(-2).astype(jnp.result_type(x, matrix))
