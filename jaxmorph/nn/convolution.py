"""Convolution over `[B, H, W, C]` with `[kh, kw, in, out]` kernels, and gradients that are fast on a CPU.

XLA's CPU backend is quick only for plain forward convolutions and matrix products. The gradients that JAX derives
are neither: they run several times slower, and tens of times slower inside a loop. So on a CPU we spell them out.
"""

import functools
import itertools
import math
from collections.abc import Iterator, Sequence

import jax
import jax.numpy as jnp
from jax import Array
from jax.ad_checkpoint import checkpoint_name

from jaxmorph import backend
from jaxmorph.nn import winograd

Pair = tuple[int, ...]

LAYOUT = ("NHWC", "HWIO", "NHWC")


def conv2d(x: Array, kernel: Array, stride: int = 1, padding: int = 0) -> Array:
    """Cross-correlation with `padding` zeros on every side, as in PyTorch."""
    convolve = _conv_on_cpu if backend.on_cpu() else _conv
    return checkpoint_name(convolve(x, kernel.astype(x.dtype), stride, padding), "convolution")


def transposed_conv2d(x: Array, kernel: Array, stride: int, padding: int = 0) -> Array:
    """Adds `x[i] * kernel[t]` to output `stride * i + t - padding`."""
    if not backend.on_cpu():
        return scatter_conv2d(x, kernel, (stride, stride), (padding, padding))
    size = tuple(
        stride * (x.shape[1 + axis] - 1) + kernel.shape[axis] - 2 * padding for axis in range(2)
    )
    return checkpoint_name(
        _transposed(x, kernel.astype(x.dtype), stride, padding, size), "convolution"
    )


def scatter_conv2d(x: Array, kernel: Array, strides: Pair, paddings: Pair) -> Array:
    """The transposed convolution as a strided one's gradient, for which accelerators have kernels that skip zeros."""
    margins = [
        (side - 1 - padding,) * 2 for side, padding in zip(kernel.shape[:2], paddings, strict=True)
    ]
    flipped = jax.lax.rev(kernel.astype(x.dtype), (0, 1))
    y = jax.lax.conv_general_dilated(
        x, flipped, (1, 1), margins, lhs_dilation=strides, dimension_numbers=LAYOUT
    )
    return checkpoint_name(y, "convolution")


def double(x: Array) -> Array:
    return x.repeat(2, 1).repeat(2, 2)


def conv_of_doubled(x: Array, kernel: Array) -> Array:
    """A padded 3x3 convolution of `double(x)`. Taps that meet the same pixel are added first, leaving 4 of 9."""
    for _ in range(2):
        kernel = jnp.stack([kernel[2], kernel[1] + kernel[2], kernel[0] + kernel[1], kernel[0]], 1)
    return transposed_conv2d(x, kernel, 2, padding=1)


def depth_to_space(x: Array, factor: int) -> Array:
    batch, height, width, _ = x.shape
    blocks = x.reshape(batch, height, width, factor, factor, -1).swapaxes(2, 3)
    return blocks.reshape(batch, height * factor, width * factor, -1)


def windows(x: Array, size: Sequence[int], stride: int) -> Iterator[Array]:
    """For each tap of an unpadded window, in row order, the pixels that it meets as the window slides."""
    for row, column in itertools.product(range(size[0]), range(size[1])):
        stop = (
            len(x),
            x.shape[1] - size[0] + row + 1,
            x.shape[2] - size[1] + column + 1,
            x.shape[3],
        )
        yield jax.lax.slice(x, (0, row, column, 0), stop, (1, stride, stride, 1))


def pad(x: Array, before: int, after: int, value: float = 0.0) -> Array:
    return jax.lax.pad(
        x, jnp.array(value, x.dtype), [(0, 0, 0), *[(before, after, 0)] * 2, (0, 0, 0)]
    )


