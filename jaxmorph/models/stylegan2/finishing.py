"""All that the StyleGAN2 generator does between two convolutions, as one pass over the features.

Moving the features takes an accelerator about as long as convolving them. The gradient that JAX derives moves them
several times, in float32, so there it is written out: one more pass, from the convolution's output alone.
"""

import functools
import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxmorph import backend
from jaxmorph.models.stylegan2.layers import SLOPE, activate
from jaxmorph.nn.passes import sums

PIXELS = (1, 2)


class Finish(NamedTuple):
    demodulation: Array  # [B, C]
    noise: Array  # [B, H, W], times its strength
    bias: Array  # [C]
    next_modulation: Array | None  # [B, C], unless this is the last convolution
    colour_style: Array | None  # [B, C] and [C, 3], where the features are turned into colours
    colour_kernel: Array | None


def limit(x: Array, bound: float | None) -> Array:
    return x if bound is None else jnp.clip(x, -bound, bound)


def features_of(y: Array, finish: Finish, clamp: float | None) -> Array:
    """A convolution's `[B, H, W, C]` output, demodulated and activated, in float32."""
    return limit(activate(_before_activation(y, finish)), clamp)


def finished(y: Array, finish: Finish, clamp: float | None) -> tuple[Array | None, Array | None]:
    """The next convolution's modulated input, and the features' `[B, H, W, 3]` colours without their bias."""
    return (_finished if backend.on_cpu() else _finished_with_gradient)(y, finish, clamp)


def _each_pixel(scales: Array) -> Array:
    return scales[:, None, None]


def _before_activation(y: Array, finish: Finish) -> Array:
    return y * _each_pixel(finish.demodulation) + finish.noise[..., None] + finish.bias


def _finished(y: Array, finish: Finish, clamp: float | None) -> tuple[Array | None, Array | None]:
    features = features_of(y, finish, clamp)
    modulated = colours = None
    if finish.next_modulation is not None:
        modulated = (features * _each_pixel(finish.next_modulation)).astype(y.dtype)
    if finish.colour_style is not None and finish.colour_kernel is not None:
        colours = _colours(features, finish.colour_style, finish.colour_kernel)
    return modulated, colours


def _colours(features: Array, style: Array, kernel: Array) -> Array:
    if backend.on_cpu():
        return jnp.einsum("bhwc,bco->bhwo", features, style[..., None] * kernel)
    styled = features * _each_pixel(style)
    return jnp.stack(sums([styled * column for column in kernel.T], axes=(3,)), -1)


@functools.partial(jax.custom_vjp, nondiff_argnums=(2,))
def _finished_with_gradient(
    y: Array, finish: Finish, clamp: float | None
) -> tuple[Array | None, Array | None]:
    return _finished(y, finish, clamp)


def _forward(y: Array, finish: Finish, clamp: float | None) -> tuple:
    return _finished_with_gradient(y, finish, clamp), (y, finish)


def _backward(
    clamp: float | None, saved: tuple[Array, Finish], gradients: tuple
) -> tuple[Array, Finish]:
    """`d_x` is the gradient of `x`."""
    y, finish = saved
    d_modulated, d_colours = gradients
    # Without the barrier, the compiler keeps the forward pass's features instead of computing them again.
    y = jax.lax.optimization_barrier(y)
    before = _before_activation(y, finish)
    features = limit(math.sqrt(2) * jnp.maximum(before, SLOPE * before), clamp)

    d_features = jnp.zeros((), jnp.float32)
    d_next = d_style = d_kernel = None
    if finish.next_modulation is not None:
        d_features += d_modulated * _each_pixel(finish.next_modulation)
        d_next = (d_modulated * features).sum(PIXELS)
    if finish.colour_style is not None and finish.colour_kernel is not None:
        planes = [d_colours[..., colour, None] for colour in range(3)]
        d_styled = sum(
            plane * column for plane, column in zip(planes, finish.colour_kernel.T, strict=True)
        )
        d_features += d_styled * _each_pixel(finish.colour_style)
        d_style = (d_styled * features).sum(PIXELS)
        d_kernel = jnp.stack(
            [((plane * features).sum(PIXELS) * finish.colour_style).sum(0) for plane in planes], -1
        )

    slope = math.sqrt(2) * jnp.where(before >= 0, 1, SLOPE)
    if clamp is not None:
        slope *= jnp.abs(features) < clamp
    d_y = (d_features * slope * _each_pixel(finish.demodulation)).astype(y.dtype)
    # The rest follow from d_y, which is in memory anyway. A demodulation is never zero.
    d_demodulation = (d_y * y).sum(PIXELS, dtype=jnp.float32) / finish.demodulation
    d_bias = (d_y.sum(PIXELS, dtype=jnp.float32) / finish.demodulation).sum(0)
    d_noise = (d_y * _each_pixel(1 / finish.demodulation)).sum(-1)
    return d_y, Finish(d_demodulation, d_noise, d_bias, d_next, d_style, d_kernel)


_finished_with_gradient.defvjp(_forward, _backward)
