"""The BiSeNet face parser (Yu et al. 2018, Fig. 2), with ResNet-18 features in place of the spatial path."""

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
BACKGROUND, SKIN = 0, 1
RESOLUTION = 512


class BasicBlock(nnx.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        stride = 1 if inputs == outputs else 2
        self.first = ConvNorm(inputs, outputs, 3, stride)
        self.second = ConvNorm(outputs, outputs, 3, relu=False)
        self.projection = ConvNorm(inputs, outputs, 1, stride, relu=False) if stride == 2 else None

    def __call__(self, x: Array) -> Array:
        return jax.nn.relu(
            self.second(self.first(x)) + (x if self.projection is None else self.projection(x))
        )


class AttentionRefinement(nnx.Module):
    def __init__(self, inputs: int) -> None:
        self.features = ConvNorm(inputs, 128, 3)
        self.attention = ConvNorm(128, 128, 1, relu=False)

    def __call__(self, x: Array) -> Array:
        x = self.features(x)
        return x * jax.nn.sigmoid(self.attention(global_mean(x)))


class FeatureFusion(nnx.Module):
    def __init__(self) -> None:
        self.features = ConvNorm(256, 256, 1)
        self.squeeze = Conv(256, 64, 1)
        self.excite = Conv(64, 256, 1)

    def __call__(self, spatial: Array, context: Array) -> Array:
        x = self.features(jnp.concatenate([spatial, context], -1))
        return x + x * jax.nn.sigmoid(self.excite(jax.nn.relu(self.squeeze(global_mean(x)))))


class Classifier(nnx.Module):
    def __init__(self, inputs: int, hidden: int) -> None:
        self.features = ConvNorm(inputs, hidden, 3)
        self.logits = Conv(hidden, CLASSES, 1)

    def __call__(self, x: Array, size: tuple[int, ...]) -> Array:
        return resize_corners_aligned(self.logits(self.features(x)), size)


class BiSeNet(nnx.Module):
    def __init__(self, sizes: FixedSizes) -> None:
        self.sizes = sizes
        self.stem = ConvNorm(3, 64, 7, stride=2)
        self.stages = nnx.List(
            [
                nnx.Sequential(BasicBlock(max(width // 2, 64), width), BasicBlock(width, width))
                for width in (64, 128, 256, 512)
            ]
        )
        self.context = ConvNorm(512, 128, 1)
        self.refine32, self.refine16 = AttentionRefinement(512), AttentionRefinement(256)
        self.smooth32, self.smooth16 = ConvNorm(128, 128, 3), ConvNorm(128, 128, 3)
        self.fusion = FeatureFusion()
        self.classifiers = nnx.List(
            [Classifier(256, 256), Classifier(128, 64), Classifier(128, 64)]
        )

    def feature_maps(self, x: Array) -> tuple[Array, Array, Array]:
        at8 = self.stages[1](self.stages[0](max_pool(self.stem(x), 3, 2, before=1, after=1)))
        at16 = self.stages[2](at8)
        at32 = self.stages[3](at16)
        context16 = self.smooth32(double(self.refine32(at32) + self.context(global_mean(at32))))
        context8 = self.smooth16(double(self.refine16(at16) + context16))
        return self.fusion(at8, context8), context8, context16

    def outputs(self, x: Array, size: tuple[int, ...]) -> list[Array]:
        """The main logits and two auxiliary ones, for ImageNet-normalised input with sides divisible by 32."""
        maps = self.feature_maps(x)
        return [
            classifier(features, size)
            for classifier, features in zip(self.classifiers, maps, strict=True)
        ]

    def __call__(self, images: Array) -> Array:
        """The class of each pixel, `[B, H, W]`."""
        x = jax.image.resize(images, (len(images), RESOLUTION, RESOLUTION, 3), "linear")
        return self.outputs(imagenet_normalised(x), images.shape[1:3])[0].argmax(-1)
