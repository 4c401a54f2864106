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

BOTTLENECK = 4  # a layer's inner width, in multiples of the growth rate


@dataclasses.dataclass(frozen=True)
class DenseNetSizes:
    resolution: int = 224
    growth: int = 32  # the channels that each layer adds
    depths: tuple[int, ...] = (6, 12, 24, 16)  # the layers of each dense block


class NormConv(nnx.Module):
    def __init__(self, inputs: int, outputs: int, size: int) -> None:
        self.norm = BatchNorm(inputs)
        self.conv = Conv(inputs, outputs, size)

    def __call__(self, x: Array) -> Array:
        """`[B, H, W, inputs]` to `[B, H, W, outputs]`: conv(relu(norm(x)))."""
        return self.conv(jax.nn.relu(self.norm(x)))


class DenseLayer(nnx.Module):
    def __init__(self, inputs: int, growth: int) -> None:
        self.narrow = NormConv(inputs, BOTTLENECK * growth, 1)
        self.grow = NormConv(BOTTLENECK * growth, growth, 3)

    def __call__(self, x: Array) -> Array:
        """`[B, H, W, C]` to `[B, H, W, C + growth]`: all earlier features, and H(those)."""
        return jnp.concatenate([x, self.grow(self.narrow(x))], axis=-1)


class DenseNet(nnx.Module):
    """Dense blocks. A transition between two of them halves the channels and the side."""

    def __init__(self, sizes: DenseNetSizes) -> None:
        self.sizes = sizes
        width = 2 * sizes.growth
        self.stem = ConvNorm(3, width, 7, stride=2)

        self.blocks = nnx.List[nnx.Sequential]()
        self.transitions = nnx.List[NormConv]()
        for level, depth in enumerate(sizes.depths):
            if level > 0:
                self.transitions.append(NormConv(width, width // 2, 1))
                width //= 2

            layers = []
            for _ in range(depth):
                layers.append(DenseLayer(width, sizes.growth))
                width += sizes.growth
            self.blocks.append(nnx.Sequential(*layers))

        self.norm = BatchNorm(width)
        self.output = Linear(width, 1)

    def __call__(self, images: Array) -> Array:
        """`[B, resolution, resolution, 3]` in [-1, 1] to logits `[B]`. Positive means morph."""
        return self.output(self.features(images))[:, 0]

    def features(self, images: Array) -> Array:
        """The float32 `[B, C]` means of the last block's features."""
        x = self.stem(imagenet_normalised(images))
        x = max_pool(x, 3, stride=2, before=1, after=1)

        for level, block in enumerate(self.blocks):
            if level > 0:
                x = resize_area(self.transitions[level - 1](x), x.shape[1] // 2)
            x = block(x)
        return jax.nn.relu(self.norm(x)).astype(jnp.float32).mean((1, 2))
