"""The de-morphing factor prediction network (the DMFP paper, Fig. 2)."""

import dataclasses

import jax
import jax.numpy as jnp
from flax import nnx
from jax import Array

from jaxmorph.nn.layers import DepthwiseConv, Linear
from jaxmorph.nn.norms import LayerNorm, unit_length
from jaxmorph.nn.variables import parameter

FACTORS = tuple(tenths / 10 for tenths in range(1, 10))


@dataclasses.dataclass(frozen=True)
class DmfpSizes:
    channels: int = 512
    hidden: int = (
        5180  # fitted to the paper's 9.12 M parameters; 0 leaves the feed-forward network out
    )


def projection(inputs: int, outputs: int) -> nnx.Sequential:
    """A 1x1 convolution, then a depthwise 3x3 one."""
    return nnx.Sequential(Linear(inputs, outputs, bias=False), DepthwiseConv(outputs, stride=1))


class ChannelCrossAttention(nnx.Module):
    """Eq. 2: queries from the live capture, keys and values from the morph, and a map of channels by channels."""

    def __init__(self, channels: int) -> None:
        self.morph_norm, self.live_norm = LayerNorm(channels), LayerNorm(channels)
        self.query = projection(channels, channels)
        self.key_value = projection(channels, 2 * channels)
        self.temperature = parameter(1, mean=1.0)
        self.output = Linear(channels, channels, bias=False)

    def __call__(self, morph: Array, live: Array) -> Array:
        maps = (
            self.query(self.live_norm(live)),
            *jnp.split(self.key_value(self.morph_norm(morph)), 2, -1),
        )
        q, k, v = (x.reshape(len(x), -1, x.shape[-1]).mT for x in maps)
        attention = jax.nn.softmax(unit_length(q) @ unit_length(k).mT * self.temperature[...])
        return self.output((attention.astype(v.dtype) @ v).mT).reshape(morph.shape)


class GatedFeedForward(nnx.Module):
    def __init__(self, channels: int, hidden: int) -> None:
        self.norm = LayerNorm(channels)
        self.branches = projection(channels, 2 * hidden)
        self.output = Linear(hidden, channels, bias=False)

    def __call__(self, x: Array) -> Array:
        gate, value = jnp.split(self.branches(self.norm(x)), 2, -1)
        return self.output(jax.nn.gelu(gate, approximate=False) * value)


class Dmfp(nnx.Module):
    def __init__(self, sizes: DmfpSizes) -> None:
        self.sizes = sizes
        self.attention = ChannelCrossAttention(sizes.channels)
        self.feed_forward = GatedFeedForward(sizes.channels, sizes.hidden) if sizes.hidden else None
        self.classifier = Linear(sizes.channels, len(FACTORS))

    def __call__(self, morph: Array, live: Array) -> Array:
        """The logits of `FACTORS`, from the encoder's deepest features of both photos (Eq. 3 to 5)."""
        x = morph + self.attention(morph, live)
        if self.feed_forward is not None:
            x = x + self.feed_forward(x)
        return self.classifier(x.astype(jnp.float32).mean((1, 2)))
