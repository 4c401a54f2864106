"""The diffusion autoencoder (Preechakul et al. 2022).

A semantic encoder sums an image up in a code z_sem. A UNet, given that code, predicts the noise in
a noisy version of the image. `diffusion` turns those predictions into encoding and decoding.
"""

import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax import Array

from jaxmorph.models.diffae.blocks import Condition, ResidualBlock, Stage
from jaxmorph.nn.convolution import conv2d
from jaxmorph.nn.layers import Conv, Dropout, Linear
from jaxmorph.nn.norms import GroupNorm

SMALLEST_SIDE = 4  # of the semantic encoder's maps
LONGEST_PERIOD = 10_000  # of the waves that embed a timestep


@dataclasses.dataclass(frozen=True)
class DiffAeSizes:
    widths: tuple[int, ...] = (128, 128, 256, 256, 512, 512)  # at full size, half size, ...
    encoder_widths: tuple[int, ...] = (128, 128, 256, 256, 512, 512, 512)  # down to 4 px
    blocks: int = 2  # at each size
    attention_side: int = 16
    latent: int = 512
    # The timestep at which the second-order solver mixes. A weak model is lost at high noise.
    depth: int = 990

    @property
    def resolution(self) -> int:
        return SMALLEST_SIDE * 2 ** (len(self.encoder_widths) - 1)

    def attends_at(self, level: int) -> bool:
        """Whether blocks have attention after `level` halvings."""
        return self.resolution // 2**level == self.attention_side


class WayDown(nnx.Module):
    """The first half of the UNet and, with `latent` 0, the trunk of the semantic encoder."""

    def __init__(self, widths: tuple[int, ...], sizes: DiffAeSizes, latent: int) -> None:
        inputs = widths[0]
        self.stem = Conv(3, inputs, 3, bias=True)

        self.stages = nnx.List[Stage]()
        for level, width in enumerate(widths):
            for _ in range(sizes.blocks):
                block = ResidualBlock(inputs, width, latent)
                self.stages.append(Stage(block, sizes.attends_at(level)))
                inputs = width
            if level < len(widths) - 1:
                self.stages.append(Stage(ResidualBlock(width, width, latent, resample="down")))

        self.middle = Stage(
            first=ResidualBlock(inputs, inputs, latent),
            attends=True,
            second=ResidualBlock(inputs, inputs, latent),
        )

    def __call__(self, x: Array, condition: Condition | None = None) -> list[Array]:
        """`[B, side, side, 3]` to the `[B, H, W, C]` outputs of the stem, stages and middle."""
        maps = [self.stem(x)]
        for stage in self.stages:
            maps.append(stage(maps[-1], condition))
        maps.append(self.middle(maps[-1], condition))
        return maps


class SemanticEncoder(nnx.Module):
    def __init__(self, sizes: DiffAeSizes) -> None:
        self.down = WayDown(sizes.encoder_widths, sizes, latent=0)
        self.norm = GroupNorm(sizes.encoder_widths[-1])
        self.output = Linear(sizes.encoder_widths[-1], sizes.latent)

    def __call__(self, images: Array) -> Array:
        """`[B, resolution, resolution, 3]` in [-1, 1] to the float32 `[B, latent]` code z_sem."""
        deepest = self.down(images)[-1]
        features = jax.nn.silu(self.norm(deepest))
        return self.output(features.astype(jnp.float32).mean((1, 2)))


class UNet(nnx.Module):
    def __init__(self, sizes: DiffAeSizes) -> None:
        latent = sizes.latent
        self.time = nnx.List([Linear(sizes.widths[0], latent), Linear(latent, latent)])
        self.down = WayDown(sizes.widths, sizes, latent)

        # Each stage of the way up takes one of the maps of the way down, the latest first.
        kept_widths = [sizes.widths[0]] + [stage.width for stage in self.down.stages]
        inputs = sizes.widths[-1]
        self.up = nnx.List[Stage]()
        for level in reversed(range(len(sizes.widths))):
            width = sizes.widths[level]
            for index in range(sizes.blocks + 1):
                block = ResidualBlock(inputs + kept_widths.pop(), width, latent)
                upsampling = None
                if level > 0 and index == sizes.blocks:
                    upsampling = ResidualBlock(width, width, latent, resample="up")
                self.up.append(Stage(block, sizes.attends_at(level), upsampling))
                inputs = width

        self.norm = GroupNorm(inputs)
        self.output = Conv(inputs, 3, 3, bias=True, gain=0)

    def __call__(self, x_t: Array, t: Array, z_sem: Array, dropout: Dropout | None = None) -> Array:
        """epsilon(x_t, t, z_sem): the float32 noise in `x_t`, both `[B, side, side, 3]`.

        `t` counts from 0 to 999, and is `[B]`, or `[1]` for all images. `z_sem` is `[B, latent]`.
        """
        condition = Condition(self.embed_time(t), z_sem, dropout)
        kept = self.down(x_t, condition)

        x = kept.pop()
        for stage in self.up:
            x = stage(x, condition, kept.pop())
        return self._predict(jax.nn.silu(self.norm(x)))

    def _predict(self, features: Array) -> Array:
        """The last convolution, from `[B, H, W, C]` to float32 `[B, H, W, 3]`.

        Rounding its kernel or its bias would tint every prediction alike. So in bfloat16, what the
        kernel loses is a second kernel. Six outputs cost an accelerator no more than three.
        """
        if features.dtype == jnp.float32:
            return self.output(features)
        kernel = self.output.kernel[...].astype(jnp.float32)
        rounded = jax.lax.reduce_precision(kernel, exponent_bits=8, mantissa_bits=7)
        both = conv2d(features, jnp.concatenate([rounded, kernel - rounded], axis=-1), padding=1)
        main, rest = jnp.split(both.astype(jnp.float32), 2, axis=-1)
        return self.output.biased(main + rest)

    def embed_time(self, t: Array) -> Array:
        """`[B]` to `[B, latent]`: cosines and sines of the timestep, through two layers."""
        count = self.time[0].kernel.shape[0] // 2
        frequencies = np.float32(LONGEST_PERIOD ** (-np.arange(count) / count))
        angles = t[:, None].astype(jnp.float32) * frequencies
        waves = jnp.concatenate([jnp.cos(angles), jnp.sin(angles)], axis=-1)

        hidden = jax.nn.silu(self.time[0](waves))
        return self.time[1](hidden)


class DiffAe(nnx.Module):
    """The two networks, which are trained and stored together."""

    def __init__(self, sizes: DiffAeSizes) -> None:
        self.sizes = sizes
        self.encoder = SemanticEncoder(sizes)
        self.unet = UNet(sizes)