def _conv(x: Array, kernel: Array, stride: int, padding: int | Sequence[tuple[int, int]]) -> Array:
    margins = [(padding, padding)] * 2 if isinstance(padding, int) else padding
    if (
        backend.on_cpu()
        and stride == 1
        and list(margins) == [(1, 1)] * 2
        and winograd.pays(x, kernel)
    ):
        return winograd.convolve(x, kernel)
    if backend.on_cpu() and x.shape[3] >= max(4 * math.prod(x.shape[:3]) // stride**2, 1024):
        return _as_product(x, kernel, stride, margins)
    return jax.lax.conv_general_dilated(x, kernel, (stride,) * 2, margins, dimension_numbers=LAYOUT)


def _as_product(x: Array, kernel: Array, stride: int, margins: Sequence[tuple[int, int]]) -> Array:
    """A convolution rearranges its kernel on every call, which on few pixels costs more than using it."""
    padded = jax.lax.pad(
        x, jnp.zeros((), x.dtype), [(0, 0, 0), *((*pair, 0) for pair in margins), (0, 0, 0)]
    )
    patches = jnp.concatenate(list(windows(padded, kernel.shape[:2], stride)), -1)
    product = patches.reshape(-1, patches.shape[3]) @ kernel.reshape(-1, kernel.shape[3])
    return product.reshape(*patches.shape[:3], -1)


@functools.partial(jax.custom_vjp, nondiff_argnums=(2, 3))
def _conv_on_cpu(x: Array, kernel: Array, stride: int, padding: int) -> Array:
    return _conv(x, kernel, stride, padding)


@functools.partial(jax.custom_vjp, nondiff_argnums=(2, 3, 4))
def _transposed(x: Array, kernel: Array, stride: int, padding: int, size: Pair) -> Array:
    """One plain convolution for each phase of the output, so that no inserted zero is multiplied."""
    if backend.on_cpu() and stride > 1 and x.shape[3] >= max(2 * math.prod(x.shape[:3]), 256):
        return _scattered(x, kernel, stride, padding, size)
    counts = [-(-side // stride) for side in size]
    phases = []
    for phase in itertools.product(range(stride), repeat=2):
        shifts, firsts = zip(*(divmod(offset + padding, stride) for offset in phase), strict=True)
        taps = kernel[firsts[0] :: stride, firsts[1] :: stride][::-1, ::-1]
        margins = [
            (taps.shape[i] - 1 - shifts[i], counts[i] + shifts[i] - x.shape[1 + i])
            for i in range(2)
        ]
        phases.append(
            _conv(x, taps, 1, margins)
            if taps.size
            else jnp.zeros((len(x), *counts, taps.shape[3]), x.dtype)
        )
    return depth_to_space(jnp.concatenate(phases, -1), stride)[:, : size[0], : size[1]]


def _scattered(x: Array, kernel: Array, stride: int, padding: int, size: Pair) -> Array:
    """The same as one product per tap. On few pixels, cutting the kernel into phases would cost more than using it."""
    products = (
        jnp.broadcast_to(
            x.reshape(-1, x.shape[3]), (*kernel.shape[:2], x.size // x.shape[3], x.shape[3])
        )
        @ kernel
    )
    total = jnp.zeros((), x.dtype)
    for tap in itertools.product(*map(range, kernel.shape[:2])):
        ends = [size[i] + padding - tap[i] - stride * (x.shape[1 + i] - 1) - 1 for i in range(2)]
        spread = [(tap[i] - padding, ends[i], stride - 1) for i in range(2)]
        total += jax.lax.pad(
            products[tap].reshape(*x.shape[:3], -1),
            jnp.zeros((), x.dtype),
            [(0, 0, 0), *spread, (0, 0, 0)],
        )
    return total


def _kernel_gradient(fine: Array, coarse: Array, size: Pair, stride: int, padding: int) -> Array:
    """`[kh, kw, fine channels, coarse channels]`, as one matrix product per tap."""
    by_channel = coarse.reshape(-1, coarse.shape[-1]).T
    taps = [
        by_channel @ met.reshape(-1, fine.shape[-1])
        for met in windows(pad(fine, padding, padding), size, stride)
    ]
    return jnp.stack(taps).reshape(*size, coarse.shape[-1], -1).mT


def _conv_backward(
    stride: int, padding: int, saved: tuple[Array, Array], gradient: Array
) -> tuple[Array, Array]:
    x, kernel = saved
    x_gradient = _transposed(gradient, kernel.mT, stride, padding, x.shape[1:3])
    return x_gradient, _kernel_gradient(x, gradient, kernel.shape[:2], stride, padding)


def _transposed_backward(
    stride: int, padding: int, _: Pair, saved: tuple[Array, Array], gradient: Array
) -> tuple[Array, Array]:
    x, kernel = saved
    x_gradient = _conv_on_cpu(gradient, kernel.mT, stride, padding)
    return x_gradient, _kernel_gradient(gradient, x, kernel.shape[:2], stride, padding).mT


_conv_on_cpu.defvjp(
    lambda x, kernel, *rest: (_conv_on_cpu(x, kernel, *rest), (x, kernel)), _conv_backward
)
_transposed.defvjp(
    lambda x, kernel, *rest: (_transposed(x, kernel, *rest), (x, kernel)), _transposed_backward
)
