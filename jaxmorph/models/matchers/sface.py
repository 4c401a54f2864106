"""SFace (Zhong et al. 2021) as OpenCV publishes it: a MobileNet with PReLU."""

import functools
import itertools

import jax.numpy as jnp
from flax import nnx
from jax import Array

from jaxmorph.models.matchers.base import FixedSizes, MatcherNetwork
from jaxmorph.nn.layers import Conv, DepthwiseConv, Linear, PReLUUnit
from jaxmorph.nn.norms import BatchNorm
from jaxmorph.nn.pixels import flatten_channels_first

WIDTHS = (32, 64, 128, 128, 256, 256, 512, 512, 512, 512, 512, 512, 1024, 1024)


Unit = functools.partial(PReLUUnit, epsilon=1e-3)


class SFace(MatcherNetwork):
    def __init__(self, sizes: FixedSizes) -> None:
        self.sizes = sizes
        self.stem = Unit(Conv(3, WIDTHS[0], 3))
        pairs = list(itertools.pairwise(WIDTHS))
        self.depthwise = nnx.List(
            [Unit(DepthwiseConv(a, stride=2 if 64 <= a < b else 1)) for a, b in pairs]
        )
        self.pointwise = nnx.List([Unit(Conv(a, b, 1)) for a, b in pairs])
        self.feature_norm = BatchNorm(WIDTHS[-1], epsilon=2e-5)
        self.linear = Linear(7 * 7 * WIDTHS[-1], 128)
        self.embedding_norm = BatchNorm(128, epsilon=2e-5)

    def features(self, crops: Array) -> tuple[list[Array], Array]:
        x = self.stem(crops * (127.5 / 128))
        stages = []
        for depthwise, pointwise in zip(self.depthwise, self.pointwise, strict=True):
            if depthwise.conv.stride == 2:
                stages.append(x)
            x = pointwise(depthwise(x))
        x = self.linear(flatten_channels_first(self.feature_norm(x)))
        return stages, self.embedding_norm(x.astype(jnp.float32))
