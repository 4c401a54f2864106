"""The layers that DOOMGAN's encoder, generator and critic share."""

import math

import jax
import jax.numpy as jnp
from flax import nnx
from jax import Array

from jaxmorph import backend
from jaxmorph.models.ocular.doomgan.heatmaps import Heatmaps
from jaxmorph.nn.attention import attend
from jaxmorph.nn.convolution import conv2d, transposed_conv2d
from jaxmorph.nn.layers import Affine, Conv, Linear
from jaxmorph.nn.norms import instance_norm
from jaxmorph.nn.variables import parameter

SLOPE = 0.2
HE_GAIN = math.sqrt(6 / (1 + SLOPE**2))  # turns the layers' default initial scale into He's
COLOURS = 3
CHANNEL_MULTIPLE = 8  # what an accelerator's fast convolutions need


def leaky(x: Array) -> Array:
    return jax.nn.leaky_relu(x, SLOPE)


def halving(inputs: int, outputs: int, bias: bool = False) -> Conv:
    """A 4x4 convolution from `[B, H, W, inputs]` to `[B, H / 2, W / 2, outputs]`."""
    return Conv(inputs, outputs, 4, stride=2, padding=1, bias=bias, gain=HE_GAIN)


class Doubling(Affine):
    """A 4x4 transposed convolution."""

    def __init__(self, inputs: int, outputs: int, bias: bool = False) -> None:
        super().__init__((4, 4, inputs, outputs), bias, gain=HE_GAIN)

    def __call__(self, x: Array) -> Array:
        """`[B, H, W, inputs]` to `[B, 2H, 2W, outputs]`."""
        return self.biased(transposed_conv2d(x, self.kernel[...], stride=2, padding=1))


class Stem(Affine):
    """A halving convolution of an image, with its heatmaps as further channels."""

    def __init__(self, landmarks: int, outputs: int) -> None:
        super().__init__((4, 4, COLOURS + landmarks, outputs), bias=True, gain=HE_GAIN)
        self.sees_heatmaps = landmarks > 0

    def __call__(self, images: Array, maps: Heatmaps) -> Array:
        """`[B, side, side, 3]` to `[B, side / 2, side / 2, outputs]`."""
        kernel = self.kernel[...].astype(images.dtype)
        if self.sees_heatmaps and not backend.on_cpu():
            return self.biased(_conv_with_drawn_heatmaps(images, maps, kernel))

        y = conv2d(images, kernel[:, :, :COLOURS], stride=2, padding=1)
        if self.sees_heatmaps:
            y += _conv_of_separate_heatmaps(maps, kernel[:, :, COLOURS:])
        return self.biased(y)


def _conv_with_drawn_heatmaps(images: Array, maps: Heatmaps, kernel: Array) -> Array:
    """For accelerators: one convolution, with channels of zeros to fill up to a multiple of 8."""
    x = jnp.concatenate([images, maps.drawn().astype(images.dtype)], axis=-1)
    filling = (0, -x.shape[-1] % CHANNEL_MULTIPLE)
    x = jnp.pad(x, [(0, 0), (0, 0), (0, 0), filling])
    kernel = jnp.pad(kernel, [(0, 0), (0, 0), filling, (0, 0)])
    return conv2d(x, kernel, stride=2, padding=1)


def _conv_of_separate_heatmaps(maps: Heatmaps, kernel: Array) -> Array:
    """For CPUs: a heatmap is a column times a row, so its convolution is two small products.

    In the subscripts, k is a landmark, r and c are the kernel's row and column, and o an output.
    """
    side = maps.across.shape[-1]
    padded = jnp.pad(jnp.stack(maps), [(0, 0), (0, 0), (0, 0), (1, 1)]).astype(kernel.dtype)
    met_by_taps = [padded[..., tap : tap + side : 2] for tap in range(4)]
    across, down = jnp.stack(met_by_taps, axis=-1)

    over_rows = jnp.einsum("bkyr,rcko->bykco", down, kernel)
    return jnp.einsum("bykco,bkxc->byxo", over_rows, across)


class Residual(nnx.Module):
    def __init__(self, width: int) -> None:
        self.convs = nnx.List([Conv(width, width, 3, gain=HE_GAIN) for _ in range(2)])

    def __call__(self, x: Array) -> Array:
        """`[B, H, W, width]` to the same shape: x + norm(conv(relu(norm(conv(x)))))."""
        h = jax.nn.relu(instance_norm(self.convs[0](x)))
        return x + instance_norm(self.convs[1](h))


class SelfAttention(nnx.Module):
    """Attention among all pixels, as in SAGAN (Zhang et al. 2019). `gamma` starts at zero."""

    def __init__(self, width: int) -> None:
        key_width = max(width // 8, 1)
        self.query = Linear(width, key_width, gain=HE_GAIN)
        self.key = Linear(width, key_width, gain=HE_GAIN)
        self.value = Linear(width, width, gain=HE_GAIN)
        self.gamma = parameter(1)

    def __call__(self, x: Array) -> Array:
        """`[B, H, W, width]` to the same shape: x + gamma softmax(q k^T) v.

        The logits are not divided by the root of the width, as they are in a transformer.
        """
        tokens = x.reshape(len(x), -1, x.shape[-1])
        attended = attend(self.query(tokens), self.key(tokens), self.value(tokens), scale=1.0)
        return x + self.gamma[...].astype(x.dtype) * attended.reshape(x.shape)
