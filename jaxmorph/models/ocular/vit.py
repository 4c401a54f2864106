"""The vision transformer (Dosovitskiy et al. 2021, Eq. 1 to 4): DOOMGAN's second ocular matcher, OVS-II."""

import dataclasses

import jax
import jax.numpy as jnp
from flax import nnx
from jax import Array

from jaxmorph.models.matchers.base import MatcherNetwork
from jaxmorph.nn.attention import attend
from jaxmorph.nn.layers import Conv, Linear
from jaxmorph.nn.norms import LayerNorm, unit_length
from jaxmorph.nn.variables import parameter

EPSILON = 1e-12


@dataclasses.dataclass(frozen=True)
class VitSizes:
    resolution: int = 224
    patch: int = 16
    width: int = 768
    depth: int = 12
    heads: int = 12
    embedding: int = 512  # 0: the class token itself


class Block(nnx.Module):
    def __init__(self, width: int, heads: int) -> None:
        self.heads = heads
        self.attention_norm, self.mlp_norm = LayerNorm(width, EPSILON), LayerNorm(width, EPSILON)
        self.qkv, self.mix = Linear(width, 3 * width), Linear(width, width)
        self.expand, self.contract = Linear(width, 4 * width), Linear(4 * width, width)

    def __call__(self, x: Array) -> Array:
        q, k, v = (
            self.qkv(self.attention_norm(x))
            .reshape(*x.shape[:2], 3, self.heads, -1)
            .transpose(2, 0, 3, 1, 4)
        )
        x += self.mix(attend(q, k, v, q.shape[-1] ** -0.5).swapaxes(1, 2).reshape(x.shape))
        return x + self.contract(jax.nn.gelu(self.expand(self.mlp_norm(x)), approximate=False))


class Vit(MatcherNetwork):
    def __init__(self, sizes: VitSizes) -> None:
        self.sizes, self.crop_size = sizes, sizes.resolution
        self.patches = Conv(3, sizes.width, sizes.patch, stride=sizes.patch, padding=0, bias=True)
        self.class_token = parameter(sizes.width, std=0.02)
        self.positions = parameter(
            1 + (sizes.resolution // sizes.patch) ** 2, sizes.width, std=0.02
        )
        self.blocks = nnx.List([Block(sizes.width, sizes.heads) for _ in range(sizes.depth)])
        self.norm = LayerNorm(sizes.width, EPSILON)
        self.output = Linear(sizes.width, sizes.embedding) if sizes.embedding else None

    def features(self, crops: Array) -> tuple[list[Array], Array]:
        patches = self.patches(crops).reshape(len(crops), -1, self.sizes.width)
        first = jnp.broadcast_to(self.class_token[...], (len(crops), 1, self.sizes.width))
        x = (jnp.concatenate([first, patches], 1) + self.positions[...]).astype(crops.dtype)
        layers = [x := block(x) for block in self.blocks]
        token = self.norm(x[:, 0].astype(jnp.float32))
        return layers, unit_length(token if self.output is None else self.output(token))
