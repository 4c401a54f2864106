"""DenseNet-BC (Huang et al. 2017) with one output: the learned single-image morph detector."""

import dataclasses

import jax
import jax.numpy as jnp
from flax import nnx
from jax import Array

from jaxmorph.imaging.resize import resize_area
from jaxmorph.nn.layers import Conv, ConvNorm, Linear
from jaxmorph.nn.norms import BatchNorm, imagenet_normalised
from jaxmorph.nn.pooling import max_pool


@dataclasses.dataclass(frozen=True)
class DenseNetSizes:
    resolution: int = 224
    growth: int = 32
    depths: tuple[int, ...] = (6, 12, 24, 16)


class NormConv(nnx.Module):
    def __init__(self, inputs: int, outputs: int, size: int) -> None:
        self.norm, self.conv = BatchNorm(inputs), Conv(inputs, outputs, size)

    def __call__(self, x: Array) -> Array:
        return self.conv(jax.nn.relu(self.norm(x)))


class DenseLayer(nnx.Module):
    def __init__(self, inputs: int, growth: int) -> None:
        self.narrow, self.grow = NormConv(inputs, 4 * growth, 1), NormConv(4 * growth, growth, 3)

    def __call__(self, x: Array) -> Array:
        return jnp.concatenate([x, self.grow(self.narrow(x))], -1)


class DenseNet(nnx.Module):
    def __init__(self, sizes: DenseNetSizes) -> None:
        self.sizes = sizes
        self.stem = ConvNorm(3, width := 2 * sizes.growth, 7, stride=2)
        self.blocks, self.transitions = nnx.List[nnx.Sequential](), nnx.List[NormConv]()
        for level, depth in enumerate(sizes.depths):
            if level:
                self.transitions.append(NormConv(width, width := width // 2, 1))
            self.blocks.append(
                nnx.Sequential(
                    *(DenseLayer(width + i * sizes.growth, sizes.growth) for i in range(depth))
                )
            )
            width += depth * sizes.growth
        self.norm = BatchNorm(width)
        self.output = Linear(width, 1)

    def features(self, images: Array) -> Array:
        x = self.blocks[0](max_pool(self.stem(imagenet_normalised(images)), 3, 2, 1, 1))
        for level, transition in enumerate(self.transitions, 1):
            x = self.blocks[level](resize_area(transition(x), x.shape[1] // 2))
        return jax.nn.relu(self.norm(x)).astype(jnp.float32).mean((1, 2))

    def __call__(self, images: Array) -> Array:
        """One logit per image; positive means morph."""
        return self.output(self.features(images))[:, 0]
