"""Differentiable resizing and cropping of `[B, H, W, C]` images, for use inside networks.

Each is two matrix products, one along either axis. A filter is such a matrix: `[size, side]`
weights from the `side` pixels of the input to the `size` of the output.
"""

from collections.abc import Callable, Sequence

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

# From `start`, `stop`, `side` and `size` to `[..., size, side]`. The first two may be batches.
Filter = Callable[[ArrayLike, ArrayLike, int, int], Array]


def area_filter(start: ArrayLike, stop: ArrayLike, side: int, size: int) -> Array:
    """Averages the whole pixels `start:stop` into `size` bins, as PyTorch's adaptive pooling does.

    Of a span of L pixels, bin i takes those from floor(i L / size) up to ceil((i + 1) L / size).
    """
    first = jnp.clip(jnp.floor(start).astype(int), 0, side - 1)[..., None, None]
    end = jnp.clip(jnp.floor(stop).astype(int)[..., None, None], first + 1, side)
    length = end - first

    bins = jnp.arange(size)[:, None]
    pixels = jnp.arange(side) - first
    from_start = pixels >= bins * length // size
    before_end = pixels < _divide_rounding_up((bins + 1) * length, size)
    inside = from_start & before_end
    return inside / inside.sum(-1, keepdims=True)


def _divide_rounding_up(numerator: Array, denominator: int) -> Array:
    return (numerator + denominator - 1) // denominator


def linear_filter(start: ArrayLike, stop: ArrayLike, side: int, size: int) -> Array:
    """Interpolates the span `start:stop` linearly, with a wider kernel where it shrinks."""
    first = jnp.asarray(start)[..., None, None]
    step = (jnp.subtract(stop, start) / size)[..., None, None]
    centres = first + (jnp.arange(size)[:, None] + 0.5) * step - 0.5
    centres = jnp.clip(centres, 0, side - 1)

    distances = jnp.abs(jnp.arange(side) - centres)
    reach = jnp.maximum(step, 1)  # against aliasing
    weights = jnp.maximum(1 - distances / reach, 0)
    return weights / weights.sum(-1, keepdims=True)


def _corners_aligned_filter(side: int, size: int) -> Array:
    centres = jnp.linspace(0, side - 1, size)[:, None]
    return jnp.maximum(1 - jnp.abs(centres - jnp.arange(side)), 0)


def resample(images: Array, rows: Array, columns: Array) -> Array:
    """Applies a filter along each axis: `[B, H, W, C]` to `[B, H', W', C]`.

    `rows` is `[H', H]` and `columns` is `[W', W]`, or each has a leading axis of B.
    """
    planes = jnp.moveaxis(images, -1, -3)  # [B, C, H, W]
    rows = rows.astype(images.dtype)[..., None, :, :]
    columns = columns.astype(images.dtype)[..., None, :, :]
    return jnp.moveaxis(rows @ planes @ columns.mT, -3, -1)


def crop(images: Array, boxes: Array, size: int, make_filter: Filter = area_filter) -> Array:
    """Cuts boxes from B images, or all from one, and resizes them to `[B, size, size, C]`.

    `boxes` is `[B, 4]`: left, top, right and bottom, in pixels.
    """
    left, top, right, bottom = boxes.T
    _, height, width, _ = images.shape
    rows = make_filter(top, bottom, height, size)
    columns = make_filter(left, right, width, size)
    return resample(images, rows, columns)


def resize_area(images: Array, size: int | Sequence[int]) -> Array:
    """Resizes by `area_filter`, to a square of side `size` or to that height and width."""
    batch, height, width, channels = images.shape
    new_height, new_width = (size, size) if isinstance(size, int) else size
    if (new_height, new_width) == (height, width):
        return images

    if height % new_height == 0 and width % new_width == 0:
        block_height = height // new_height
        block_width = width // new_width
        blocks = images.reshape(batch, new_height, block_height, new_width, block_width, channels)
        return blocks.mean(axis=(2, 4))

    rows = area_filter(0, height, height, new_height)
    columns = area_filter(0, width, width, new_width)
    return resample(images, rows, columns)


def resize_corners_aligned(images: Array, size: Sequence[int]) -> Array:
    """Resizes bilinearly as PyTorch does with `align_corners`, which `jax.image.resize` lacks."""
    _, height, width, _ = images.shape
    new_height, new_width = size
    rows = _corners_aligned_filter(height, new_height)
    columns = _corners_aligned_filter(width, new_width)
    return resample(images, rows, columns)
