"""Layers that StyleGAN2's generator and discriminator share.

Their weights are equalised (Karras et al. 2018, section 4.1): stored at unit scale, and divided by
the root of their fan-in when used, so that all of them learn at one speed.
"""

import math
from collections.abc import Sequence

import jax
import jax.numpy as jnp
from flax import nnx
from jax import Array

from jaxmorph.models.stylegan2.resampling import blur
from jaxmorph.nn.convolution import conv2d
from jaxmorph.nn.passes import many_products
from jaxmorph.nn.variables import parameter

SLOPE = 0.2
ACTIVATION_GAIN = math.sqrt(2)  # restores the variance that the leaky ReLU takes away


def activate(x: Array) -> Array:
    return jax.nn.leaky_relu(x, SLOPE) * ACTIVATION_GAIN


def equalised(kernel: nnx.Param) -> Array:
    """A stored `[..., outputs]` kernel at the scale at which it is used, in float32."""
    fan_in = math.prod(kernel.shape[:-1])
    return kernel[...].astype(jnp.float32) * (1 / math.sqrt(fan_in))


class EqualisedLinear(nnx.Module):
    """`rate` multiplies the layer's learning rate; the mapping network's is 0.01."""

    def __init__(
        self, inputs: int, outputs: int, rate: float = 1.0, initial_bias: float = 0.0
    ) -> None:
        self.kernel = parameter(inputs, outputs, std=1 / rate)
        self.bias = parameter(outputs, mean=initial_bias)
        self.rate = rate

    def __call__(self, x: Array) -> Array:
        """`[B, inputs]` to `[B, outputs]`: rate (x kernel / sqrt(inputs) + bias)."""
        return self.from_product(x @ self.kernel[...])

    def from_product(self, product: Array) -> Array:
        """The output, given the `[B, outputs]` product of the input and the stored kernel."""
        gain = self.rate / math.sqrt(self.kernel.shape[0])
        return product * gain + self.bias[...] * self.rate


def apply_each(layers: Sequence[EqualisedLinear], xs: Sequence[Array]) -> list[Array]:
    """`layer(x)` for each pair, all at once."""
    products = many_products(xs, [layer.kernel[...] for layer in layers])
    return [layer.from_product(product) for layer, product in zip(layers, products, strict=True)]


class EqualisedConv(nnx.Module):
    """A convolution of the discriminator. Only an `activated` one has a bias."""

    def __init__(
        self, inputs: int, outputs: int, size: int, downsample: bool = False, activated: bool = True
    ) -> None:
        self.kernel = parameter(size, size, inputs, outputs, std=1.0)
        self.bias = parameter(outputs) if activated else None
        self.downsample = downsample

    def __call__(self, x: Array) -> Array:
        """`[B, H, W, inputs]` to `[B, H, W, outputs]`, or to half the side if it downsamples."""
        margin = self.kernel.shape[0] // 2
        if self.downsample:
            y = conv2d(blur(x, padding=margin + 1), equalised(self.kernel), stride=2)
        else:
            y = conv2d(x, equalised(self.kernel), padding=margin)

        if self.bias is None:
            return y
        return activate(y + self.bias[...].astype(y.dtype))
