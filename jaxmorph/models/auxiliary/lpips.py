"""The networks of LPIPS (Zhang et al. 2018): AlexNet or VGG16 features, and a learned weight for each channel."""

import dataclasses

import jax.numpy as jnp
from flax import nnx
from jax import Array

from jaxmorph.models.auxiliary.vgg import ReluStage, vgg_stages
from jaxmorph.nn.layers import Conv
from jaxmorph.nn.variables import parameter

SHIFT, SCALE = (-0.030, -0.088, -0.188), (0.458, 0.448, 0.450)


@dataclasses.dataclass(frozen=True)
class LpipsSizes:
    backbone: str = "alex"


class Stage(ReluStage):
    def __init__(self, pool: int | None, *convs: Conv) -> None:
        super().__init__(pool, *convs)
        self.channel_weights = parameter(convs[-1].kernel.shape[-1], mean=1.0)


def alexnet() -> list[Stage]:
    return [
        Stage(None, Conv(3, 64, 11, stride=4, padding=2, bias=True)),
        Stage(3, Conv(64, 192, 5, bias=True)),
        Stage(3, Conv(192, 384, 3, bias=True)),
        Stage(None, Conv(384, 256, 3, bias=True)),
        Stage(None, Conv(256, 256, 3, bias=True)),
    ]


class Lpips(nnx.Module):
    def __init__(self, sizes: LpipsSizes) -> None:
        self.sizes = sizes
        self.stages = nnx.List(
            {"alex": alexnet, "vgg": lambda: vgg_stages(Stage, deepest=3)}[sizes.backbone]()
        )

    def channel_weights(self) -> list[Array]:
        return [stage.channel_weights[...] for stage in self.stages]

    def __call__(self, images: Array) -> list[Array]:
        x = ((images - jnp.array(SHIFT)) / jnp.array(SCALE)).astype(images.dtype)
        return [x := stage(x) for stage in self.stages]
