"""The E2Style encoder (Wei et al. 2022): linear layers on pooled features of three depths."""

import dataclasses

import jax.numpy as jnp
from flax import nnx
from jax import Array

from jaxmorph.imaging.resize import resize_area
from jaxmorph.models.matchers.irse import Trunk
from jaxmorph.nn.layers import Linear
from jaxmorph.nn.norms import BatchNorm
from jaxmorph.nn.pixels import flatten_channels_first

POOLED_SIDE = 7


@dataclasses.dataclass(frozen=True)
class E2StyleSizes:
    resolution: int = 256
    widths: tuple[int, ...] = (64, 128, 256)
    depths: tuple[int, ...] = (3, 4, 14)
    rows: tuple[int, ...] = (9, 5, 4)  # of W+, from the deepest feature map to the shallowest
    latent: int = 512
    iterations: int = 1  # each has a network of its own


class Head(nnx.Module):
    def __init__(self, width: int, outputs: int) -> None:
        self.norm = BatchNorm(width)
        self.linear = Linear(POOLED_SIDE**2 * width, outputs)

    def __call__(self, x: Array) -> Array:
        """`[B, H, W, width]` to `[B, outputs]`."""
        pooled = resize_area(self.norm(x), POOLED_SIDE)
        return self.linear(flatten_channels_first(pooled))


class IterationNetwork(nnx.Module):
    """The network of one iteration."""

    def __init__(self, inputs: int, sizes: E2StyleSizes) -> None:
        self.latent = sizes.latent
        self.trunk = Trunk(inputs, sizes.widths, sizes.depths)
        self.heads = nnx.List[Head]()
        for width, rows in zip(reversed(sizes.widths), sizes.rows, strict=True):
            self.heads.append(Head(width, rows * sizes.latent))

    def __call__(self, x: Array) -> Array:
        """`[B, resolution, resolution, inputs]` to a float32 step in W+, `[B, rows, latent]`."""
        deepest_first = reversed(self.trunk(x))
        codes = [head(features) for head, features in zip(self.heads, deepest_first, strict=True)]
        return jnp.concatenate(codes, axis=-1).reshape(len(x), -1, self.latent).astype(jnp.float32)


class E2Style(nnx.Module):
    """The stages, which `restyle.find_latents` runs in turn.

    The first sees the photo. Each later one sees the photo and its reconstruction so far.
    """

    def __init__(self, sizes: E2StyleSizes) -> None:
        self.sizes = sizes
        self.stages = nnx.List[IterationNetwork]()
        for iteration in range(sizes.iterations):
            inputs = 3 if iteration == 0 else 6
            self.stages.append(IterationNetwork(inputs, sizes))
