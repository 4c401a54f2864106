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
from jaxmorph.nn.pixels import flatten_channels_first

LAST_SIDE = 4
LARGEST_GROUP = 4
EPSILON = 1e-8


@dataclasses.dataclass(frozen=True)
class DiscriminatorSizes:
    channels: tuple[int, ...] = (512, 512, 512, 512, 512, 256, 128, 64, 32)  # at 4 px, 8 px, ...


def minibatch_deviation(x: Array) -> Array:
    """`[B, H, W, C]` to `[B]`: how much the features vary within each image's group.

    This lets the discriminator see a lack of variety (Karras et al. 2018, section 3). Groups have
    up to four images, and are formed over the batch of all devices.
    """
    whole_batch = x
    device: int | Array = 0
    if backend.batch_is_split():
        whole_batch = jax.lax.all_gather(x, backend.BATCH_AXIS, tiled=True)
        device = jax.lax.axis_index(backend.BATCH_AXIS)

    by_device = _group_deviation(whole_batch).reshape(-1, len(x))
    return by_device[device]


def _group_deviation(x: Array) -> Array:
    """Image i is in group i modulo the number of groups."""
    members = max(size for size in range(1, LARGEST_GROUP + 1) if len(x) % size == 0)
    groups = x.astype(jnp.float32).reshape(members, len(x) // members, -1)
    deviation = jnp.sqrt(groups.var(axis=0) + EPSILON).mean(-1)
    return jnp.tile(deviation, members)


class HalvingBlock(nnx.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        self.conv1 = EqualisedConv(inputs, inputs, 3)
        self.conv2 = EqualisedConv(inputs, outputs, 3, downsample=True)
        self.skip = EqualisedConv(inputs, outputs, 1, downsample=True, activated=False)

    def __call__(self, x: Array) -> Array:
        """`[B, H, W, inputs]` to `[B, H / 2, W / 2, outputs]`. The division keeps the variance."""
        return (self.conv2(self.conv1(x)) + self.skip(x)) / math.sqrt(2)


class Discriminator(nnx.Module):
    def __init__(self, sizes: DiscriminatorSizes) -> None:
        self.sizes = sizes
        self.from_rgb = EqualisedConv(3, sizes.channels[-1], 1)
        self.blocks = nnx.List[HalvingBlock]()
        for inputs, outputs in itertools.pairwise(reversed(sizes.channels)):
            self.blocks.append(HalvingBlock(inputs, outputs))

        width = sizes.channels[0]
        self.final_conv = EqualisedConv(width + 1, width, 3)
        self.hidden = EqualisedLinear(LAST_SIDE**2 * width, width)
        self.logit = EqualisedLinear(width, 1)

    def __call__(self, images: Array) -> Array:
        """`[B, side, side, 3]` in [-1, 1] to float32 logits `[B]`. High means real."""
        x = self.from_rgb(images)
        for block in self.blocks:
            x = block(x)
        return self.head(x)

    def head(self, x: Array) -> Array:
        """`[B, 4, 4, C]` to `[B]`. The minibatch deviation joins the features as a channel."""
        deviation = minibatch_deviation(x)[:, None, None, None]
        channel = jnp.broadcast_to(deviation, (*x.shape[:3], 1)).astype(x.dtype)
        x = self.final_conv(jnp.concatenate([x, channel], axis=-1))

        hidden = activate(self.hidden(flatten_channels_first(x)))
        return self.logit(hidden)[:, 0]
