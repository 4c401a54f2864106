"""Pooling of `[B, H, W, C]` feature maps."""

import functools

import jax
import jax.numpy as jnp
from jax import Array

from jaxmorph.nn.pixels import pad, windows

WITHIN_BLOCK = (2, 4)  # the axes of `[B, rows, size, columns, size, C]` that run over one block


def global_mean(x: Array) -> Array:
    """`[B, H, W, C]` to `[B, 1, 1, C]`."""
    return x.mean((1, 2), keepdims=True)


def max_pool(x: Array, size: int, stride: int, before: int = 0, after: int = 0) -> Array:
    """The maximum of each square window, after padding both axes by `before` and `after`.

    `[B, H, W, C]` to `[B, H', W', C]`, with H' = (H + before + after - size) // stride + 1.
    It avoids `reduce_window`, whose gradient is slow on a CPU.
    """
    x = pad(x, before, after, -jnp.inf)
    batch, height, width, channels = x.shape

    windows_tile_the_map = size == stride and height % size == 0 and width % size == 0
    if windows_tile_the_map:
        return _block_maximum(x.reshape(batch, height // size, size, width // size, size, channels))

    rows = [tap[:, ::stride] for tap in windows(x, (size, 1), stride=1)]
    x = functools.reduce(jnp.maximum, rows)
    columns = [tap[:, :, ::stride] for tap in windows(x, (1, size), stride=1)]
    return functools.reduce(jnp.maximum, columns)


@jax.custom_jvp
def _block_maximum(blocks: Array) -> Array:
    """`[B, rows, size, columns, size, C]` to `[B, rows, columns, C]`."""
    return blocks.max(WITHIN_BLOCK)


@_block_maximum.defjvp
def _block_maximum_tangent(primals: tuple[Array], tangents: tuple[Array]) -> tuple[Array, Array]:
    """The first of equal pixels takes the gradient, as in PyTorch.

    The backward pass keeps only that pixel's place in its block, which is one byte.
    """
    blocks = primals[0]
    size = blocks.shape[2]
    maximum = _block_maximum(blocks)

    # Going backwards, the first place that holds the maximum is the last to be written.
    first = jnp.zeros(maximum.shape, jnp.uint8)
    for place in reversed(range(size * size)):
        row, column = divmod(place, size)
        first = jnp.where(blocks[:, :, row, :, column] == maximum, jnp.uint8(place), first)

    places = jnp.arange(size * size, dtype=jnp.uint8).reshape(size, 1, size, 1)
    is_first = first[:, :, None, :, None] == places
    return maximum, jnp.where(is_first, tangents[0], 0).sum(WITHIN_BLOCK)
