"""Convolutions, and their gradients, in the forms that are fast on a CPU.

XLA's CPU backend is quick only for plain forward convolutions and matrix products. The gradients
that JAX derives are neither: they run several times slower, and tens of times slower inside a
loop. So the gradients are written out here, in terms of those two operations.
"""

import functools
import itertools
import math

import jax
import jax.numpy as jnp
from jax import Array

from jaxmorph.nn import winograd
from jaxmorph.nn.pixels import UNPADDED, depth_to_space, pad, windows

LAYOUT = ("NHWC", "HWIO", "NHWC")

# A layer this wide, on few pixels, is quicker as matrix products than as a convolution.
FEWEST_CHANNELS_AS_PRODUCT = 1024
FEWEST_CHANNELS_SCATTERED = 256

Size = tuple[int, ...]  # height and width
Margins = list[tuple[int, int]]  # the zeros before and after, for rows and for columns


@functools.partial(jax.custom_vjp, nondiff_argnums=(2, 3))
def conv(x: Array, kernel: Array, stride: int, padding: int) -> Array:
    """`[B, H, W, in]` to `[B, H', W', out]`, as `convolution.conv2d` describes."""
    return _fastest_conv(x, kernel, stride, [(padding, padding), (padding, padding)])


@functools.partial(jax.custom_vjp, nondiff_argnums=(2, 3, 4))
def transposed_conv(x: Array, kernel: Array, stride: int, padding: int, size: Size) -> Array:
    """`[B, H, W, in]` to `[B, *size, out]`, as `convolution.transposed_conv2d` describes."""
    pixels = math.prod(x.shape[:3])
    if stride > 1 and x.shape[3] >= max(2 * pixels, FEWEST_CHANNELS_SCATTERED):
        return _transposed_by_taps(x, kernel, stride, padding, size)
    return _transposed_by_phases(x, kernel, stride, padding, size)


def _fastest_conv(x: Array, kernel: Array, stride: int, margins: Margins) -> Array:
    if stride == 1 and margins == [(1, 1), (1, 1)] and winograd.pays(x, kernel):
        return winograd.convolve(x, kernel)

    pixels = math.prod(x.shape[:3])
    if x.shape[3] >= max(4 * pixels // stride**2, FEWEST_CHANNELS_AS_PRODUCT):
        return _conv_as_product(x, kernel, stride, margins)

    return jax.lax.conv_general_dilated(
        x, kernel, (stride, stride), margins, dimension_numbers=LAYOUT
    )


def _conv_as_product(x: Array, kernel: Array, stride: int, margins: Margins) -> Array:
    """Multiplies a matrix of patches by the kernel, just as that lies in memory.

    XLA's convolution rearranges its kernel on every call. On few pixels, that costs more than
    using it.
    """
    rows, columns = margins
    padded = jax.lax.pad(x, jnp.zeros((), x.dtype), [UNPADDED, (*rows, 0), (*columns, 0), UNPADDED])
    patches = jnp.concatenate(windows(padded, kernel.shape[:2], stride), axis=-1)
    product = patches.reshape(-1, patches.shape[3]) @ kernel.reshape(-1, kernel.shape[3])
    return product.reshape(*patches.shape[:3], -1)


def _transposed_by_phases(x: Array, kernel: Array, stride: int, padding: int, size: Size) -> Array:
    """One plain convolution for each phase of the output, so that no inserted zero is multiplied.

    A phase is the set of outputs whose row and column leave given remainders when divided by the
    stride. Only every `stride`-th tap of the kernel reaches it.
    """
    rows = math.ceil(size[0] / stride)
    columns = math.ceil(size[1] / stride)

    phases = []
    for row_phase, column_phase in itertools.product(range(stride), repeat=2):
        row_shift, first_row = divmod(row_phase + padding, stride)
        column_shift, first_column = divmod(column_phase + padding, stride)
        taps = kernel[first_row::stride, first_column::stride][::-1, ::-1]
        if taps.size == 0:  # a kernel smaller than the stride leaves some phases untouched
            phases.append(jnp.zeros((len(x), rows, columns, kernel.shape[3]), x.dtype))
            continue

        margins = [
            (taps.shape[0] - 1 - row_shift, rows + row_shift - x.shape[1]),
            (taps.shape[1] - 1 - column_shift, columns + column_shift - x.shape[2]),
        ]
        phases.append(_fastest_conv(x, taps, 1, margins))

    interleaved = depth_to_space(jnp.concatenate(phases, axis=-1), stride)
    return interleaved[:, : size[0], : size[1]]


def _transposed_by_taps(x: Array, kernel: Array, stride: int, padding: int, size: Size) -> Array:
    """One matrix product for each tap, spread out over the outputs that the tap reaches.

    On few pixels, cutting the kernel into phases would cost more than using it.
    """
    pixels = x.reshape(-1, x.shape[3])
    products = jnp.broadcast_to(pixels, (*kernel.shape[:2], *pixels.shape)) @ kernel

    def spread(axis: int, tap: int) -> tuple[int, int, int]:
        """The zeros before, after and between one tap's products."""
        before = tap - padding
        span = stride * (x.shape[1 + axis] - 1) + 1
        return before, size[axis] - before - span, stride - 1

    total = jnp.zeros((), x.dtype)
    for row, column in itertools.product(range(kernel.shape[0]), range(kernel.shape[1])):
        product = products[row, column].reshape(*x.shape[:3], -1)
        zeros = [UNPADDED, spread(0, row), spread(1, column), UNPADDED]
        total += jax.lax.pad(product, jnp.zeros((), x.dtype), zeros)
    return total


def _kernel_gradient(fine: Array, coarse: Array, size: Size, stride: int, padding: int) -> Array:
    """`[kh, kw, fine's channels, coarse's channels]`, as one matrix product for each tap.

    `fine` is on the input's side of a strided convolution, and `coarse` on the output's.
    """
    by_channel = coarse.reshape(-1, coarse.shape[-1]).T
    taps = []
    for pixels in windows(pad(fine, padding, padding), size, stride):
        taps.append(by_channel @ pixels.reshape(-1, fine.shape[-1]))
    return jnp.stack(taps).reshape(*size, coarse.shape[-1], -1).mT


# Each of the two convolutions is the other's gradient, so second derivatives are fast as well.


def _conv_forward(
    x: Array, kernel: Array, stride: int, padding: int
) -> tuple[Array, tuple[Array, Array]]:
    return conv(x, kernel, stride, padding), (x, kernel)


def _conv_backward(
    stride: int, padding: int, saved: tuple[Array, Array], gradient: Array
) -> tuple[Array, Array]:
    x, kernel = saved
    x_gradient = transposed_conv(gradient, kernel.mT, stride, padding, x.shape[1:3])
    kernel_gradient = _kernel_gradient(x, gradient, kernel.shape[:2], stride, padding)
    return x_gradient, kernel_gradient


def _transposed_forward(
    x: Array, kernel: Array, stride: int, padding: int, size: Size
) -> tuple[Array, tuple[Array, Array]]:
    return transposed_conv(x, kernel, stride, padding, size), (x, kernel)


def _transposed_backward(
    stride: int, padding: int, size: Size, saved: tuple[Array, Array], gradient: Array
) -> tuple[Array, Array]:
    x, kernel = saved
    x_gradient = conv(gradient, kernel.mT, stride, padding)
    kernel_gradient = _kernel_gradient(gradient, x, kernel.shape[:2], stride, padding).mT
    return x_gradient, kernel_gradient


conv.defvjp(_conv_forward, _conv_backward)
transposed_conv.defvjp(_transposed_forward, _transposed_backward)
