"""Linear layers, convolutions and dropout, with PyTorch's padding and initial scale."""

import dataclasses
import functools
import math

import jax
import jax.numpy as jnp
from flax import nnx
from jax import Array

from jaxmorph import backend
from jaxmorph.nn.activations import PReLU, relu
from jaxmorph.nn.convolution import conv2d
from jaxmorph.nn.norms import EPSILON, BatchNorm
from jaxmorph.nn.passes import small_product
from jaxmorph.nn.pixels import pad, windows
from jaxmorph.nn.variables import parameter


def default_std(fan_in: int) -> float:
    """The spread of PyTorch's initial weights, which are uniform within 1 / sqrt(fan_in)."""
    return 1 / math.sqrt(3 * fan_in)


class Affine(nnx.Module):
    """The base of layers that have a kernel, whose last axis is the outputs, and perhaps a bias.

    `gain` scales the kernel's initial values.
    """

    def __init__(self, shape: tuple[int, ...], bias: bool, gain: float) -> None:
        fan_in = math.prod(shape[:-1])
        self.kernel = parameter(*shape, std=gain * default_std(fan_in))
        self.bias = parameter(shape[-1]) if bias else None

    @property
    def outputs(self) -> int:
        return self.kernel.shape[-1]

    def biased(self, y: Array) -> Array:
        """Adds the bias, if there is one, to `[..., outputs]`."""
        if self.bias is None:
            return y
        return y + self.bias[...].astype(y.dtype)


class Linear(Affine):
    def __init__(self, inputs: int, outputs: int, bias: bool = True, gain: float = 1.0) -> None:
        super().__init__((inputs, outputs), bias, gain)

    def __call__(self, x: Array) -> Array:
        """`[..., inputs]` to `[..., outputs]`."""
        return self.biased(x @ self.kernel[...].astype(x.dtype))


class Conv(Affine):
    """A square convolution. The default padding keeps the size of the map at stride 1."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        size: int,
        stride: int = 1,
        padding: int | None = None,
        bias: bool = False,
        gain: float = 1.0,
    ) -> None:
        super().__init__((size, size, inputs, outputs), bias, gain)
        self.stride = stride
        self.padding = size // 2 if padding is None else padding

    def __call__(self, x: Array) -> Array:
        """`[B, H, W, inputs]` to `[B, H', W', outputs]`; see `conv2d` for H' and W'."""
        if x.shape[1:3] == (1, 1) and self.kernel.shape[:2] == (1, 1):
            # Gates work on pooled features, where a product is far cheaper than a convolution.
            return self.biased(small_product(x, self.kernel[0, 0].astype(x.dtype)))
        return self.biased(conv2d(x, self.kernel[...], self.stride, self.padding))


class DepthwiseConv(nnx.Module):
    """A padded 3x3 filter for each channel."""

    def __init__(self, channels: int, stride: int) -> None:
        self.kernel = parameter(3, 3, 1, channels, std=default_std(fan_in=9))
        self.stride = stride

    def __call__(self, x: Array) -> Array:
        """`[B, H, W, C]` to `[B, H / stride, W / stride, C]`.

        It is a sum of shifted slices, because a grouped convolution is many times slower.
        """
        taps = self.kernel[...].reshape(9, -1).astype(x.dtype)
        shifted = windows(pad(x, 1, 1), (3, 3), self.stride)
        terms = [pixels * tap for pixels, tap in zip(shifted, taps, strict=True)]
        return functools.reduce(jnp.add, terms)


class ConvNorm(nnx.Module):
    """A convolution, batch normalisation and, unless `relu` is false, a ReLU."""

    def __init__(
        self, inputs: int, outputs: int, size: int, stride: int = 1, relu: bool = True
    ) -> None:
        self.conv = Conv(inputs, outputs, size, stride)
        self.norm = BatchNorm(outputs)
        self.relu = relu

    def __call__(self, x: Array) -> Array:
        """`[B, H, W, inputs]` to `[B, H / stride, W / stride, outputs]`."""
        if self.norm.use_running_average and not backend.on_cpu():
            x = self._folded(x)
        else:
            x = self.norm(self.conv(x))
        return relu(x) if self.relu else x

    def _folded(self, x: Array) -> Array:
        """Fixed statistics only scale the kernel and add a bias, which spares a memory pass."""
        scale, shift = self.norm.scale_and_shift(x)
        y = conv2d(x, self.conv.kernel[...] * scale, self.conv.stride, self.conv.padding)
        return y + shift.astype(x.dtype)


class PReLUUnit(nnx.Module):
    """A convolution, batch normalisation and a PReLU: the unit of the mobile matchers."""

    def __init__(self, conv: Conv | DepthwiseConv, epsilon: float = EPSILON) -> None:
        channels = conv.kernel.shape[-1]
        self.conv = conv
        self.norm = BatchNorm(channels, epsilon)
        self.activation = PReLU(channels)

    def __call__(self, x: Array) -> Array:
        """`[B, H, W, C]` to the shape of the convolution's output."""
        return self.activation(self.norm(self.conv(x)))


@dataclasses.dataclass
class Dropout:
    """Element-wise dropout for one pass through a network. Every call draws new masks.

    `keys` has one key for each image, so an image's masks do not depend on how the batch is
    shared among devices.
    """

    rate: float
    keys: Array
    calls: int = 0

    def __call__(self, x: Array) -> Array:
        """`[copies * B, ...]` to the same shape. Stacked heads see several copies of the batch."""
        self.calls += 1
        copies = len(x) // len(self.keys)
        kept_share = 1 - self.rate

        def masks_of_image(key: Array) -> Array:
            key = jax.random.fold_in(key, self.calls)
            return jax.random.bernoulli(key, kept_share, (copies, *x.shape[1:]))

        masks = jax.vmap(masks_of_image, out_axes=1)(self.keys)
        return x * masks.reshape(x.shape) / kept_share
