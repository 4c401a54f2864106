"""Layers with PyTorch's conventions for padding, statistics and initial scale."""

import dataclasses
import functools
import math

import jax
import jax.numpy as jnp
from flax import nnx
from jax import Array

from jaxmorph import backend
from jaxmorph.models.convolution import conv2d, pad, windows
from jaxmorph.models.variables import buffer, parameter

IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def default_std(fan_in: int) -> float:
    return 1 / math.sqrt(3 * fan_in)


class Affine(nnx.Module):
    """A kernel whose last axis is the outputs, and perhaps a bias. `gain` scales the kernel's starting values."""

    def __init__(self, shape: tuple[int, ...], bias: bool, gain: float) -> None:
        self.kernel = parameter(*shape, std=gain * default_std(math.prod(shape[:-1])))
        self.bias = parameter(shape[-1]) if bias else None

    def biased(self, y: Array) -> Array:
        return y if self.bias is None else y + self.bias[...].astype(y.dtype)


class Conv(Affine):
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
        if x.shape[1:3] == self.kernel.shape[:2] == (1, 1):  # gates on pooled features: far cheaper as a product
            return self.biased(x @ self.kernel[0, 0].astype(x.dtype))
        return self.biased(conv2d(x, self.kernel[...], self.stride, self.padding))


class DepthwiseConv(nnx.Module):
    """3x3, as a sum of shifted slices: a grouped convolution is many times slower."""

    def __init__(self, channels: int, stride: int) -> None:
        self.kernel = parameter(3, 3, 1, channels, std=default_std(9))
        self.stride = stride

    def __call__(self, x: Array) -> Array:
        taps = self.kernel[...].reshape(9, -1).astype(x.dtype)
        return functools.reduce(jnp.add, map(jnp.multiply, windows(pad(x, 1, 1), (3, 3), self.stride), taps))


class Linear(Affine):
    def __init__(self, inputs: int, outputs: int, bias: bool = True, gain: float = 1.0) -> None:
        super().__init__((inputs, outputs), bias, gain)

    def __call__(self, x: Array) -> Array:
        return self.biased(x @ self.kernel[...].astype(x.dtype))


class BatchNorm(nnx.Module):
    """Uses its running statistics until `train()` is called; then those of the batch, over all devices."""

    def __init__(self, channels: int, epsilon: float = 1e-5) -> None:
        self.scale = parameter(channels, mean=1.0)
        self.bias = parameter(channels)
        self.running_mean = buffer(channels)
        self.running_var = buffer(channels, mean=1.0)
        self.epsilon = epsilon
        self.use_running_average = True

    def __call__(self, x: Array) -> Array:
        exact = x.astype(jnp.float32)
        mean, variance = (
            (self.running_mean[...], self.running_var[...]) if self.use_running_average else self._track(exact)
        )
        scale = self.scale[...] * jax.lax.rsqrt(variance + self.epsilon)
        return (exact * scale + (self.bias[...] - mean * scale)).astype(x.dtype)

    def _track(self, x: Array) -> tuple[Array, Array]:
        rows = x.reshape(-1, x.shape[-1])
        mean, square = backend.mean_over_devices(jnp.stack([rows.mean(0), jnp.square(rows).mean(0)]))
        variance = jnp.maximum(square - jnp.square(mean), 0)
        count = len(rows) * (jax.lax.axis_size(backend.BATCH_AXIS) if backend.batch_is_split() else 1)
        self.running_mean.set_value(0.9 * self.running_mean[...] + 0.1 * mean)
        self.running_var.set_value(0.9 * self.running_var[...] + 0.1 * variance * (count / max(count - 1, 1)))
        return mean, variance


