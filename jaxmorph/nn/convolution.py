"""Convolutions of `[B, H, W, C]` feature maps with `[kh, kw, in, out]` kernels.

An accelerator takes XLA's own convolution, and a CPU takes the forms of `cpu_convolution`.
"""

import jax
import jax.numpy as jnp
from jax import Array
from jax.ad_checkpoint import checkpoint_name

from jaxmorph import backend
from jaxmorph.nn import cpu_convolution
from jaxmorph.nn.cpu_convolution import LAYOUT


def conv2d(x: Array, kernel: Array, stride: int = 1, padding: int = 0) -> Array:
    """Cross-correlation with `padding` zeros on every side, as in PyTorch.

    `[B, H, W, in]` to `[B, H', W', out]`, with H' = (H + 2 padding - kh) // stride + 1.
    """
    kernel = kernel.astype(x.dtype)
    if backend.on_cpu():
        y = cpu_convolution.conv(x, kernel, stride, padding)
    else:
        margins = [(padding, padding), (padding, padding)]
        y = jax.lax.conv_general_dilated(
            x, kernel, (stride, stride), margins, dimension_numbers=LAYOUT
        )
    return _named(y)


def transposed_conv2d(x: Array, kernel: Array, stride: int, padding: int = 0) -> Array:
    """Adds `x[i] * kernel[t]` to output `stride * i + t - padding`, in both axes.

    `[B, H, W, in]` to `[B, H', W', out]`, with H' = stride (H - 1) + kh - 2 padding.
    """
    if not backend.on_cpu():
        return scatter_conv2d(x, kernel, (stride, stride), (padding, padding))

    height = stride * (x.shape[1] - 1) + kernel.shape[0] - 2 * padding
    width = stride * (x.shape[2] - 1) + kernel.shape[1] - 2 * padding
    y = cpu_convolution.transposed_conv(x, kernel.astype(x.dtype), stride, padding, (height, width))
    return _named(y)


def scatter_conv2d(
    x: Array, kernel: Array, strides: tuple[int, int], paddings: tuple[int, int]
) -> Array:
    """`transposed_conv2d` for accelerators, with a stride and a padding for each axis.

    It is written as the gradient of a strided convolution: a flipped kernel over an input with
    zeros between its pixels. XLA recognises that form, and picks a kernel that skips the zeros.
    """
    margins = []
    for side, padding in zip(kernel.shape[:2], paddings, strict=True):
        margin = side - 1 - padding
        margins.append((margin, margin))

    flipped = jax.lax.rev(kernel.astype(x.dtype), (0, 1))
    y = jax.lax.conv_general_dilated(
        x, flipped, (1, 1), margins, lhs_dilation=strides, dimension_numbers=LAYOUT
    )
    return _named(y)


def conv_of_doubled(x: Array, kernel: Array) -> Array:
    """A padded 3x3 convolution of `double(x)`: `[B, H, W, in]` to `[B, 2H, 2W, out]`.

    Taps that meet copies of the same pixel are added first. That gives a 4x4 transposed
    convolution of `x` itself, which needs 4 products for each output instead of 9.
    """
    # Each round turns the first axis from 3 taps into 4, and makes it the second.
    for _ in range(2):
        taps = [kernel[2], kernel[1] + kernel[2], kernel[0] + kernel[1], kernel[0]]
        kernel = jnp.stack(taps, axis=1)
    return transposed_conv2d(x, kernel, stride=2, padding=1)


def _named(y: Array) -> Array:
    """Names a convolution's output, so that `jax.checkpoint` can keep it and redo the rest."""
    return checkpoint_name(y, "convolution")
