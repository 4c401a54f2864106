"""The blocks of the diffusion autoencoder's two networks (after Dhariwal and Nichol 2021)."""

from typing import Literal, NamedTuple

import jax
import jax.numpy as jnp
from flax import nnx
from jax import Array

from jaxmorph.imaging.resize import resize_area
from jaxmorph.nn.attention import attend
from jaxmorph.nn.convolution import conv2d, conv_of_doubled
from jaxmorph.nn.layers import Conv, Dropout, Linear
from jaxmorph.nn.norms import GroupNorm
from jaxmorph.nn.pixels import double


class Condition(NamedTuple):
    """What every block of the UNet is given, beside its input."""

    time: Array  # [B, latent], or [1, latent] for all images: the embedded timestep
    z_sem: Array  # [B, latent]: the semantic code
    dropout: Dropout | None


class Modulation(nnx.Module):
    """The second half of a UNet block. Its convolution starts at zero."""

    def __init__(self, width: int, latent: int) -> None:
        self.time = Linear(latent, 2 * width)
        self.semantic = Linear(latent, width)
        self.norm = GroupNorm(width)
        self.conv = Conv(width, width, 3, bias=True, gain=0)

    def __call__(self, h: Array, condition: Condition) -> Array:
        """`[B, H, W, width]` to the same shape: conv(silu(AdaGN(h))).

        AdaGN(h) = z_s (t_s GroupNorm(h) + t_b), where t_s and t_b come from the timestep and z_s
        from the semantic code. The layers give both scales as their difference from 1.
        """
        time_scale, time_shift = jnp.split(self.time(jax.nn.silu(condition.time)), 2, axis=-1)
        z_s = 1 + self.semantic(jax.nn.silu(condition.z_sem))
        h = self.norm(h, gain=(1 + time_scale) * z_s, offset=time_shift * z_s)

        h = jax.nn.silu(h)
        if condition.dropout is not None:
            h = condition.dropout(h)
        return self.conv(h)


class ResidualBlock(nnx.Module):
    """`latent` is 0 in the semantic encoder, whose blocks have no second half."""

    def __init__(
        self, inputs: int, outputs: int, latent: int, resample: Literal["down", "up"] | None = None
    ) -> None:
        self.resample = resample
        self.norm = GroupNorm(inputs)
        self.conv = Conv(inputs, outputs, 3, bias=True)
        self.modulation = Modulation(outputs, latent) if latent else None
        self.skip = Conv(inputs, outputs, 1, bias=True) if inputs != outputs else None

    def __call__(self, x: Array, condition: Condition | None, kept: Array | None = None) -> Array:
        """`[B, H, W, inputs]` to `[B, H, W, outputs]`, or to half or twice the side.

        It computes skip(x) + modulation(conv(silu(norm(x)))). On the UNet's way up, the input is
        `x` joined along its channels with a map that was `kept` on the way down.
        """
        parts = [x] if kept is None else [x, kept]
        h = jax.nn.silu(self.norm(*parts))

        if self.resample == "down":
            half = x.shape[1] // 2
            x = resize_area(x, half)
            h = self.conv(resize_area(h, half))
        elif self.resample == "up":
            x = double(x)
            h = self.conv.biased(conv_of_doubled(h, self.conv.kernel[...]))
        else:
            h = self.conv(h)

        if self.modulation is not None and condition is not None:
            h = self.modulation(h, condition)

        if self.skip is None:
            return h + x
        return h + _projection(self.skip, x, kept)


def _projection(conv: Conv, x: Array, kept: Array | None) -> Array:
    """The 1x1 convolution of `x` joined with `kept`, as a sum, so that they are never joined."""
    kernel_of_x, kernel_of_kept = jnp.split(conv.kernel[...], [x.shape[-1]], axis=2)
    y = conv.biased(conv2d(x, kernel_of_x))
    if kept is None:
        return y
    return y + conv2d(kept, kernel_of_kept)


class Attention(nnx.Module):
    """Self-attention among all pixels, with one head. Its output layer starts at zero."""

    def __init__(self, width: int) -> None:
        self.norm = GroupNorm(width)
        self.qkv = Linear(width, 3 * width)
        self.output = Linear(width, width, gain=0)

    def __call__(self, x: Array) -> Array:
        """`[B, H, W, C]` to the same shape: x + output(softmax(q k^T / sqrt(C)) v)."""
        width = x.shape[-1]
        tokens = self.qkv(self.norm(x)).reshape(len(x), -1, 3 * width)
        q, k, v = jnp.split(tokens, 3, axis=-1)
        attended = attend(q, k, v, scale=width**-0.5)
        return x + self.output(attended).reshape(x.shape)


class Stage(nnx.Module):
    """A residual block, then perhaps attention, then perhaps a second block."""

    def __init__(
        self, first: ResidualBlock, attends: bool = False, second: ResidualBlock | None = None
    ) -> None:
        self.width = first.conv.outputs
        self.first = first
        self.attention = Attention(self.width) if attends else None
        self.second = second

    def __call__(self, x: Array, condition: Condition | None, kept: Array | None = None) -> Array:
        """`[B, H, W, C]` to `[B, H, W, width]`, or to another side if a block resamples."""
        x = self.first(x, condition, kept)
        if self.attention is not None:
            x = self.attention(x)
        if self.second is not None:
            x = self.second(x, condition)
        return x
