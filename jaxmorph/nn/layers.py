"""Layers with PyTorch's conventions for padding, statistics and initial scale."""

import dataclasses
import functools
import math

import jax
import jax.numpy as jnp
from flax import nnx
from jax import Array

from jaxmorph import backend
from jaxmorph.nn.convolution import conv2d, pad, windows
from jaxmorph.nn.passes import Moments, moments_of, scale_and_shift, small_product, sums
from jaxmorph.nn.variables import buffer, parameter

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
        if (
            x.shape[1:3] == self.kernel.shape[:2] == (1, 1)
        ):  # gates on pooled features: far cheaper as a product
            return self.biased(small_product(x, self.kernel[0, 0].astype(x.dtype)))
        return self.biased(conv2d(x, self.kernel[...], self.stride, self.padding))


class DepthwiseConv(nnx.Module):
    """3x3, as a sum of shifted slices: a grouped convolution is many times slower."""

    def __init__(self, channels: int, stride: int) -> None:
        self.kernel = parameter(3, 3, 1, channels, std=default_std(9))
        self.stride = stride

    def __call__(self, x: Array) -> Array:
        taps = self.kernel[...].reshape(9, -1).astype(x.dtype)
        return functools.reduce(
            jnp.add, map(jnp.multiply, windows(pad(x, 1, 1), (3, 3), self.stride), taps)
        )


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
        """`[..., C]` to the same."""
        scale, shift = self.scale_and_shift(x)
        return (x * scale + shift).astype(x.dtype)

    def scale_and_shift(self, x: Array, moments: Moments | None = None) -> tuple[Array, Array]:
        """The `[C]` arrays that normalise `x`, from its `moments` if the caller needs those anyway."""
        if self.use_running_average:
            mean, variance = self.running_mean[...], self.running_var[...]
        else:
            mean, variance = self._track(x, moments)
        scale = self.scale[...] * jax.lax.rsqrt(variance + self.epsilon)
        return scale, self.bias[...] - mean * scale

    def _track(self, x: Array, moments: Moments | None) -> tuple[Array, Array]:
        rows = x.reshape(-1, x.shape[-1]).astype(jnp.float32)
        terms = moments or (rows, jnp.square(rows))
        mean, square = (total / len(terms[0]) for total in sums(terms, axes=(0,)))
        devices = jax.lax.axis_size(backend.BATCH_AXIS) if backend.batch_is_split() else 1
        if devices > 1:
            mean, square = jax.lax.pmean(jnp.stack([mean, square]), backend.BATCH_AXIS)
        variance = jnp.maximum(square - jnp.square(mean), 0)
        count = len(rows) * devices
        self.running_mean.set_value(0.9 * self.running_mean[...] + 0.1 * mean)
        self.running_var.set_value(
            0.9 * self.running_var[...] + 0.1 * variance * (count / max(count - 1, 1))
        )
        return mean, variance


def standardising(moments: Moments, groups: int) -> tuple[Array, Array]:
    """The `[B, C]` scale and shift that standardise each image's groups of channels."""
    batch, channels = moments.mean.shape
    members = channels // groups
    totals = sums([moment.reshape(batch, groups, members) for moment in moments], axes=(2,))
    mean, square = (total.repeat(members, -1) / members for total in totals)
    scale = jax.lax.rsqrt(jnp.maximum(square - jnp.square(mean), 0) + 1e-5)
    return scale, -mean * scale


def instance_norm(x: Array) -> Array:
    return scale_and_shift(x, *standardising(moments_of(x), x.shape[-1]))


class GroupNorm(nnx.Module):
    def __init__(self, channels: int) -> None:
        self.scale = parameter(channels, mean=1.0)
        self.bias = parameter(channels)

    def __call__(
        self, *parts: Array, gain: Array | float = 1.0, offset: Array | float = 0.0
    ) -> Array:
        """Normalises `[B, H, W, C]` parts, joined along their channels. A `[B, C]` gain and offset follow.

        Each part's moments are taken by themselves, so those of a skip connection are computed only once.
        """
        moments = Moments(
            *(jnp.concatenate(each, -1) for each in zip(*map(moments_of, parts), strict=True))
        )
        channels = self.scale.shape[0]
        scale, shift = standardising(moments, math.gcd(channels, 32) if channels > 32 else channels)
        scale, shift = scale * self.scale[...], shift * self.scale[...] + self.bias[...]
        return scale_and_shift(jnp.concatenate(parts, -1), scale * gain, shift * gain + offset)


