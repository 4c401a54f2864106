"""DOOMGAN (section 3.1) as its released code has it: two encoders, an attention generator and a multi-scale critic."""

import math

import jax
import jax.numpy as jnp
from flax import nnx
from jax import Array

from jaxmorph import backend
from jaxmorph.models.ocular.doomgan.heatmaps import Heatmaps
from jaxmorph.nn.convolution import conv2d, transposed_conv2d
from jaxmorph.nn.layers import Affine, Conv, Linear, attend, instance_norm
from jaxmorph.nn.variables import parameter

SLOPE = 0.2
HE = math.sqrt(6 / (1 + SLOPE**2))  # He's starting scale, over the layers' own


def leaky(x: Array) -> Array:
    return jax.nn.leaky_relu(x, SLOPE)


def halving(inputs: int, outputs: int, bias: bool = False) -> Conv:
    return Conv(inputs, outputs, 4, stride=2, padding=1, bias=bias, gain=HE)


class Stem(Affine):
    """A halving convolution of the image and its heatmaps. On a CPU, the heatmaps' part is two small products."""

    def __init__(self, landmarks: int, outputs: int) -> None:
        super().__init__((4, 4, 3 + landmarks, outputs), bias=True, gain=HE)

    def __call__(self, images: Array, maps: Heatmaps) -> Array:
        kernel = self.kernel[...].astype(images.dtype)
        if kernel.shape[2] > 3 and not backend.on_cpu():
            return self.biased(_conv_of_drawn(images, maps, kernel))
        y = conv2d(images, kernel[:, :, :3], stride=2, padding=1)
        if kernel.shape[2] > 3:
            padded = jnp.pad(jnp.stack(maps), ((0, 0), (0, 0), (0, 0), (1, 1))).astype(images.dtype)
            across, down = jnp.stack(
                [padded[..., tap : tap + images.shape[1] : 2] for tap in range(4)], -1
            )
            y += jnp.einsum(
                "bykco,bkxc->byxo", jnp.einsum("bkyr,rcko->bykco", down, kernel[:, :, 3:]), across
            )
        return self.biased(y)


def _conv_of_drawn(images: Array, maps: Heatmaps, kernel: Array) -> Array:
    """An accelerator is quicker with the heatmaps drawn, and the channels filled up to a multiple of 8."""
    drawn = maps.down.mT[:, :, None] * maps.across.mT[:, None]
    filling = [(0, 0), (0, -kernel.shape[2] % 8)]
    x = jnp.pad(
        jnp.concatenate([images, drawn.astype(images.dtype)], -1), [(0, 0), (0, 0), *filling]
    )
    return conv2d(x, jnp.pad(kernel, [(0, 0), *filling, (0, 0)]), stride=2, padding=1)


class Doubling(Affine):
    def __init__(self, inputs: int, outputs: int, bias: bool = False) -> None:
        super().__init__((4, 4, inputs, outputs), bias, gain=HE)

    def __call__(self, x: Array) -> Array:
        return self.biased(transposed_conv2d(x, self.kernel[...], 2, padding=1))


class Residual(nnx.Module):
    def __init__(self, width: int) -> None:
        self.convs = nnx.List([Conv(width, width, 3, gain=HE) for _ in range(2)])

    def __call__(self, x: Array) -> Array:
        return x + instance_norm(self.convs[1](jax.nn.relu(instance_norm(self.convs[0](x)))))


class SelfAttention(nnx.Module):
    def __init__(self, width: int) -> None:
        self.query, self.key, self.value = (
            Linear(width, max(width // part, 1), gain=HE) for part in (8, 8, 1)
        )
        self.gamma = parameter(1)

    def __call__(self, x: Array) -> Array:
        tokens = x.reshape(len(x), -1, x.shape[-1])
        attended = attend(self.query(tokens), self.key(tokens), self.value(tokens), scale=1.0)
        return x + self.gamma[...].astype(x.dtype) * attended.reshape(x.shape)
