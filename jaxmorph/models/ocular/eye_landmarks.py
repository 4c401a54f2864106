"""DOOMGAN's landmark generator (section 3.1.1)."""

import dataclasses
import itertools

import jax
import jax.numpy as jnp
from flax import nnx
from jax import Array

from jaxmorph.nn.layers import Conv, Linear
from jaxmorph.nn.norms import imagenet_normalised
from jaxmorph.nn.pixels import flatten_channels_first
from jaxmorph.nn.pooling import max_pool

POINTS = 33


@dataclasses.dataclass(frozen=True)
class EyeLandmarkSizes:
    resolution: int = 256
    widths: tuple[int, ...] = (32, 64)
    hidden: int = 500


class EyeLandmarkNet(nnx.Module):
    def __init__(self, sizes: EyeLandmarkSizes) -> None:
        self.sizes = sizes
        self.convs = nnx.List(
            [Conv(a, b, 3, bias=True) for a, b in itertools.pairwise((3, *sizes.widths))]
        )
        self.hidden = Linear(
            sizes.widths[-1] * (sizes.resolution >> len(sizes.widths)) ** 2, sizes.hidden
        )
        self.output = Linear(sizes.hidden, 2 * POINTS)

    def features(self, images: Array) -> Array:
        x = imagenet_normalised(images)
        for conv in self.convs:
            x = jax.nn.relu(max_pool(conv(x), 2, 2))
        return self.hidden(flatten_channels_first(x))

    def __call__(self, images: Array) -> Array:
        """`[B, 33, 2]`: (x, y) in pixels of the input."""
        return self.output(jax.nn.relu(self.features(images)).astype(jnp.float32)).reshape(
            len(images), POINTS, 2
        )
