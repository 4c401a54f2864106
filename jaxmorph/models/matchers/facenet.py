"""FaceNet, as facenet-pytorch has it: Inception-ResNet-v1 (Szegedy et al. 2017, Fig. 10 to 15)."""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
from flax import nnx
from jax import Array

from jaxmorph.models.matchers.base import SCALE_BY_128, Features, FixedSizes, MatcherNetwork
from jaxmorph.nn.convolution import conv2d
from jaxmorph.nn.layers import Affine, Conv, Linear
from jaxmorph.nn.norms import BatchNorm, unit_length
from jaxmorph.nn.pooling import max_pool

EPSILON = 1e-3
EMBEDDING = 512


class Layer(NamedTuple):
    """One box of the paper's figures. Those that it marks "V" are not padded."""

    outputs: int
    rows: int
    columns: int
    stride: int = 1
    padded: bool = True


def halving(outputs: int) -> Layer:
    return Layer(outputs, 3, 3, stride=2, padded=False)


Branches = Sequence[Sequence[Layer]]

# The stem, before and after its max pool.
EARLY = [halving(32), Layer(32, 3, 3, padded=False), Layer(64, 3, 3)]
LATE = [Layer(80, 1, 1), Layer(192, 3, 3, padded=False), halving(256)]

BLOCK_A = [
    [Layer(32, 1, 1)],
    [Layer(32, 1, 1), Layer(32, 3, 3)],
    [Layer(32, 1, 1), Layer(32, 3, 3), Layer(32, 3, 3)],
]
REDUCTION_A = [
    [halving(384)],
    [Layer(192, 1, 1), Layer(192, 3, 3), halving(256)],
]
BLOCK_B = [
    [Layer(128, 1, 1)],
    [Layer(128, 1, 1), Layer(128, 1, 7), Layer(128, 7, 1)],
]
REDUCTION_B = [
    [Layer(256, 1, 1), halving(384)],
    [Layer(256, 1, 1), halving(256)],
    [Layer(256, 1, 1), Layer(256, 3, 3), halving(256)],
]
BLOCK_C = [
    [Layer(192, 1, 1)],
    [Layer(192, 1, 1), Layer(192, 1, 3), Layer(192, 3, 1)],
]

# The channels that each kind of block works on.
WIDTH_A = 256
WIDTH_B = 896
WIDTH_C = 1792


class Unit(nnx.Module):
    """A convolution, whose window need not be square, then batch norm and a ReLU."""

    def __init__(self, inputs: int, layer: Layer) -> None:
        self.conv = Affine((layer.rows, layer.columns, inputs, layer.outputs), bias=False, gain=1.0)
        self.norm = BatchNorm(layer.outputs, EPSILON)
        self.stride = layer.stride
        self.margins = (layer.rows // 2, layer.columns // 2) if layer.padded else (0, 0)

    def __call__(self, x: Array) -> Array:
        """`[B, H, W, inputs]` to `[B, H', W', outputs]`. A padded unit keeps the size."""
        rows, columns = self.margins
        x = jnp.pad(x, [(0, 0), (rows, rows), (columns, columns), (0, 0)])
        return jax.nn.relu(self.norm(conv2d(x, self.conv.kernel[...], self.stride)))


def chain(inputs: int, layers: Sequence[Layer]) -> nnx.Sequential:
    units = []
    for layer in layers:
        units.append(Unit(inputs, layer))
        inputs = layer.outputs
    return nnx.Sequential(*units)


class Inception(nnx.Module):
    """An Inception-ResNet block."""

    def __init__(self, width: int, branches: Branches, scale: float, relu: bool = True) -> None:
        self.branches = nnx.List([chain(width, layers) for layers in branches])
        joined_width = sum(layers[-1].outputs for layers in branches)
        self.mix = Conv(joined_width, width, 1, bias=True)
        self.scale = scale
        self.relu = relu

    def __call__(self, x: Array) -> Array:
        """`[B, H, W, width]` to the same shape: relu(x + scale * mix(the branches' outputs))."""
        joined = jnp.concatenate([branch(x) for branch in self.branches], axis=-1)
        x = x + self.scale * self.mix(joined)
        return jax.nn.relu(x) if self.relu else x


class Reduction(nnx.Module):
    def __init__(self, inputs: int, branches: Branches) -> None:
        self.branches = nnx.List([chain(inputs, layers) for layers in branches])

    def __call__(self, x: Array) -> Array:
        """`[B, H, W, C]` to a side of (H - 1) // 2: the branches' outputs, and `x` max-pooled."""
        outputs = [branch(x) for branch in self.branches]
        outputs.append(max_pool(x, 3, stride=2))
        return jnp.concatenate(outputs, axis=-1)


def repeated(count: int, width: int, branches: Branches, scale: float) -> nnx.Sequential:
    blocks = [Inception(width, branches, scale) for _ in range(count)]
    return nnx.Sequential(*blocks)


class FaceNet(MatcherNetwork):
    crop_size = 160
    face_box = (0.225, 0.19, 0.775, 0.92)

    def __init__(self, sizes: FixedSizes) -> None:
        self.sizes = sizes
        self.early = chain(3, EARLY)
        self.late = chain(EARLY[-1].outputs, LATE)
        self.blocks_a = repeated(5, WIDTH_A, BLOCK_A, scale=0.17)
        self.reduction_a = Reduction(WIDTH_A, REDUCTION_A)
        self.blocks_b = repeated(10, WIDTH_B, BLOCK_B, scale=0.1)
        self.reduction_b = Reduction(WIDTH_B, REDUCTION_B)
        self.blocks_c = repeated(5, WIDTH_C, BLOCK_C, scale=0.2)
        self.last_block = Inception(WIDTH_C, BLOCK_C, scale=1.0, relu=False)
        self.linear = Linear(WIDTH_C, EMBEDDING, bias=False)
        self.embedding_norm = BatchNorm(EMBEDDING, EPSILON)

    def features(self, crops: Array) -> Features:
        """`[B, 160, 160, 3]` to the maps of the stem and of A, B and C, and unit `[B, 512]`."""
        x = self.early(crops * SCALE_BY_128)
        stem = self.late(max_pool(x, 3, stride=2))
        a = self.blocks_a(stem)
        b = self.blocks_b(self.reduction_a(a))
        c = self.last_block(self.blocks_c(self.reduction_b(b)))
        return Features([stem, a, b, c], unit_length(self.head(c)))

    def head(self, x: Array) -> Array:
        """`[B, 3, 3, 1792]` to `[B, 512]`, not yet of unit length."""
        pooled = x.astype(jnp.float32).mean((1, 2))
        return self.embedding_norm(self.linear(pooled))
