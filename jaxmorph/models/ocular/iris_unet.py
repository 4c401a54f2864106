"""A U-Net (Ronneberger et al. 2015) of the visible iris, for DOOMGAN's Iris Irregularity."""

import dataclasses
import itertools

import jax.numpy as jnp
from flax import nnx
from jax import Array

from jaxmorph.nn.layers import Conv, ConvNorm
from jaxmorph.nn.pixels import depth_to_space, double
from jaxmorph.nn.pooling import max_pool


@dataclasses.dataclass(frozen=True)
class IrisUNetSizes:
    resolution: int = 256
    widths: tuple[int, ...] = (64, 128, 256, 512, 1024)
    stride: int = 1  # at 2, the U starts at half size, and each of its outputs is four pixels


def two_convs(inputs: int, outputs: int, stride: int = 1) -> nnx.Sequential:
    return nnx.Sequential(ConvNorm(inputs, outputs, 3, stride), ConvNorm(outputs, outputs, 3))


class IrisUNet(nnx.Module):
    def __init__(self, sizes: IrisUNetSizes) -> None:
        self.sizes = sizes
        self.stem = two_convs(3, sizes.widths[0], sizes.stride)

        steps = list(itertools.pairwise(sizes.widths))
        self.down = nnx.List([two_convs(fine, coarse) for fine, coarse in steps])
        self.up = nnx.List([two_convs(fine + coarse, fine) for fine, coarse in reversed(steps)])
        self.output = Conv(sizes.widths[0], sizes.stride**2, 1, bias=True)

    def __call__(self, images: Array) -> Array:
        """`[B, H, W, 3]` in [-1, 1] to float32 logits `[B, H, W]`. Positive means iris."""
        x = self.stem(images)

        kept = []
        for level in self.down:
            kept.append(x)
            x = level(max_pool(x, 2, stride=2))
        for level in self.up:
            x = level(jnp.concatenate([kept.pop(), double(x)], axis=-1))

        logits = depth_to_space(self.output(x), self.sizes.stride)
        return logits[..., 0].astype(jnp.float32)
