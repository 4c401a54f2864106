"""Differentiable resizing and cropping of `[B, H, W, C]` arrays, each as two matrix products."""

from collections.abc import Callable, Sequence

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

Filter = Callable[[ArrayLike, ArrayLike, int, int], Array]


def area_filter(start: ArrayLike, stop: ArrayLike, side: int, size: int) -> Array:
    """`[..., size, side]` weights that pool whole pixels `start:stop` into `size` bins, as PyTorch's adaptive pool."""
    first = jnp.clip(jnp.floor(start).astype(int), 0, side - 1)[..., None, None]
    length = jnp.clip(jnp.floor(stop).astype(int)[..., None, None], first + 1, side) - first
    bins, pixels = jnp.arange(size)[:, None], jnp.arange(side) - first
    inside = (pixels >= bins * length // size) & (pixels < -(-(bins + 1) * length // size))
    return inside / inside.sum(-1, keepdims=True)


def linear_filter(start: ArrayLike, stop: ArrayLike, side: int, size: int) -> Array:
    """`[..., size, side]` weights that interpolate the span `start:stop`, widened against aliasing when shrinking."""
    first, step = (
        jnp.asarray(start)[..., None, None],
        (jnp.subtract(stop, start) / size)[..., None, None],
    )
    centres = jnp.clip(first + (jnp.arange(size)[:, None] + 0.5) * step - 0.5, 0, side - 1)
    weights = jnp.maximum(1 - jnp.abs(jnp.arange(side) - centres) / jnp.maximum(step, 1), 0)
    return weights / weights.sum(-1, keepdims=True)


def resample(images: Array, rows: Array, columns: Array, precision: str | None = None) -> Array:
    """Applies one filter per axis, shared (`[size, side]`) or per image (`[B, size, side]`)."""
    planes = jnp.moveaxis(images, -1, -3)
    rows, columns = (weights.astype(images.dtype)[..., None, :, :] for weights in (rows, columns))
    planes = jnp.matmul(
        jnp.matmul(rows, planes, precision=precision), columns.mT, precision=precision
    )
    return jnp.moveaxis(planes, -3, -1)


def crop(images: Array, boxes: Array, size: int, make_filter: Filter = area_filter) -> Array:
    """Cuts `[B, 4]` boxes (left, top, right, bottom, in pixels) from B images, or from one, and resizes them."""
    left, top, right, bottom = boxes.T
    height, width = images.shape[1:3]
    return resample(
        images, make_filter(top, bottom, height, size), make_filter(left, right, width, size)
    )


def resize_area(images: Array, size: int | Sequence[int]) -> Array:
    batch, height, width, channels = images.shape
    rows, columns = (size, size) if isinstance(size, int) else size
    if (height, width) == (rows, columns):
        return images
    if height % rows == width % columns == 0:
        return images.reshape(
            batch, rows, height // rows, columns, width // columns, channels
        ).mean((2, 4))
    return resample(
        images, area_filter(0, height, height, rows), area_filter(0, width, width, columns)
    )


def resize_corners_aligned(images: Array, size: Sequence[int]) -> Array:
    """Bilinear, with the corner pixels' centres coinciding, which `jax.image.resize` does not offer."""
    rows, columns = (
        jnp.maximum(1 - jnp.abs(jnp.linspace(0, side - 1, count)[:, None] - jnp.arange(side)), 0)
        for side, count in zip(images.shape[1:3], size, strict=True)
    )
    return resample(images, rows, columns)
