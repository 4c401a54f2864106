"""Normalisation, with PyTorch's constants and running statistics. Statistics are in float32."""

import math

import jax
import jax.numpy as jnp
from flax import nnx
from jax import Array

from jaxmorph import backend
from jaxmorph.nn.passes import Moments, moments_of, scale_and_shift, sums
from jaxmorph.nn.variables import buffer, parameter

EPSILON = 1e-5
MOMENTUM = 0.1  # the share of one batch in the running statistics
MOST_GROUPS = 32

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)


class BatchNorm(nnx.Module):
    """Batch normalisation (Ioffe and Szegedy 2015).

    It uses its running statistics until `train()` is called. From then on it uses those of the
    batch, over all devices, and updates the running ones.
    """

    def __init__(self, channels: int, epsilon: float = EPSILON) -> None:
        self.scale = parameter(channels, mean=1.0)
        self.bias = parameter(channels)
        self.running_mean = buffer(channels)
        self.running_var = buffer(channels, mean=1.0)
        self.epsilon = epsilon
        self.use_running_average = True

    def __call__(self, x: Array) -> Array:
        """`[..., C]` to the same shape: scale (x - mean) / sqrt(variance + epsilon) + bias."""
        scale, shift = self.scale_and_shift(x)
        return (x * scale + shift).astype(x.dtype)

    def scale_and_shift(self, x: Array, moments: Moments | None = None) -> tuple[Array, Array]:
        """The two `[C]` arrays that normalise `x`.

        A caller that has the `moments` of `x` anyway passes them, which spares a pass over it.
        """
        if self.use_running_average:
            mean = self.running_mean[...]
            variance = self.running_var[...]
        else:
            mean, variance = _batch_statistics(x, moments)
            self._update(mean, variance, count=math.prod(x.shape[:-1]) * _batch_devices())

        scale = self.scale[...] * jax.lax.rsqrt(variance + self.epsilon)
        shift = self.bias[...] - mean * scale
        return scale, shift

    def _update(self, mean: Array, variance: Array, count: int) -> None:
        """PyTorch normalises by the biased variance of `count` values, but stores the unbiased."""
        kept = 1 - MOMENTUM
        unbiasing = count / max(count - 1, 1)
        self.running_mean.set_value(kept * self.running_mean[...] + MOMENTUM * mean)
        self.running_var.set_value(kept * self.running_var[...] + MOMENTUM * variance * unbiasing)


def _batch_devices() -> int:
    return jax.lax.axis_size(backend.BATCH_AXIS) if backend.batch_is_split() else 1


def _batch_statistics(x: Array, moments: Moments | None) -> tuple[Array, Array]:
    """The `[C]` mean and variance of `[..., C]`, over the batches of all devices."""
    if moments is None:
        rows = x.reshape(-1, x.shape[-1]).astype(jnp.float32)
        terms = [rows, jnp.square(rows)]
    else:
        terms = [moments.mean, moments.square]

    total, total_square = sums(terms, axes=(0,))
    mean = total / len(terms[0])
    square = total_square / len(terms[0])
    if _batch_devices() > 1:  # stacked, so that the devices exchange one message
        mean, square = jax.lax.pmean(jnp.stack([mean, square]), backend.BATCH_AXIS)
    return mean, jnp.maximum(square - jnp.square(mean), 0)


def _standardising(moments: Moments, groups: int) -> tuple[Array, Array]:
    """The `[B, C]` scale and shift that standardise each of an image's groups of channels."""
    batch, channels = moments.mean.shape
    members = channels // groups
    grouped = [moment.reshape(batch, groups, members) for moment in moments]
    total, total_square = sums(grouped, axes=(2,))

    mean = total.repeat(members, axis=-1) / members
    square = total_square.repeat(members, axis=-1) / members
    variance = jnp.maximum(square - jnp.square(mean), 0)
    scale = jax.lax.rsqrt(variance + EPSILON)
    return scale, -mean * scale


def instance_norm(x: Array) -> Array:
    """Standardises each channel of each image of `[B, H, W, C]`. It has no parameters."""
    scale, shift = _standardising(moments_of(x), groups=x.shape[-1])
    return scale_and_shift(x, scale, shift)


class GroupNorm(nnx.Module):
    """Group normalisation (Wu and He 2018), in up to 32 groups."""

    def __init__(self, channels: int) -> None:
        self.scale = parameter(channels, mean=1.0)
        self.bias = parameter(channels)

    def __call__(
        self, *parts: Array, gain: Array | float = 1.0, offset: Array | float = 0.0
    ) -> Array:
        """gain * norm(x) + offset, where x is the `[B, H, W, *]` parts joined to `[B, H, W, C]`.

        `gain` and `offset` are numbers or `[B, C]`. Each part's moments are taken by themselves,
        so that those of a skip connection are computed once for both of its uses.
        """
        of_parts = [moments_of(part) for part in parts]
        moments = Moments(
            mean=jnp.concatenate([part.mean for part in of_parts], axis=-1),
            square=jnp.concatenate([part.square for part in of_parts], axis=-1),
        )
        channels = self.scale.shape[0]
        groups = channels if channels <= MOST_GROUPS else math.gcd(channels, MOST_GROUPS)

        scale, shift = _standardising(moments, groups)
        scale = scale * self.scale[...]
        shift = shift * self.scale[...] + self.bias[...]
        return scale_and_shift(jnp.concatenate(parts, axis=-1), scale * gain, shift * gain + offset)


class LayerNorm(nnx.Module):
    """Layer normalisation (Ba et al. 2016)."""

    def __init__(self, channels: int, epsilon: float = EPSILON) -> None:
        self.scale = parameter(channels, mean=1.0)
        self.bias = parameter(channels)
        self.epsilon = epsilon

    def __call__(self, x: Array) -> Array:
        """`[..., C]` to the same shape, standardised over the channels."""
        standard = jax.nn.standardize(x.astype(jnp.float32), epsilon=self.epsilon)
        return (standard * self.scale[...] + self.bias[...]).astype(x.dtype)


def unit_length(x: Array) -> Array:
    """`[..., C]` divided by its length along the last axis, in float32."""
    floor = 1e-20  # keeps the gradient finite at an all-zero vector
    x = x.astype(jnp.float32)
    return x * jax.lax.rsqrt(jnp.square(x).sum(-1, keepdims=True) + floor)


def imagenet_normalised(images: Array) -> Array:
    """`[..., 3]` RGB in [-1, 1] to the scale that networks trained on ImageNet expect."""
    from_zero_to_one = (images + 1) / 2
    standard = (from_zero_to_one - jnp.array(IMAGENET_MEAN)) / jnp.array(IMAGENET_STD)
    return standard.astype(images.dtype)
