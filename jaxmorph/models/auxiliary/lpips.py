"""The networks of LPIPS (Zhang et al. 2018): AlexNet or VGG16, and a weight for each channel.

`losses.perceptual` turns their features into the distance.
"""

import dataclasses

import jax.numpy as jnp
from flax import nnx
from jax import Array

from jaxmorph.models.auxiliary.vgg import VGG16_DEPTHS, ReluStage, stage_outputs, vgg_stages
from jaxmorph.nn.layers import Conv
from jaxmorph.nn.variables import parameter

# ImageNet's mean and standard deviation, for colours in [-1, 1].
SHIFT = (-0.030, -0.088, -0.188)
SCALE = (0.458, 0.448, 0.450)


@dataclasses.dataclass(frozen=True)
class LpipsSizes:
    backbone: str = "alex"  # or "vgg"


class WeightedStage(ReluStage):
    """A stage of the backbone, with the learned weight of each of its channels in the distance."""

    def __init__(self, pool: int | None, *convs: Conv) -> None:
        super().__init__(pool, *convs)
        self.channel_weights = parameter(convs[-1].outputs, mean=1.0)


def alexnet() -> list[WeightedStage]:
    return [
        WeightedStage(None, Conv(3, 64, 11, stride=4, padding=2, bias=True)),
        WeightedStage(3, Conv(64, 192, 5, bias=True)),
        WeightedStage(3, Conv(192, 384, 3, bias=True)),
        WeightedStage(None, Conv(384, 256, 3, bias=True)),
        WeightedStage(None, Conv(256, 256, 3, bias=True)),
    ]


def vgg16() -> list[WeightedStage]:
    return vgg_stages(WeightedStage, VGG16_DEPTHS)


BACKBONES = {"alex": alexnet, "vgg": vgg16}


class Lpips(nnx.Module):
    def __init__(self, sizes: LpipsSizes) -> None:
        self.sizes = sizes
        make_stages = BACKBONES[sizes.backbone]
        self.stages = nnx.List(make_stages())

    def __call__(self, images: Array) -> list[Array]:
        """`[B, H, W, 3]` in [-1, 1] to the five stages' feature maps, each `[B, h, w, C]`."""
        standard = (images - jnp.array(SHIFT)) / jnp.array(SCALE)
        return stage_outputs(self.stages, standard.astype(images.dtype))

    def channel_weights(self) -> list[Array]:
        """A `[C]` array for each of those maps."""
        return [stage.channel_weights[...] for stage in self.stages]
