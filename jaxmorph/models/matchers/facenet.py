"""FaceNet on Inception-ResNet-v1 (Szegedy et al. 2017, Fig. 10 to 15), as facenet-pytorch has it."""

import itertools

import jax
import jax.numpy as jnp
from flax import nnx
from jax import Array

from jaxmorph.models.matchers.base import FixedSizes, MatcherNetwork
from jaxmorph.nn.convolution import conv2d
from jaxmorph.nn.layers import Affine, Conv, Linear
from jaxmorph.nn.norms import BatchNorm, unit_length
from jaxmorph.nn.pooling import max_pool

EPSILON = 1e-3
Layer = tuple[int, int, int]  # outputs, rows, columns


class Unit(nnx.Module):
    def __init__(self, inputs: int, layer: Layer, stride: int = 1, padded: bool = True) -> None:
        outputs, *window = layer
        self.conv, self.norm = (
            Affine((*window, inputs, outputs), bias=False, gain=1.0),
            BatchNorm(outputs, EPSILON),
        )
        self.stride, self.margins = stride, tuple((side // 2 * padded,) * 2 for side in window)

    def __call__(self, x: Array) -> Array:
        x = jnp.pad(x, ((0, 0), *self.margins, (0, 0)))
        return jax.nn.relu(self.norm(conv2d(x, self.conv.kernel[...], self.stride)))


def branch(inputs: int, layers: list[Layer], reduces: bool = False) -> nnx.Sequential:
    *early, last = zip((inputs, *(layer[0] for layer in layers)), layers, strict=False)
    return nnx.Sequential(
        *itertools.starmap(Unit, early), Unit(*last, stride=1 + reduces, padded=not reduces)
    )


class Inception(nnx.Module):
    def __init__(
        self, width: int, branches: list[list[Layer]], scale: float, relu: bool = True
    ) -> None:
        self.branches = nnx.List([branch(width, layers) for layers in branches])
        self.mix = Conv(sum(layers[-1][0] for layers in branches), width, 1, bias=True)
        self.scale, self.relu = scale, relu

    def __call__(self, x: Array) -> Array:
        x = x + self.scale * self.mix(jnp.concatenate([each(x) for each in self.branches], -1))
        return jax.nn.relu(x) if self.relu else x


class Reduction(nnx.Module):
    def __init__(self, inputs: int, branches: list[list[Layer]]) -> None:
        self.branches = nnx.List([branch(inputs, layers, reduces=True) for layers in branches])

    def __call__(self, x: Array) -> Array:
        return jnp.concatenate([*(each(x) for each in self.branches), max_pool(x, 3, 2)], -1)


BLOCK_A = [[(32, 1, 1)], [(32, 1, 1), (32, 3, 3)], [(32, 1, 1), (32, 3, 3), (32, 3, 3)]]
BLOCK_B = [[(128, 1, 1)], [(128, 1, 1), (128, 1, 7), (128, 7, 1)]]
BLOCK_C = [[(192, 1, 1)], [(192, 1, 1), (192, 1, 3), (192, 3, 1)]]
REDUCTION_A = [[(384, 3, 3)], [(192, 1, 1), (192, 3, 3), (256, 3, 3)]]
REDUCTION_B = [
    [(256, 1, 1), (384, 3, 3)],
    [(256, 1, 1), (256, 3, 3)],
    [(256, 1, 1), (256, 3, 3), (256, 3, 3)],
]


class FaceNet(MatcherNetwork):
    crop_size = 160
    face_box = (0.225, 0.19, 0.775, 0.92)

    def __init__(self, sizes: FixedSizes) -> None:
        self.sizes = sizes
        self.early = nnx.Sequential(
            Unit(3, (32, 3, 3), 2, False), Unit(32, (32, 3, 3), 1, False), Unit(32, (64, 3, 3))
        )
        self.late = nnx.Sequential(
            Unit(64, (80, 1, 1)), Unit(80, (192, 3, 3), 1, False), Unit(192, (256, 3, 3), 2, False)
        )
        self.blocks_a = nnx.Sequential(*(Inception(256, BLOCK_A, 0.17) for _ in range(5)))
        self.blocks_b = nnx.Sequential(*(Inception(896, BLOCK_B, 0.1) for _ in range(10)))
        self.blocks_c = nnx.Sequential(*(Inception(1792, BLOCK_C, 0.2) for _ in range(5)))
        self.reduction_a, self.reduction_b = (
            Reduction(256, REDUCTION_A),
            Reduction(896, REDUCTION_B),
        )
        self.last_block = Inception(1792, BLOCK_C, 1.0, relu=False)
        self.linear, self.embedding_norm = Linear(1792, 512, bias=False), BatchNorm(512, EPSILON)

    def head(self, x: Array) -> Array:
        return self.embedding_norm(self.linear(x.astype(jnp.float32).mean((1, 2))))

    def features(self, crops: Array) -> tuple[list[Array], Array]:
        stem = self.late(max_pool(self.early(crops * (127.5 / 128)), 3, 2))
        a = self.blocks_a(stem)
        b = self.blocks_b(self.reduction_a(a))
        c = self.last_block(self.blocks_c(self.reduction_b(b)))
        return [stem, a, b, c], unit_length(self.head(c))
