"""MobileFaceNet (Chen et al. 2018, Table 1), with InsightFace_Pytorch's 512 outputs."""

import jax.numpy as jnp
from flax import nnx
from jax import Array

from jaxmorph.models.matchers.base import FixedSizes, MatcherNetwork
from jaxmorph.nn.layers import Conv, DepthwiseConv, Linear, PReLUUnit
from jaxmorph.nn.norms import BatchNorm, unit_length
from jaxmorph.nn.variables import parameter

# Inputs, outputs, the hidden width of the halving block, and the number of residual blocks after it.
STAGES = ((64, 64, 128, 4), (64, 128, 256, 6), (128, 128, 512, 2))


class InvertedBottleneck(nnx.Module):
    def __init__(self, inputs: int, hidden: int, outputs: int, stride: int) -> None:
        self.expand, self.filter = (
            PReLUUnit(Conv(inputs, hidden, 1)),
            PReLUUnit(DepthwiseConv(hidden, stride)),
        )
        self.project, self.norm = Conv(hidden, outputs, 1), BatchNorm(outputs)

    def __call__(self, x: Array) -> Array:
        y = self.norm(self.project(self.filter(self.expand(x))))
        return x + y if x.shape == y.shape else y


class MobileFaceNet(MatcherNetwork):
    def __init__(self, sizes: FixedSizes) -> None:
        self.sizes = sizes
        self.stem = nnx.Sequential(
            PReLUUnit(Conv(3, 64, 3, stride=2)), PReLUUnit(DepthwiseConv(64, 1))
        )
        self.stages = nnx.List[nnx.Sequential]()
        for inputs, width, hidden, depth in STAGES:
            residuals = (InvertedBottleneck(width, 2 * width, width, 1) for _ in range(depth))
            self.stages.append(
                nnx.Sequential(InvertedBottleneck(inputs, hidden, width, 2), *residuals)
            )
        self.widen = PReLUUnit(Conv(128, 512, 1))
        self.pooling_kernel, self.pooling_norm = parameter(7, 7, 512, mean=1 / 49), BatchNorm(512)
        self.linear, self.embedding_norm = Linear(512, 512, bias=False), BatchNorm(512)

    def head(self, x: Array) -> Array:
        pooled = (self.widen(x).astype(jnp.float32) * self.pooling_kernel[...]).sum((1, 2))
        return self.embedding_norm(self.linear(self.pooling_norm(pooled)))

    def features(self, crops: Array) -> tuple[list[Array], Array]:
        maps = [x := self.stem(crops), *(x := stage(x) for stage in self.stages)]
        return maps, unit_length(self.head(x))
