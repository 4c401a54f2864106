"""SFace (Zhong et al. 2021) as OpenCV publishes it: a MobileNet with PReLU."""

import jax.numpy as jnp
from flax import nnx
from jax import Array

from jaxmorph.models.matchers.base import SCALE_BY_128, Features, FixedSizes, MatcherNetwork
from jaxmorph.nn.layers import Conv, DepthwiseConv, Linear, PReLUUnit
from jaxmorph.nn.norms import BatchNorm
from jaxmorph.nn.pixels import flatten_channels_first

STEM_WIDTH = 32
# Each block is a depthwise convolution of this stride, then a 1x1 one to this width.
STRIDES = (1, 2, 1, 2, 1, 2, 1, 1, 1, 1, 1, 2, 1)
WIDTHS = (64, 128, 128, 256, 256, 512, 512, 512, 512, 512, 512, 1024, 1024)
LAST_SIDE = 7
EMBEDDING = 128

TRUNK_EPSILON = 1e-3
HEAD_EPSILON = 2e-5


class SFace(MatcherNetwork):
    def __init__(self, sizes: FixedSizes) -> None:
        self.sizes = sizes
        self.stem = PReLUUnit(Conv(3, STEM_WIDTH, 3), TRUNK_EPSILON)

        inputs = STEM_WIDTH
        self.depthwise = nnx.List[PReLUUnit]()
        self.pointwise = nnx.List[PReLUUnit]()
        for stride, width in zip(STRIDES, WIDTHS, strict=True):
            self.depthwise.append(PReLUUnit(DepthwiseConv(inputs, stride), TRUNK_EPSILON))
            self.pointwise.append(PReLUUnit(Conv(inputs, width, 1), TRUNK_EPSILON))
            inputs = width

        self.feature_norm = BatchNorm(inputs, HEAD_EPSILON)
        self.linear = Linear(LAST_SIDE**2 * inputs, EMBEDDING)
        self.embedding_norm = BatchNorm(EMBEDDING, HEAD_EPSILON)

    def features(self, crops: Array) -> Features:
        """`[B, 112, 112, 3]` to the map before each halving, and `[B, 128]`, of any length."""
        x = self.stem(crops * SCALE_BY_128)

        maps = []
        for depthwise, pointwise in zip(self.depthwise, self.pointwise, strict=True):
            if depthwise.conv.stride == 2:
                maps.append(x)
            x = pointwise(depthwise(x))

        x = self.linear(flatten_channels_first(self.feature_norm(x)))
        return Features(maps, self.embedding_norm(x.astype(jnp.float32)))
