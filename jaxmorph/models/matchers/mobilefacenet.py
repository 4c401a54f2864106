"""MobileFaceNet (Chen et al. 2018, Table 1), with InsightFace_Pytorch's 512 outputs."""

from typing import NamedTuple

import jax.numpy as jnp
from flax import nnx
from jax import Array

from jaxmorph.models.matchers.base import Features, FixedSizes, MatcherNetwork
from jaxmorph.nn.layers import Conv, DepthwiseConv, Linear, PReLUUnit
from jaxmorph.nn.norms import BatchNorm, unit_length
from jaxmorph.nn.variables import parameter


class StageSizes(NamedTuple):
    """A block that halves the side, and residual blocks after it."""

    width: int
    halving_hidden: int  # the inner width of the first block
    residual_blocks: int


STEM_WIDTH = 64
STAGES = (StageSizes(64, 128, 4), StageSizes(128, 256, 6), StageSizes(128, 512, 2))
LAST_SIDE = 7
EMBEDDING = 512


class InvertedBottleneck(nnx.Module):
    def __init__(self, inputs: int, hidden: int, outputs: int, stride: int) -> None:
        self.expand = PReLUUnit(Conv(inputs, hidden, 1))
        self.filter = PReLUUnit(DepthwiseConv(hidden, stride))
        self.project = Conv(hidden, outputs, 1)
        self.norm = BatchNorm(outputs)

    def __call__(self, x: Array) -> Array:
        """`[B, H, W, inputs]` to `[B, H / stride, W / stride, outputs]`, plus `x` if that fits."""
        hidden = self.filter(self.expand(x))
        y = self.norm(self.project(hidden))
        return x + y if x.shape == y.shape else y


class MobileFaceNet(MatcherNetwork):
    def __init__(self, sizes: FixedSizes) -> None:
        self.sizes = sizes
        self.stem = nnx.Sequential(
            PReLUUnit(Conv(3, STEM_WIDTH, 3, stride=2)),
            PReLUUnit(DepthwiseConv(STEM_WIDTH, stride=1)),
        )

        inputs = STEM_WIDTH
        self.stages = nnx.List[nnx.Sequential]()
        for width, halving_hidden, residual_blocks in STAGES:
            blocks = [InvertedBottleneck(inputs, halving_hidden, width, stride=2)]
            for _ in range(residual_blocks):
                blocks.append(InvertedBottleneck(width, 2 * width, width, stride=1))
            self.stages.append(nnx.Sequential(*blocks))
            inputs = width

        self.widen = PReLUUnit(Conv(inputs, EMBEDDING, 1))
        self.pooling_kernel = parameter(LAST_SIDE, LAST_SIDE, EMBEDDING, mean=1 / LAST_SIDE**2)
        self.pooling_norm = BatchNorm(EMBEDDING)
        self.linear = Linear(EMBEDDING, EMBEDDING, bias=False)
        self.embedding_norm = BatchNorm(EMBEDDING)

    def features(self, crops: Array) -> Features:
        """`[B, 112, 112, 3]` to the maps of the stem and each stage, and unit `[B, 512]`."""
        maps = [self.stem(crops)]
        for stage in self.stages:
            maps.append(stage(maps[-1]))
        return Features(maps, unit_length(self.head(maps[-1])))

    def head(self, x: Array) -> Array:
        """`[B, 7, 7, 128]` to `[B, 512]`, not yet of unit length.

        It pools by the paper's global depthwise convolution, which learns a weight for each pixel.
        """
        pooled = (self.widen(x).astype(jnp.float32) * self.pooling_kernel[...]).sum((1, 2))
        return self.embedding_norm(self.linear(self.pooling_norm(pooled)))