class LayerNorm(nnx.Module):
    def __init__(self, channels: int, epsilon: float = 1e-5) -> None:
        self.scale = parameter(channels, mean=1.0)
        self.bias = parameter(channels)
        self.epsilon = epsilon

    def __call__(self, x: Array) -> Array:
        standard = jax.nn.standardize(x.astype(jnp.float32), epsilon=self.epsilon)
        return (standard * self.scale[...] + self.bias[...]).astype(x.dtype)


@jax.custom_jvp
def relu(x: Array) -> Array:
    """Its gradient looks at the result, not at `x`, so that cuDNN can apply it inside the convolution before it."""
    return jnp.maximum(x, 0)


relu.defjvps(lambda tangent, result, _: jnp.where(result > 0, tangent, 0))


class ConvNorm(nnx.Module):
    def __init__(
        self, inputs: int, outputs: int, size: int, stride: int = 1, relu: bool = True
    ) -> None:
        self.conv = Conv(inputs, outputs, size, stride)
        self.norm = BatchNorm(outputs)
        self.relu = relu

    def __call__(self, x: Array) -> Array:
        if self.norm.use_running_average and not backend.on_cpu():
            x = self._folded(x)
        else:
            x = self.norm(self.conv(x))
        return relu(x) if self.relu else x

    def _folded(self, x: Array) -> Array:
        """Fixed statistics scale the kernel and add a bias, which spares a pass over the result."""
        scale, shift = self.norm.scale_and_shift(x)
        return conv2d(
            x, self.conv.kernel[...] * scale, self.conv.stride, self.conv.padding
        ) + shift.astype(x.dtype)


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
            lambda key: jax.random.bernoulli(
                jax.random.fold_in(key, self.calls), 1 - self.rate, shape
            ),
            out_axes=1,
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
        return _block_maximum(x.reshape(len(x), x.shape[1] // size, size, -1, size, x.shape[3]))
    for window, step in (((size, 1), (stride, 1)), ((1, size), (1, stride))):
        x = functools.reduce(
            jnp.maximum, (tap[:, :: step[0], :: step[1]] for tap in windows(x, window, 1))
        )
    return x


@jax.custom_jvp
def _block_maximum(blocks: Array) -> Array:
    """Over axes 2 and 4."""
    return blocks.max((2, 4))


@_block_maximum.defjvp
def _first_maximum(primals: tuple[Array], tangents: tuple[Array]) -> tuple[Array, Array]:
    """The first of equal pixels takes the gradient, as in PyTorch. Only its place, a byte, is kept for that."""
    (blocks,), (tangent,) = primals, tangents
    size, result = blocks.shape[2], _block_maximum(blocks)
    first = jnp.zeros(result.shape, jnp.uint8)
    for place in reversed(range(size * size)):
        first = jnp.where(
            blocks[:, :, place // size, :, place % size] == result, jnp.uint8(place), first
        )
    places = jnp.arange(size * size, dtype=jnp.uint8).reshape(size, 1, size, 1)
    return result, jnp.where(first[:, :, None, :, None] == places, tangent, 0).sum((2, 4))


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
    return _attention_weights(q, k, scale) @ v


@functools.partial(jax.custom_vjp, nondiff_argnums=(2,))
def _attention_weights(q: Array, k: Array, scale: float) -> Array:
    logits = jnp.matmul(q, k.mT, preferred_element_type=jnp.float32)
    return jax.nn.softmax(scale * logits).astype(q.dtype)


def _attention_forward(
    q: Array, k: Array, scale: float
) -> tuple[Array, tuple[Array, Array, Array]]:
    weights = _attention_weights(q, k, scale)
    return weights, (q, k, weights)


def _attention_backward(
    scale: float, saved: tuple[Array, Array, Array], gradient: Array
) -> tuple[Array, Array]:
    """From the rounded weights, so that no float32 map of tokens by tokens is kept or multiplied."""
    q, k, weights = saved
    exact = weights.astype(jnp.float32)
    centred = gradient - (gradient * exact).sum(-1, keepdims=True) / exact.sum(-1, keepdims=True)
    logits_gradient = (scale * exact * centred).astype(q.dtype)
    return logits_gradient @ k, logits_gradient.mT @ q


_attention_weights.defvjp(_attention_forward, _attention_backward)


def imagenet_normalised(images: Array) -> Array:
    return (((images + 1) / 2 - jnp.array(IMAGENET_MEAN)) / jnp.array(IMAGENET_STD)).astype(
        images.dtype
    )