def standardising(x: Array, groups: int) -> tuple[Array, Array]:
    """The `[B, C]` scale and shift that standardise each image's groups of channels, from one pass over it."""
    exact, channels = x.astype(jnp.float32), x.shape[-1]
    mean, square = (
        moment.mean((1, 2)).reshape(len(x), groups, -1).mean(-1).repeat(channels // groups, -1)
        for moment in (exact, jnp.square(exact))
    )
    scale = jax.lax.rsqrt(jnp.maximum(square - jnp.square(mean), 0) + 1e-5)
    return scale, -mean * scale


def scale_and_shift(x: Array, scale: Array, shift: Array) -> Array:
    return (x * scale[:, None, None] + shift[:, None, None]).astype(x.dtype)


def instance_norm(x: Array) -> Array:
    return scale_and_shift(x, *standardising(x, x.shape[-1]))


class GroupNorm(nnx.Module):
    def __init__(self, channels: int) -> None:
        self.scale = parameter(channels, mean=1.0)
        self.bias = parameter(channels)

    def __call__(self, x: Array, gain: Array | float = 1.0, offset: Array | float = 0.0) -> Array:
        """A further `[B, C]` gain and offset are folded in, so that the image is passed over once."""
        scale, shift = standardising(x, math.gcd(x.shape[-1], 32) if x.shape[-1] > 32 else x.shape[-1])
        own = self.scale[...]
        return scale_and_shift(x, scale * own * gain, (shift * own + self.bias[...]) * gain + offset)


class LayerNorm(nnx.Module):
    def __init__(self, channels: int, epsilon: float = 1e-5) -> None:
        self.scale = parameter(channels, mean=1.0)
        self.bias = parameter(channels)
        self.epsilon = epsilon

    def __call__(self, x: Array) -> Array:
        standard = jax.nn.standardize(x.astype(jnp.float32), epsilon=self.epsilon)
        return (standard * self.scale[...] + self.bias[...]).astype(x.dtype)


class ConvNorm(nnx.Module):
    def __init__(self, inputs: int, outputs: int, size: int, stride: int = 1, relu: bool = True) -> None:
        self.conv = Conv(inputs, outputs, size, stride)
        self.norm = BatchNorm(outputs)
        self.relu = relu

    def __call__(self, x: Array) -> Array:
        x = self.norm(self.conv(x))
        return jax.nn.relu(x) if self.relu else x


@dataclasses.dataclass
class Dropout:
    """Element-wise. An image's masks come from its own key; the batch may be repeated along the first axis."""

    rate: float
    keys: Array
    calls: int = 0

    def __call__(self, x: Array) -> Array:
        self.calls += 1
        shape = (len(x) // len(self.keys), *x.shape[1:])
        draw = jax.vmap(
            lambda key: jax.random.bernoulli(jax.random.fold_in(key, self.calls), 1 - self.rate, shape), out_axes=1
        )
        return x * draw(self.keys).reshape(x.shape) / (1 - self.rate)


class PReLU(nnx.Module):
    def __init__(self, channels: int) -> None:
        self.slope = parameter(channels, mean=0.25)

    def __call__(self, x: Array) -> Array:
        return jnp.where(x > 0, x, x * self.slope[...].astype(x.dtype))


class PReLUUnit(nnx.Module):
    def __init__(self, conv: Conv | DepthwiseConv, epsilon: float = 1e-5) -> None:
        self.conv = conv
        self.norm = BatchNorm(conv.kernel.shape[-1], epsilon)
        self.activation = PReLU(conv.kernel.shape[-1])

    def __call__(self, x: Array) -> Array:
        return self.activation(self.norm(self.conv(x)))


def max_pool(x: Array, size: int, stride: int, before: int = 0, after: int = 0) -> Array:
    """By slices, one axis at a time: the gradient of `reduce_window` is slow on a CPU."""
    x = pad(x, before, after, -jnp.inf)
    if size == stride and not x.shape[1] % size and not x.shape[2] % size:
        return x.reshape(len(x), x.shape[1] // size, size, -1, size, x.shape[3]).max((2, 4))
    for window, step in (((size, 1), (stride, 1)), ((1, size), (1, stride))):
        x = functools.reduce(jnp.maximum, (tap[:, :: step[0], :: step[1]] for tap in windows(x, window, 1)))
    return x


def global_mean(x: Array) -> Array:
    return x.mean((1, 2), keepdims=True)


def flatten_channels_first(x: Array) -> Array:
    return x.transpose(0, 3, 1, 2).reshape(len(x), -1)


def unit_length(x: Array) -> Array:
    """Normalises the last axis in float32. The floor keeps the gradient finite at an all-zero vector."""
    x = x.astype(jnp.float32)
    return x * jax.lax.rsqrt(jnp.square(x).sum(-1, keepdims=True) + 1e-20)


def attend(q: Array, k: Array, v: Array, scale: float) -> Array:
    """Attention over `[..., tokens, channels]`, with its softmax in float32."""
    logits = jnp.matmul(q, k.mT, preferred_element_type=jnp.float32)
    return jax.nn.softmax(scale * logits).astype(v.dtype) @ v


def imagenet_normalised(images: Array) -> Array:
    return (((images + 1) / 2 - jnp.array(IMAGENET_MEAN)) / jnp.array(IMAGENET_STD)).astype(images.dtype)
