"""The diffusion autoencoder (Preechakul et al. 2022): a semantic encoder, and a UNet that is conditioned on it."""

import dataclasses
from collections.abc import Iterator
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax import Array

from jaxmorph.imaging.resize import resize_area
from jaxmorph.nn.convolution import conv2d, conv_of_doubled, double
from jaxmorph.nn.layers import Conv, Dropout, GroupNorm, Linear, attend


@dataclasses.dataclass(frozen=True)
class DiffAeSizes:
    widths: tuple[int, ...] = (128, 128, 256, 256, 512, 512)  # at full size, half size, ...
    encoder_widths: tuple[int, ...] = (128, 128, 256, 256, 512, 512, 512)  # down to 4 px
    blocks: int = 2
    attention_side: int = 16
    latent: int = 512
    depth: int = 990  # the timestep at which the second-order solver mixes; a weak model is lost at high noise

    @property
    def resolution(self) -> int:
        return 2 << len(self.encoder_widths)


class Condition(NamedTuple):
    time: Array
    z_sem: Array
    dropout: Dropout | None


class Modulation(nnx.Module):
    """The second half of a UNet block: adaptive group normalisation by the time and the semantic code."""

    def __init__(self, width: int, latent: int) -> None:
        self.time, self.semantic = Linear(latent, 2 * width), Linear(latent, width)
        self.norm = GroupNorm(width)
        self.conv = Conv(width, width, 3, bias=True, gain=0)

    def __call__(self, h: Array, condition: Condition) -> Array:
        scale, shift = jnp.split(self.time(jax.nn.silu(condition.time)), 2, -1)
        gain = 1 + self.semantic(jax.nn.silu(condition.z_sem))
        h = jax.nn.silu(self.norm(h, gain=(1 + scale) * gain, offset=shift * gain))
        return self.conv(condition.dropout(h) if condition.dropout else h)


