"""How StyleGAN2 changes resolution: always through the low-pass filter [1, 3, 3, 1]."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmorph import backend
from jaxmorph.nn.convolution import conv2d, scatter_conv2d, transposed_conv2d
from jaxmorph.nn.pixels import depth_to_space, pad, windows

BLUR_TAPS = (1, 3, 3, 1)
BLUR_TOTAL = sum(BLUR_TAPS) ** 2  # of the 4x4 filter
WIDEST_FOLDED = 64  # input channels; see `_upsampling_conv_folded`
SMALLEST_BY_PHASES = 32  # the input's side; below it, cutting up the kernel costs more


def blur(x: Array, padding: int, gain: float = 1.0) -> Array:
    """The filter in both axes, scaled to sum to `gain`.

    `[B, H, W, C]` to `[B, H + 2 padding - 3, W + 2 padding - 3, C]`. A CPU, which is limited by
    arithmetic, filters one axis after the other.
    """
    if not backend.on_cpu():
        return _blur_in_one_pass(x, padding, gain)

    x = pad(x, padding, padding)
    for window in ((4, 1), (1, 4)):
        first, second, third, fourth = windows(x, window, stride=1)
        x = first + fourth + 3 * (second + third)
    return x * (gain / BLUR_TOTAL)


@functools.partial(jax.custom_vjp, nondiff_argnums=(1, 2))
def _blur_in_one_pass(x: Array, padding: int, gain: float) -> Array:
    """All 16 taps as one sum, so that an accelerator writes nothing between the two axes."""
    taps = (np.outer(BLUR_TAPS, BLUR_TAPS) * gain / BLUR_TOTAL).ravel().tolist()
    shifted = windows(pad(x, padding, padding), (4, 4), stride=1)
    terms = [tap * pixels.astype(jnp.float32) for tap, pixels in zip(taps, shifted, strict=True)]
    return functools.reduce(jnp.add, terms).astype(x.dtype)


def _blur_forward(x: Array, padding: int, gain: float) -> tuple[Array, None]:
    return _blur_in_one_pass(x, padding, gain), None


def _blur_backward(padding: int, gain: float, saved: None, gradient: Array) -> tuple[Array]:
    """The filter is symmetric, so its gradient is the same blur, padded to restore the size."""
    return (_blur_in_one_pass(gradient, 3 - padding, gain),)


_blur_in_one_pass.defvjp(_blur_forward, _blur_backward)


def upsample(image: Array) -> Array:
    """`[B, H, W, C]` to `[B, 2H, 2W, C]`, by inserting zeros and blurring.

    That leaves each output a 3:1 mix of its two nearest inputs in each axis, which is computed
    directly for each of the four outputs of a pixel.
    """
    above, level, below = windows(pad(image, 1, 1), (3, 1), stride=1)
    phases = []
    for row in (above + 3 * level, below + 3 * level):
        left, centre, right = windows(row, (1, 3), stride=1)
        phases.append(left + 3 * centre)
        phases.append(right + 3 * centre)
    return depth_to_space(jnp.concatenate(phases, axis=-1) / 16, factor=2)


def upsampling_conv(x: Array, kernel: Array) -> Array:
    """A 3x3 transposed convolution of stride 2, then the blur.

    `[B, H, W, in]` to `[B, 2H, 2W, out]`.
    """
    if backend.on_cpu() and x.shape[1] >= SMALLEST_BY_PHASES:
        return _upsampling_conv_by_phases(x, kernel)
    if not backend.on_cpu() and kernel.shape[2] <= WIDEST_FOLDED:
        return _upsampling_conv_folded(x, kernel)
    return blur(transposed_conv2d(x, kernel, stride=2), padding=1, gain=4)


def _upsampling_conv_by_phases(x: Array, kernel: Array) -> Array:
    """The same for a CPU, without ever writing the map that lies between the two steps.

    That map's even and odd rows and columns are four plain convolutions, each with every second
    tap. The blur reads them as they are, and only its results are interleaved.
    """
    batch, height, width, _ = x.shape

    by_row_phase = []
    for row in range(2):
        taps = [kernel[row::2, column::2][::-1, ::-1] for column in range(2)]
        even, odd = (conv2d(x, each, padding=1) for each in taps)
        by_row_phase.append(_blur_phases(even, odd, axis=2))

    by_column_phase = []
    for even, odd in zip(*by_row_phase, strict=True):
        by_column_phase.append(_blur_phases(even, odd, axis=1))

    rows = [jnp.stack(pair, axis=3) for pair in zip(*by_column_phase, strict=True)]
    interleaved = jnp.stack(rows, axis=2).reshape(batch, 2 * height, 2 * width, -1)
    return interleaved * (4 / BLUR_TOTAL)


def _blur_phases(even: Array, odd: Array, axis: int) -> tuple[Array, Array]:
    """[1, 3, 3, 1] along one axis, from n + 1 even and n + 2 odd samples to n of each.

    The odd samples begin at position -1, so the order is odd, even, odd, even, odd.
    """
    count = even.shape[axis] - 1

    def shifted(samples: Array, by: int) -> Array:
        return jax.lax.slice_in_dim(samples, by, by + count, axis=axis)

    a, c, e = (shifted(odd, by) for by in range(3))
    b, d = (shifted(even, by) for by in range(2))
    return a + d + 3 * (b + c), b + e + 3 * (c + d)


def _upsampling_conv_folded(x: Array, kernel: Array) -> Array:
    """The same, with the blur folded into a 6x6 kernel.

    That is four times the arithmetic, but one pass over the features fewer, and memory traffic is
    what limits a narrow layer on an accelerator.
    """
    batch, height, width, inputs = x.shape
    outputs = kernel.shape[3]

    # In one axis, the blur spreads each of the 3 taps over 6. Its gain there is 2, so 2 / 8.
    spread = np.stack([np.convolve(tap, BLUR_TAPS) / 4 for tap in np.eye(3)]).astype(np.float32)
    spread_in_both_axes = np.einsum("ya,xb->yxab", spread, spread)
    folded = (kernel[:, :, None, None] * spread_in_both_axes[..., None, None]).sum((0, 1))

    # The even and odd columns of the output come out as two sets of channels. A reshape, which is
    # free, then puts them side by side.
    by_parity = folded.reshape(6, 3, 2, inputs, outputs).swapaxes(2, 3)
    phases = by_parity.reshape(6, 3, inputs, 2 * outputs)
    y = scatter_conv2d(x, phases, strides=(2, 1), paddings=(2, 1))
    return y.reshape(batch, 2 * height, 2 * width, outputs)
