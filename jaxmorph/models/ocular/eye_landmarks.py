"""DOOMGAN's landmark generator L_g (section 3.1.1), which finds 33 points in an image of an eye."""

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
    """Convolutions that are each followed by a 2x2 max pool, and then two linear layers."""

    def __init__(self, sizes: EyeLandmarkSizes) -> None:
        self.sizes = sizes
        self.convs = nnx.List[Conv]()
        for inputs, outputs in itertools.pairwise((3, *sizes.widths)):
            self.convs.append(Conv(inputs, outputs, 3, bias=True))

        last_side = sizes.resolution // 2 ** len(sizes.widths)
        self.hidden = Linear(sizes.widths[-1] * last_side**2, sizes.hidden)
        self.output = Linear(sizes.hidden, 2 * POINTS)

    def __call__(self, images: Array) -> Array:
        """`[B, resolution, resolution, 3]` in [-1, 1] to `[B, 33, 2]`: x and y, in its pixels."""
        hidden = jax.nn.relu(self.features(images))
        return self.output(hidden.astype(jnp.float32)).reshape(len(images), POINTS, 2)

    def features(self, images: Array) -> Array:
        """The first linear layer's `[B, hidden]` output."""
        x = imagenet_normalised(images)
        for conv in self.convs:
            # The ReLU commutes with the pool, and has a quarter of the work after it.
            x = jax.nn.relu(max_pool(conv(x), 2, stride=2))
        return self.hidden(flatten_channels_first(x))
