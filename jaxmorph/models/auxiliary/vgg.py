"""VGG's convolutions (Simonyan and Zisserman 2015), whose features perceptual losses compare."""

from collections.abc import Iterable
from typing import TypeVar

from flax import nnx
from jax import Array

from jaxmorph.models.matchers.base import FixedSizes
from jaxmorph.nn.activations import relu
from jaxmorph.nn.layers import Conv
from jaxmorph.nn.norms import imagenet_normalised
from jaxmorph.nn.pooling import max_pool

WIDTHS = (64, 128, 256, 512, 512)
VGG16_DEPTHS = (2, 2, 3, 3, 3)
VGG19_DEPTHS = (2, 2, 4, 4, 4)


class ReluStage(nnx.Module):
    """A max pool of side `pool` and stride 2, if any, then convolutions that each end in a ReLU."""

    def __init__(self, pool: int | None, *convs: Conv) -> None:
        self.pool = pool
        self.convs = nnx.List(convs)

    def __call__(self, x: Array) -> Array:
        """`[B, H, W, C]` to the last convolution's width, at about half the side if it pools."""
        if self.pool is not None:
            x = max_pool(x, self.pool, stride=2)
        for conv in self.convs:
            x = relu(conv(x))
        return x


AnyStage = TypeVar("AnyStage", bound=ReluStage)


def vgg_stages(stage_type: type[AnyStage], depths: tuple[int, ...]) -> list[AnyStage]:
    """The five stages, of `depths` convolutions each. All but the first open with a 2x2 pool."""
    stages = []
    inputs = 3
    for level, (width, depth) in enumerate(zip(WIDTHS, depths, strict=True)):
        convs = []
        for _ in range(depth):
            convs.append(Conv(inputs, width, 3, bias=True))
            inputs = width
        pool = None if level == 0 else 2
        stages.append(stage_type(pool, *convs))
    return stages


def stage_outputs(stages: Iterable[ReluStage], x: Array) -> list[Array]:
    """Runs the stages in turn, and keeps the `[B, H, W, C]` output of each."""
    outputs = []
    for stage in stages:
        x = stage(x)
        outputs.append(x)
    return outputs


class Vgg19(nnx.Module):
    """The network phi of DOOMGAN's perceptual loss (Eq. 8)."""

    def __init__(self, sizes: FixedSizes) -> None:
        self.sizes = sizes
        self.stages = nnx.List(vgg_stages(ReluStage, VGG19_DEPTHS))

    def __call__(self, images: Array) -> list[Array]:
        """`[B, H, W, 3]` in [-1, 1] to five maps: `[B, H, W, 64]` to `[B, H/16, W/16, 512]`."""
        return stage_outputs(self.stages, imagenet_normalised(images))
