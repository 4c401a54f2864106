"""The BiSeNet face parser (Yu et al. 2018, Fig. 2), as face-parsing.PyTorch has it.

There, the ResNet-18's features at an eighth of the side stand in for the paper's spatial path.
"""

import jax
import jax.numpy as jnp
from flax import nnx
from jax import Array

from jaxmorph.imaging.resize import resize_corners_aligned
from jaxmorph.models.matchers.base import FixedSizes
from jaxmorph.nn.layers import Conv, ConvNorm
from jaxmorph.nn.norms import imagenet_normalised
from jaxmorph.nn.pixels import double
from jaxmorph.nn.pooling import global_mean, max_pool

CLASSES = 19
BACKGROUND = 0
SKIN = 1
RESOLUTION = 512  # that it was trained at

STAGE_WIDTHS = (64, 128, 256, 512)
CONTEXT_WIDTH = 128


class BasicBlock(nnx.Module):
    """ResNet-18's block. One that widens the features also halves their side."""

    def __init__(self, inputs: int, outputs: int) -> None:
        widens = inputs != outputs
        stride = 2 if widens else 1
        self.first = ConvNorm(inputs, outputs, 3, stride)
        self.second = ConvNorm(outputs, outputs, 3, relu=False)
        self.projection = ConvNorm(inputs, outputs, 1, stride, relu=False) if widens else None

    def __call__(self, x: Array) -> Array:
        """`[B, H, W, inputs]` to `[B, H / stride, W / stride, outputs]`."""
        y = self.second(self.first(x))
        shortcut = x if self.projection is None else self.projection(x)
        return jax.nn.relu(y + shortcut)


class AttentionRefinement(nnx.Module):
    """Fig. 2b: each channel is weighted by a gate that sees the whole image."""

    def __init__(self, inputs: int) -> None:
        self.features = ConvNorm(inputs, CONTEXT_WIDTH, 3)
        self.attention = ConvNorm(CONTEXT_WIDTH, CONTEXT_WIDTH, 1, relu=False)

    def __call__(self, x: Array) -> Array:
        """`[B, H, W, inputs]` to `[B, H, W, 128]`."""
        x = self.features(x)
        return x * jax.nn.sigmoid(self.attention(global_mean(x)))


class FeatureFusion(nnx.Module):
    """Fig. 2c: joins the two paths, and adds a gated copy of the result."""

    def __init__(self) -> None:
        self.features = ConvNorm(256, 256, 1)
        self.squeeze = Conv(256, 64, 1)
        self.excite = Conv(64, 256, 1)

    def __call__(self, spatial: Array, context: Array) -> Array:
        """Two maps `[B, H, W, 128]` to `[B, H, W, 256]`."""
        x = self.features(jnp.concatenate([spatial, context], axis=-1))
        squeezed = jax.nn.relu(self.squeeze(global_mean(x)))
        return x + x * jax.nn.sigmoid(self.excite(squeezed))


class Classifier(nnx.Module):
    def __init__(self, inputs: int, hidden: int) -> None:
        self.features = ConvNorm(inputs, hidden, 3)
        self.logits = Conv(hidden, CLASSES, 1)

    def __call__(self, x: Array, size: tuple[int, ...]) -> Array:
        """`[B, H, W, inputs]` to logits `[B, *size, 19]`."""
        return resize_corners_aligned(self.logits(self.features(x)), size)


class BiSeNet(nnx.Module):
    """Numbers in names are strides: `refine32` works at 1/32 of the image's side."""

    def __init__(self, sizes: FixedSizes) -> None:
        self.sizes = sizes
        inputs = STAGE_WIDTHS[0]
        self.stem = ConvNorm(3, inputs, 7, stride=2)
        self.stages = nnx.List[nnx.Sequential]()
        for width in STAGE_WIDTHS:
            self.stages.append(nnx.Sequential(BasicBlock(inputs, width), BasicBlock(width, width)))
            inputs = width

        self.context = ConvNorm(512, CONTEXT_WIDTH, 1)
        self.refine32 = AttentionRefinement(512)
        self.smooth32 = ConvNorm(CONTEXT_WIDTH, CONTEXT_WIDTH, 3)
        self.refine16 = AttentionRefinement(256)
        self.smooth16 = ConvNorm(CONTEXT_WIDTH, CONTEXT_WIDTH, 3)
        self.fusion = FeatureFusion()

        # The main classifier, and two that served only its training.
        self.classifiers = nnx.List(
            [Classifier(256, 256), Classifier(CONTEXT_WIDTH, 64), Classifier(CONTEXT_WIDTH, 64)]
        )

    def __call__(self, images: Array) -> Array:
        """`[B, H, W, 3]` in [-1, 1] to the class of each pixel, `[B, H, W]`."""
        resized = jax.image.resize(images, (len(images), RESOLUTION, RESOLUTION, 3), "linear")
        logits = self.outputs(imagenet_normalised(resized), images.shape[1:3])[0]
        return logits.argmax(-1)

    def outputs(self, x: Array, size: tuple[int, ...]) -> list[Array]:
        """Each classifier's `[B, *size, 19]` logits, the main ones first.

        `x` is ImageNet-normalised, and its sides are divisible by 32.
        """
        pairs = zip(self.classifiers, self.feature_maps(x), strict=True)
        return [classifier(features, size) for classifier, features in pairs]

    def feature_maps(self, x: Array) -> tuple[Array, Array, Array]:
        """What the classifiers read: the fused map, and the context path at strides 8 and 16."""
        x = max_pool(self.stem(x), 3, stride=2, before=1, after=1)
        at4 = self.stages[0](x)
        at8 = self.stages[1](at4)
        at16 = self.stages[2](at8)
        at32 = self.stages[3](at16)

        context32 = self.refine32(at32) + self.context(global_mean(at32))
        context16 = self.smooth32(double(context32))
        context8 = self.smooth16(double(self.refine16(at16) + context16))
        return self.fusion(at8, context8), context8, context16
