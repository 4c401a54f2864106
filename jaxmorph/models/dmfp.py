"""The de-morphing factor prediction network (the DMFP paper, Fig. 2).

From an encoder's features of a morph and of a live capture, it predicts the criminal's share of the
morph. The paper leaves its two blocks open; they follow Restormer's (Zamir et al. 2022).
"""

import dataclasses

import jax
import jax.numpy as jnp
from flax import nnx
from jax import Array

from jaxmorph.nn.layers import DepthwiseConv, Linear
from jaxmorph.nn.norms import LayerNorm, unit_length
from jaxmorph.nn.variables import parameter

FACTORS = tuple(tenths / 10 for tenths in range(1, 10))  # the classes: 0.1, 0.2, ... 0.9


@dataclasses.dataclass(frozen=True)
class DmfpSizes:
    channels: int = 512
    # Fitted to the paper's 9.12 M parameters. 0 leaves the feed-forward network out.
    hidden: int = 5180


def projection(inputs: int, outputs: int) -> nnx.Sequential:
    """A 1x1 convolution, then a depthwise 3x3 one."""
    return nnx.Sequential(Linear(inputs, outputs, bias=False), DepthwiseConv(outputs, stride=1))


def by_channel(x: Array) -> Array:
    """`[B, H, W, C]` to `[B, C, H * W]`, so that each channel is a token."""
    return x.reshape(len(x), -1, x.shape[-1]).mT


class ChannelCrossAttention(nnx.Module):
    """Attention among channels. The live capture gives the queries, and the morph the rest."""

    def __init__(self, channels: int) -> None:
        self.morph_norm = LayerNorm(channels)
        self.live_norm = LayerNorm(channels)
        self.query = projection(channels, channels)
        self.key_value = projection(channels, 2 * channels)
        self.temperature = parameter(1, mean=1.0)
        self.output = Linear(channels, channels, bias=False)

    def __call__(self, morph: Array, live: Array) -> Array:
        """Eq. 2, V softmax(K Q): two maps `[B, H, W, C]` to one of the same shape."""
        queries = self.query(self.live_norm(live))
        keys, values = jnp.split(self.key_value(self.morph_norm(morph)), 2, axis=-1)
        q = by_channel(queries)
        k = by_channel(keys)
        v = by_channel(values)

        cosines = unit_length(q) @ unit_length(k).mT  # [B, C, C]
        attention = jax.nn.softmax(cosines * self.temperature[...])
        attended = attention.astype(v.dtype) @ v
        return self.output(attended.mT).reshape(morph.shape)


class GatedFeedForward(nnx.Module):
    def __init__(self, channels: int, hidden: int) -> None:
        self.norm = LayerNorm(channels)
        self.branches = projection(channels, 2 * hidden)
        self.output = Linear(hidden, channels, bias=False)

    def __call__(self, x: Array) -> Array:
        """FN(LN(x)) of Eq. 4: `[B, H, W, C]` to the same shape."""
        gate, value = jnp.split(self.branches(self.norm(x)), 2, axis=-1)
        return self.output(jax.nn.gelu(gate, approximate=False) * value)


class Dmfp(nnx.Module):
    def __init__(self, sizes: DmfpSizes) -> None:
        self.sizes = sizes
        self.attention = ChannelCrossAttention(sizes.channels)
        self.feed_forward = GatedFeedForward(sizes.channels, sizes.hidden) if sizes.hidden else None
        self.classifier = Linear(sizes.channels, len(FACTORS))

    def __call__(self, morph: Array, live: Array) -> Array:
        """Both photos' deepest `[B, H, W, C]` features to the `[B, 9]` logits of `FACTORS`."""
        x = morph + self.attention(morph, live)  # Eq. 3, with a residual that it does not show
        if self.feed_forward is not None:
            x = x + self.feed_forward(x)  # Eq. 4
        return self.classifier(x.astype(jnp.float32).mean((1, 2)))  # Eq. 5
