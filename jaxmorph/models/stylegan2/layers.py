"""What StyleGAN2's generator and discriminator share: equalised layers, their activation and the blur."""

import functools
import math

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax import Array

from jaxmorph import backend
from jaxmorph.nn.convolution import conv2d, pad, windows
from jaxmorph.nn.passes import small_product
from jaxmorph.nn.variables import parameter

BLUR_TAPS = (1, 3, 3, 1)
SLOPE = 0.2


def activate(x: Array) -> Array:
    return jax.nn.leaky_relu(x, SLOPE) * math.sqrt(2)


def blur(x: Array, padding: int, gain: float = 1.0) -> Array:
    """The [1, 3, 3, 1] filter in both axes, as sums of slices."""
    if not backend.on_cpu():
        return _blur_in_one_pass(x, padding, gain)
    x = pad(x, padding, padding)
    for window in ((4, 1), (1, 4)):
        a, b, c, d = windows(x, window, 1)
        x = a + d + 3 * (b + c)
    return x * (gain / 64)


@functools.partial(jax.custom_vjp, nondiff_argnums=(1, 2))
def _blur_in_one_pass(x: Array, padding: int, gain: float) -> Array:
    taps = (np.outer(BLUR_TAPS, BLUR_TAPS) * gain / 64).ravel().tolist()
    met = windows(pad(x, padding, padding), (4, 4), 1)
    terms = [tap * pixels.astype(jnp.float32) for tap, pixels in zip(taps, met, strict=True)]
    return functools.reduce(jnp.add, terms).astype(x.dtype)


# The filter is symmetric, so its gradient is the same blur, padded to undo the change in size.
_blur_in_one_pass.defvjp(
    lambda *given: (_blur_in_one_pass(*given), None),
    lambda padding, gain, _, gradient: (_blur_in_one_pass(gradient, 3 - padding, gain),),
)


def equalised(kernel: nnx.Param, rate: float = 1.0) -> Array:
    """Weights are stored at unit scale and given He's scale when used, so that all learn at one speed."""
    return kernel[...].astype(jnp.float32) * (rate / math.sqrt(math.prod(kernel.shape[:-1])))


class EqualisedLinear(nnx.Module):
    def __init__(
        self, inputs: int, outputs: int, rate: float = 1.0, initial_bias: float = 0.0
    ) -> None:
        self.kernel = parameter(inputs, outputs, std=1 / rate)
        self.bias = parameter(outputs, mean=initial_bias)
        self.rate = rate

    def __call__(self, x: Array) -> Array:
        gain = self.rate / math.sqrt(self.kernel.shape[0])
        return small_product(x, self.kernel[...]) * gain + self.bias[...] * self.rate


class EqualisedConv(nnx.Module):
    def __init__(
        self, inputs: int, outputs: int, size: int, downsample: bool = False, activated: bool = True
    ) -> None:
        self.kernel = parameter(size, size, inputs, outputs, std=1.0)
        self.bias = parameter(outputs) if activated else None
        self.downsample = downsample

    def __call__(self, x: Array) -> Array:
        margin = self.kernel.shape[0] // 2
        if self.downsample:
            y = conv2d(blur(x, margin + 1), equalised(self.kernel), stride=2)
        else:
            y = conv2d(x, equalised(self.kernel), padding=margin)
        return y if self.bias is None else activate(y + self.bias[...].astype(y.dtype))
