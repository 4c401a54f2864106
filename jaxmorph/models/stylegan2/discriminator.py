"""The residual StyleGAN2 discriminator (Karras et al. 2020, Fig. 7c)."""

import dataclasses
import itertools
import math

import jax
import jax.numpy as jnp
from flax import nnx
from jax import Array

from jaxmorph import backend
from jaxmorph.models.stylegan2.layers import EqualisedConv, EqualisedLinear, activate
from jaxmorph.nn.layers import flatten_channels_first


@dataclasses.dataclass(frozen=True)
class DiscriminatorSizes:
    channels: tuple[int, ...] = (512, 512, 512, 512, 512, 256, 128, 64, 32)  # at 4 px, 8 px, ...


def minibatch_deviation(x: Array) -> Array:
    """For each image, how much its group of up to four varies. Groups are formed over the batch of all devices."""
    whole = jax.lax.all_gather(x, backend.BATCH_AXIS, tiled=True) if backend.batch_is_split() else x
    members = max(size for size in (1, 2, 3, 4) if len(whole) % size == 0)
    groups = whole.astype(jnp.float32).reshape(members, len(whole) // members, -1)
    deviation = jnp.tile(jnp.sqrt(groups.var(0) + 1e-8).mean(-1), members)
    return deviation.reshape(-1, len(x))[
        jax.lax.axis_index(backend.BATCH_AXIS) if backend.batch_is_split() else 0
    ]


class ResidualBlock(nnx.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        self.conv1 = EqualisedConv(inputs, inputs, 3)
        self.conv2 = EqualisedConv(inputs, outputs, 3, downsample=True)
        self.skip = EqualisedConv(inputs, outputs, 1, downsample=True, activated=False)

    def __call__(self, x: Array) -> Array:
        return (self.conv2(self.conv1(x)) + self.skip(x)) / math.sqrt(2)


class Discriminator(nnx.Module):
    def __init__(self, sizes: DiscriminatorSizes) -> None:
        self.sizes = sizes
        width = sizes.channels[0]
        self.from_rgb = EqualisedConv(3, sizes.channels[-1], 1)
        self.blocks = nnx.List(
            [ResidualBlock(*pair) for pair in itertools.pairwise(sizes.channels[::-1])]
        )
        self.final_conv = EqualisedConv(width + 1, width, 3)
        self.hidden = EqualisedLinear(16 * width, width)
        self.logit = EqualisedLinear(width, 1)

    def head(self, x: Array) -> Array:
        deviation = jnp.broadcast_to(minibatch_deviation(x)[:, None, None, None], (*x.shape[:3], 1))
        x = self.final_conv(jnp.concatenate([x, deviation.astype(x.dtype)], -1))
        return self.logit(activate(self.hidden(flatten_channels_first(x))))[:, 0]

    def __call__(self, images: Array) -> Array:
        """One float32 logit per image; high means real."""
        x = self.from_rgb(images)
        for block in self.blocks:
            x = block(x)
        return self.head(x)
