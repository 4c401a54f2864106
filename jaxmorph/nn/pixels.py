"""Rearrangements of the pixels of `[B, H, W, C]` feature maps. None of them does arithmetic."""

import itertools
from collections.abc import Sequence

import jax
import jax.numpy as jnp
from jax import Array

UNPADDED = (0, 0, 0)  # for `jax.lax.pad`: nothing before, after or between the entries of an axis


def pad(x: Array, before: int, after: int, value: float = 0.0) -> Array:
    """Adds `before` rows and columns of `value` at the top and left, and `after` opposite them."""
    margin = (before, after, 0)
    return jax.lax.pad(x, jnp.array(value, x.dtype), [UNPADDED, margin, margin, UNPADDED])


def windows(x: Array, size: Sequence[int], stride: int) -> list[Array]:
    """For each tap of a sliding window, in row order, the pixels that it meets.

    `[B, H, W, C]` gives `size[0] * size[1]` arrays `[B, H', W', C]`, where H' and W' count the
    positions of the unpadded window. A filter is then a weighted sum of these arrays.
    """
    batch, height, width, channels = x.shape
    slices = []
    for row, column in itertools.product(range(size[0]), range(size[1])):
        start = (0, row, column, 0)
        stop = (batch, height - size[0] + row + 1, width - size[1] + column + 1, channels)
        slices.append(jax.lax.slice(x, start, stop, (1, stride, stride, 1)))
    return slices


def double(x: Array) -> Array:
    """`[B, H, W, C]` to `[B, 2H, 2W, C]`, by repeating each pixel."""
    return x.repeat(2, axis=1).repeat(2, axis=2)


def depth_to_space(x: Array, factor: int) -> Array:
    """`[B, H, W, f * f * C]` to `[B, f H, f W, C]`: each pixel's channels fill an f by f block."""
    batch, height, width, _ = x.shape
    blocks = x.reshape(batch, height, width, factor, factor, -1).swapaxes(2, 3)
    return blocks.reshape(batch, height * factor, width * factor, -1)


def flatten_channels_first(x: Array) -> Array:
    """`[B, H, W, C]` to `[B, C * H * W]`, the order that PyTorch's linear layers expect."""
    return x.transpose(0, 3, 1, 2).reshape(len(x), -1)