class ResidualBlock(nnx.Module):
    """`latent` is 0 in the semantic encoder, whose blocks have no second half."""

    def __init__(self, inputs: int, outputs: int, latent: int, resample: str = "") -> None:
        self.resample = resample
        self.norm = GroupNorm(inputs)
        self.conv = Conv(inputs, outputs, 3, bias=True)
        self.modulation = Modulation(outputs, latent) if latent else None
        self.skip = Conv(inputs, outputs, 1, bias=True) if inputs != outputs else None

    def __call__(self, x: Array, condition: Condition | None, kept: Array | None = None) -> Array:
        """`[B, H, W, inputs]` to `[B, H, W, outputs]`. On the way up, the inputs are `x` and `kept` side by side."""
        parts = [x] if kept is None else [x, kept]
        h = jax.nn.silu(self.norm(*parts))
        if self.resample == "down":
            x, h = resize_area(x, x.shape[1] // 2), resize_area(h, x.shape[1] // 2)
        if self.resample == "up":
            x, h = double(x), self.conv.biased(conv_of_doubled(h, self.conv.kernel[...]))
        else:
            h = self.conv(h)
        if self.modulation is not None and condition is not None:
            h = self.modulation(h, condition)
        return h + (x if self.skip is None else self._projected(parts))

    def _projected(self, parts: list[Array]) -> Array:
        """The 1x1 convolution of the joined parts, as a sum over them, so that they are never joined."""
        assert self.skip is not None
        first, rest = jnp.split(self.skip.kernel[...], [parts[0].shape[-1]], axis=2)
        y = self.skip.biased(conv2d(parts[0], first))
        return y + conv2d(parts[1], rest) if len(parts) > 1 else y


class Attention(nnx.Module):
    def __init__(self, width: int) -> None:
        self.norm = GroupNorm(width)
        self.qkv = Linear(width, 3 * width)
        self.output = Linear(width, width, gain=0)

    def __call__(self, x: Array) -> Array:
        q, k, v = jnp.split(self.qkv(self.norm(x)).reshape(len(x), -1, 3 * x.shape[-1]), 3, -1)
        return x + self.output(attend(q, k, v, x.shape[-1] ** -0.5)).reshape(x.shape)


class Stage(nnx.Module):
    def __init__(
        self, first: ResidualBlock, attends: bool = False, second: ResidualBlock | None = None
    ) -> None:
        self.first, self.second = first, second
        self.attention = Attention(first.conv.kernel.shape[-1]) if attends else None

    def __call__(self, x: Array, condition: Condition | None, kept: Array | None = None) -> Array:
        x = self.first(x, condition, kept)
        x = x if self.attention is None else self.attention(x)
        return x if self.second is None else self.second(x, condition)


class WayDown(nnx.Module):
    """The whole trunk of the semantic encoder, and the first half of the UNet."""

    def __init__(self, widths: tuple[int, ...], sizes: DiffAeSizes, latent: int) -> None:
        self.stem = Conv(3, inputs := widths[0], 3, bias=True)
        self.stages = nnx.List[Stage]()
        for level, width in enumerate(widths):
            for _ in range(sizes.blocks):
                attends = sizes.resolution >> level == sizes.attention_side
                self.stages.append(Stage(ResidualBlock(inputs, width, latent), attends))
                inputs = width
            if level < len(widths) - 1:
                self.stages.append(Stage(ResidualBlock(width, width, latent, "down")))
        self.middle = Stage(
            ResidualBlock(inputs, inputs, latent), True, ResidualBlock(inputs, inputs, latent)
        )

    def __call__(self, x: Array, condition: Condition | None = None) -> list[Array]:
        """The output of the stem, of each stage, and of the middle."""
        return [
            x := self.stem(x),
            *(x := stage(x, condition) for stage in (*self.stages, self.middle)),
        ]


class SemanticEncoder(nnx.Module):
    def __init__(self, sizes: DiffAeSizes) -> None:
        self.down = WayDown(sizes.encoder_widths, sizes, latent=0)
        self.norm = GroupNorm(sizes.encoder_widths[-1])
        self.output = Linear(sizes.encoder_widths[-1], sizes.latent)

    def __call__(self, images: Array) -> Array:
        """The float32 semantic code."""
        return self.output(
            jax.nn.silu(self.norm(self.down(images)[-1])).astype(jnp.float32).mean((1, 2))
        )


class UNet(nnx.Module):
    def __init__(self, sizes: DiffAeSizes) -> None:
        self.time = nnx.List(
            [Linear(sizes.widths[0], sizes.latent), Linear(sizes.latent, sizes.latent)]
        )
        self.down = WayDown(sizes.widths, sizes, sizes.latent)
        kept = [sizes.widths[0], *(stage.first.conv.kernel.shape[-1] for stage in self.down.stages)]
        self.up, inputs = nnx.List[Stage](), sizes.widths[-1]
        for level, width in reversed(list(enumerate(sizes.widths))):
            for block in range(sizes.blocks + 1):
                rise = (
                    ResidualBlock(width, width, sizes.latent, "up")
                    if level and block == sizes.blocks
                    else None
                )
                attends = sizes.resolution >> level == sizes.attention_side
                self.up.append(
                    Stage(ResidualBlock(inputs + kept.pop(), width, sizes.latent), attends, rise)
                )
                inputs = width
        self.norm = GroupNorm(inputs)
        self.output = Conv(inputs, 3, 3, bias=True, gain=0)

    def embed_time(self, t: Array) -> Array:
        half = self.time[0].kernel.shape[0] // 2
        angles = t[:, None].astype(jnp.float32) * np.float32(10_000 ** (-np.arange(half) / half))
        return self.time[1](
            jax.nn.silu(self.time[0](jnp.concatenate([jnp.cos(angles), jnp.sin(angles)], -1)))
        )

    def way_up(self, kept: list[Array], condition: Condition) -> Iterator[Array]:
        *skips, x = kept
        for stage in self.up:
            yield (x := stage(x, condition, skips.pop()))

    def __call__(self, x_t: Array, t: Array, z_sem: Array, dropout: Dropout | None = None) -> Array:
        """The float32 noise in `x_t`. `t` counts from 0 to 999, for each image or for all."""
        condition = Condition(self.embed_time(t), z_sem, dropout)
        *_, x = self.way_up(self.down(x_t, condition), condition)
        return self.output(jax.nn.silu(self.norm(x))).astype(jnp.float32)


class DiffAe(nnx.Module):
    def __init__(self, sizes: DiffAeSizes) -> None:
        self.sizes = sizes
        self.encoder, self.unet = SemanticEncoder(sizes), UNet(sizes)
