"""VGG19's convolutions (Simonyan and Zisserman 2015), for DOOMGAN's perceptual loss."""

from flax import nnx
from jax import Array

from jaxmorph.models.matchers.base import FixedSizes
from jaxmorph.nn.layers import Conv, imagenet_normalised, max_pool, relu

STAGES = (
    (3, 64, 2),
    (64, 128, 2),
    (128, 256, 4),
    (256, 512, 4),
    (512, 512, 4),
)  # inputs, width, depth


class ReluStage(nnx.Module):
    """A max pool of side `pool`, if any, then convolutions that each end in ReLU."""

    def __init__(self, pool: int | None, *convs: Conv) -> None:
        self.pool = pool
        self.convs = nnx.List(convs)

    def __call__(self, x: Array) -> Array:
        x = x if self.pool is None else max_pool(x, self.pool, 2)
        for conv in self.convs:
            x = relu(conv(x))
        return x


def vgg_stages(stage: type[ReluStage], deepest: int) -> list:
    """VGG16 has at most three convolutions in a stage, and VGG19 four."""
    return [
        stage(
            2 if level else None,
            *(
                Conv(width if i else inputs, width, 3, bias=True)
                for i in range(min(depth, deepest))
            ),
        )
        for level, (inputs, width, depth) in enumerate(STAGES)
    ]


class Vgg19(nnx.Module):
    def __init__(self, sizes: FixedSizes) -> None:
        self.sizes = sizes
        self.stages = nnx.List(vgg_stages(ReluStage, deepest=4))

    def __call__(self, images: Array) -> list[Array]:
        x = imagenet_normalised(images)
        return [x := stage(x) for stage in self.stages]
