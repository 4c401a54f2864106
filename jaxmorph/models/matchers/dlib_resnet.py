"""dlib's face recognition ResNet (King 2017). Its embeddings are compared by Euclidean distance."""

import jax
import jax.numpy as jnp
from flax import nnx
from jax import Array

from jaxmorph.imaging.resize import resize_area
from jaxmorph.models.matchers.base import FixedSizes, MatcherNetwork
from jaxmorph.nn.layers import Conv, Linear
from jaxmorph.nn.pooling import max_pool

PIXEL_MEAN = (122.782, 117.001, 104.298)
STAGES = ((32, 3), (64, 4), (128, 3), (256, 3), (256, 1))  # width, blocks
STRANGER_DISTANCE = 0.845  # the mean on the London set


def add_zero_filled(a: Array, b: Array) -> Array:
    """dlib adds tensors of different sizes by extending each with zeros at its ends."""
    shape = list(map(max, a.shape, b.shape))
    a, b = (
        jnp.pad(x, [(0, full - side) for full, side in zip(shape, x.shape, strict=True)])
        for x in (a, b)
    )
    return a + b


class Block(nnx.Module):
    """dlib follows each convolution with a fixed scale and shift, which the converter folds into it."""

    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        self.conv1 = Conv(inputs, outputs, 3, stride, padding=int(stride == 1), bias=True)
        self.conv2 = Conv(outputs, outputs, 3, bias=True)

    def __call__(self, x: Array) -> Array:
        y = self.conv2(jax.nn.relu(self.conv1(x)))
        if self.conv1.stride == 2:
            half = x.shape[1] // 2
            x = resize_area(x[:, : 2 * half, : 2 * half], half)
        return jax.nn.relu(add_zero_filled(x, y))


class DlibResNet(MatcherNetwork):
    crop_size = 150
    face_box = (0.159, 0.258, 0.845, 0.944)

    def __init__(self, sizes: FixedSizes) -> None:
        self.sizes = sizes
        self.stem = Conv(3, 32, 7, stride=2, padding=0, bias=True)
        self.blocks = nnx.List[Block]()
        inputs = 32
        for stage, (width, depth) in enumerate(STAGES):
            self.blocks.extend(
                [
                    Block(inputs, width, 2 if stage else 1),
                    *(Block(width, width, 1) for _ in range(depth - 1)),
                ]
            )
            inputs = width
        self.linear = Linear(256, 128, bias=False)

    def features(self, crops: Array) -> tuple[list[Array], Array]:
        x = ((crops.astype(jnp.float32) + 1) * 127.5 - jnp.array(PIXEL_MEAN)) / 256
        x = max_pool(jax.nn.relu(self.stem(x.astype(crops.dtype))), 3, 2)
        stages = []
        for block in self.blocks:
            if block.conv1.stride == 2:
                stages.append(x)
            x = block(x)
        return stages, self.linear(x.astype(jnp.float32).mean((1, 2)))

    def dissimilarity(self, a: Array, b: Array) -> Array:
        # The embeddings are not centred, so even strangers have a high cosine.
        return jnp.square(a - b).sum(-1) / STRANGER_DISTANCE**2
