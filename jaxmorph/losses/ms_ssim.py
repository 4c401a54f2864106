"""SSIM and MS-SSIM (Wang et al. 2003), as the pytorch-msssim package computes them."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmorph import backend

WINDOW, SIGMA = 11, 1.5
EXPONENTS = (0.0448, 0.2856, 0.3001, 0.2363, 0.1333)


def _window_mean(planes: Array) -> Array:
    """The unpadded Gaussian window over `[B, C, H, W]`, exactly, because variances are differences of these."""
    taps = np.exp(-0.5 * np.square((np.arange(WINDOW) - WINDOW // 2) / SIGMA))
    for axis in (2, 3):
        planes = _filtered(planes, (taps / taps.sum()).tolist(), axis)
    return planes


def _filtered(planes: Array, taps: list[float], axis: int) -> Array:
    side = planes.shape[axis]
    count = side - WINDOW + 1
    if not backend.on_cpu():  # where exact products run at a fifteenth of the usual rate
        terms = [
            tap * jax.lax.slice_in_dim(planes, at, at + count, axis=axis)
            for at, tap in enumerate(taps)
        ]
        return functools.reduce(jnp.add, terms)
    band = np.asarray(
        sum(tap * np.eye(side, count, -at) for at, tap in enumerate(taps)), np.float32
    )
    return planes @ band if axis == 3 else (planes.mT @ band).mT


def _similarities(x: Array, y: Array, data_range: float) -> tuple[Array, Array]:
    """SSIM and its contrast-structure factor for each plane of `[B, C, H, W]`."""
    mean_x, mean_y, squares, product = map(_window_mean, (x, y, x * x + y * y, x * y))
    squared_means, product_of_means = mean_x * mean_x + mean_y * mean_y, mean_x * mean_y
    c1, c2 = (0.01 * data_range) ** 2, (0.03 * data_range) ** 2
    luminance = (2 * product_of_means + c1) / (squared_means + c1)
    structure = (2 * (product - product_of_means) + c2) / (squares - squared_means + c2)
    return (luminance * structure).mean((2, 3)), structure.mean((2, 3))


def _halve(planes: Array) -> Array:
    planes = jnp.pad(planes, ((0, 0), (0, 0), (planes.shape[2] % 2, 0), (planes.shape[3] % 2, 0)))
    return planes.reshape(*planes.shape[:2], planes.shape[2] // 2, 2, -1, 2).mean((3, 5))


def smallest_side(scales: int) -> int:
    return (WINDOW - 1) * 2 ** (scales - 1) + 1


def ms_ssim(x: Array, y: Array, data_range: float = 1.0, scales: int = 5) -> Array:
    """One value per image of `[B, H, W, C]`. Fewer scales take the first exponents, rescaled; one scale is SSIM."""
    if min(x.shape[1:3]) < smallest_side(scales):
        raise ValueError(
            f"{scales} scales of MS-SSIM need sides of {smallest_side(scales)} px, not {x.shape[1:3]}"
        )
    x, y = (jnp.moveaxis(images.astype(jnp.float32), -1, 1) for images in (x, y))
    factors = []
    for scale in range(scales):
        whole, structure = _similarities(x, y, data_range)
        factors.append(whole if scale == scales - 1 else structure)
        x, y = _halve(x), _halve(y)
    exponents = np.array(EXPONENTS[:scales]) / (
        1 if scales == len(EXPONENTS) else sum(EXPONENTS[:scales])
    )
    stacked = jnp.stack(factors, -1)
    powers = jnp.where(
        stacked > 0, jnp.where(stacked > 0, stacked, 1) ** exponents, 0
    )  # a finite gradient at 0
    return powers.prod(-1).mean(-1)
