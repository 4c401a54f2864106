"""The E2Style encoder: pooled features of three stages, each read by one linear layer."""

import dataclasses

import jax.numpy as jnp
from flax import nnx
from jax import Array

from jaxmorph.imaging.resize import resize_area
from jaxmorph.models.matchers.irse import Trunk
from jaxmorph.nn.layers import BatchNorm, Linear, flatten_channels_first

POOLED_SIDE = 7


@dataclasses.dataclass(frozen=True)
class E2StyleSizes:
    resolution: int = 256
    widths: tuple[int, ...] = (64, 128, 256)
    depths: tuple[int, ...] = (3, 4, 14)
    rows: tuple[int, ...] = (9, 5, 4)  # from the deepest stage to the shallowest
    latent: int = 512
    iterations: int = 1  # each has a network of its own


class Head(nnx.Module):
    def __init__(self, width: int, outputs: int) -> None:
        self.norm = BatchNorm(width)
        self.linear = Linear(POOLED_SIDE**2 * width, outputs)

    def __call__(self, x: Array) -> Array:
        return self.linear(flatten_channels_first(resize_area(self.norm(x), POOLED_SIDE)))


class Stage(nnx.Module):
    def __init__(self, inputs: int, sizes: E2StyleSizes) -> None:
        self.latent = sizes.latent
        self.trunk = Trunk(inputs, sizes.widths, sizes.depths)
        self.heads = nnx.List(
            [
                Head(width, rows * sizes.latent)
                for width, rows in zip(sizes.widths[::-1], sizes.rows, strict=True)
            ]
        )

    def __call__(self, x: Array) -> Array:
        codes = [
            head(features) for head, features in zip(self.heads, self.trunk(x)[::-1], strict=True)
        ]
        return jnp.concatenate(codes, -1).reshape(len(x), -1, self.latent).astype(jnp.float32)


class E2Style(nnx.Module):
    """The first stage sees the photo; each later one sees the photo and the image so far."""

    def __init__(self, sizes: E2StyleSizes) -> None:
        self.sizes = sizes
        self.stages = nnx.List(
            [Stage(6 if index else 3, sizes) for index in range(sizes.iterations)]
        )
