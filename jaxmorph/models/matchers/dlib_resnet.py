"""dlib's face recognition ResNet (King 2017). Its embeddings are compared by Euclidean distance."""

import jax
import jax.numpy as jnp
from flax import nnx
from jax import Array

from jaxmorph.imaging.resize import resize_area
from jaxmorph.models.matchers.base import Features, FixedSizes, MatcherNetwork
from jaxmorph.nn.layers import Conv, Linear
from jaxmorph.nn.pooling import max_pool

PIXEL_MEAN = (122.782, 117.001, 104.298)
WIDTHS = (32, 64, 128, 256, 256)
DEPTHS = (3, 4, 3, 3, 1)
EMBEDDING = 128
STRANGER_DISTANCE = 0.845  # the mean on the London set


def add_zero_filled(a: Array, b: Array) -> Array:
    """dlib adds tensors of different shapes by extending each with zeros at the end of its axes."""
    shape = [max(sides) for sides in zip(a.shape, b.shape, strict=True)]

    def extended(x: Array) -> Array:
        return jnp.pad(x, [(0, full - side) for full, side in zip(shape, x.shape, strict=True)])

    return extended(a) + extended(b)


class DlibBlock(nnx.Module):
    """A residual block without norms.

    dlib follows each convolution with a fixed scale and shift, which the converter folds into it.
    """

    def __init__(self, inputs: int, outputs: int, halves: bool) -> None:
        self.halves = halves
        if halves:
            self.conv1 = Conv(inputs, outputs, 3, stride=2, padding=0, bias=True)
        else:
            self.conv1 = Conv(inputs, outputs, 3, bias=True)
        self.conv2 = Conv(outputs, outputs, 3, bias=True)

    def __call__(self, x: Array) -> Array:
        """`[B, H, H, inputs]` to `[B, H, H, outputs]`, or to a side of H // 2 if it halves."""
        y = self.conv2(jax.nn.relu(self.conv1(x)))
        if self.halves:
            half = x.shape[1] // 2
            x = resize_area(x[:, : 2 * half, : 2 * half], half)
        return jax.nn.relu(add_zero_filled(x, y))


class DlibResNet(MatcherNetwork):
    crop_size = 150
    face_box = (0.159, 0.258, 0.845, 0.944)

    def __init__(self, sizes: FixedSizes) -> None:
        self.sizes = sizes
        inputs = WIDTHS[0]
        self.stem = Conv(3, inputs, 7, stride=2, padding=0, bias=True)

        self.blocks = nnx.List[DlibBlock]()
        for stage, (width, depth) in enumerate(zip(WIDTHS, DEPTHS, strict=True)):
            self.blocks.append(DlibBlock(inputs, width, halves=stage > 0))
            for _ in range(depth - 1):
                self.blocks.append(DlibBlock(width, width, halves=False))
            inputs = width
        self.linear = Linear(inputs, EMBEDDING, bias=False)

    def features(self, crops: Array) -> Features:
        """`[B, 150, 150, 3]` to the map before each halving block, and `[B, 128]`."""
        pixels = (crops.astype(jnp.float32) + 1) * 127.5
        x = ((pixels - jnp.array(PIXEL_MEAN)) / 256).astype(crops.dtype)
        x = max_pool(jax.nn.relu(self.stem(x)), 3, stride=2)

        maps = []
        for block in self.blocks:
            if block.halves:
                maps.append(x)
            x = block(x)
        return Features(maps, self.linear(x.astype(jnp.float32).mean((1, 2))))

    def dissimilarity(self, a: Array, b: Array) -> Array:
        """The `[B]` squared distances, as shares of that between strangers.

        A cosine would not do: the embeddings are not centred, so even strangers have a high one.
        """
        return jnp.square(a - b).sum(-1) / STRANGER_DISTANCE**2
