"""ResNet with bottleneck blocks (He et al. 2016), as in torchvision: DOOMGAN's ocular matcher, OVS-I."""

import dataclasses

import jax.numpy as jnp
from flax import nnx
from jax import Array

from jaxmorph.models.matchers.base import MatcherNetwork
from jaxmorph.nn.activations import relu
from jaxmorph.nn.layers import ConvNorm, Linear
from jaxmorph.nn.norms import imagenet_normalised, unit_length
from jaxmorph.nn.pooling import max_pool

EXPANSION = 4


@dataclasses.dataclass(frozen=True)
class ResNetSizes:
    resolution: int = 256
    widths: tuple[int, ...] = (64, 128, 256, 512)
    depths: tuple[int, ...] = (3, 4, 6, 3)
    embedding: int = 512  # 0: the pooled features themselves
    imagenet_input: bool = False


class Bottleneck(nnx.Module):
    def __init__(self, inputs: int, width: int, stride: int) -> None:
        outputs = EXPANSION * width
        self.units = nnx.Sequential(
            ConvNorm(inputs, width, 1),
            ConvNorm(width, width, 3, stride),
            ConvNorm(width, outputs, 1, relu=False),
        )
        changes = stride > 1 or inputs != outputs
        self.projection = ConvNorm(inputs, outputs, 1, stride, relu=False) if changes else None

    def __call__(self, x: Array) -> Array:
        return relu(self.units(x) + (x if self.projection is None else self.projection(x)))


class ResNet(MatcherNetwork):
    def __init__(self, sizes: ResNetSizes) -> None:
        self.sizes, self.crop_size = sizes, sizes.resolution
        self.stem = ConvNorm(3, inputs := sizes.widths[0], 7, stride=2)
        self.stages = nnx.List[nnx.Sequential]()
        for level, (width, depth) in enumerate(zip(sizes.widths, sizes.depths, strict=True)):
            first, inputs = Bottleneck(inputs, width, 2 if level else 1), EXPANSION * width
            self.stages.append(
                nnx.Sequential(first, *(Bottleneck(inputs, width, 1) for _ in range(depth - 1)))
            )
        self.output = Linear(inputs, sizes.embedding) if sizes.embedding else None

    def head(self, x: Array) -> Array:
        pooled = x.astype(jnp.float32).mean((1, 2))
        return pooled if self.output is None else self.output(pooled)

    def features(self, crops: Array) -> tuple[list[Array], Array]:
        x = max_pool(
            self.stem(imagenet_normalised(crops) if self.sizes.imagenet_input else crops),
            3,
            2,
            1,
            1,
        )
        maps = [x, *(x := stage(x) for stage in self.stages)]
        return maps, unit_length(self.head(x))
