"""DOOMGAN (section 3.1) as its released code has it: two encoders, an attention generator and a multi-scale critic."""

import dataclasses
import math
from collections.abc import Iterator
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax import Array

from jaxmorph import backend
from jaxmorph.nn.convolution import conv2d, transposed_conv2d
from jaxmorph.nn.layers import Affine, Conv, Dropout, Linear, attend, instance_norm, unit_length
from jaxmorph.nn.variables import buffer, parameter

SLOPE = 0.2
HE = math.sqrt(6 / (1 + SLOPE**2))  # He's starting scale, over the layers' own


@dataclasses.dataclass(frozen=True)
class DoomGanSizes:
    encoder_widths: tuple[int, ...] = (
        64,
        128,
        256,
        512,
        1024,
        1024,
    )  # at half size, a quarter, ...
    generator_widths: tuple[int, ...] = (
        2048,
        1024,
        512,
        256,
        128,
        64,
    )  # at 4 px, 8 px, ... up to half size
    latent: int = 200
    landmarks: int = 19  # 0 leaves out the heatmaps and the landmark encoder
    landmark_features: int = 128
    heatmap_sigma: float = 2.0

    @property
    def resolution(self) -> int:
        return 4 << len(self.generator_widths)


@dataclasses.dataclass(frozen=True)
class CriticSizes:
    widths: tuple[int, ...] = (64, 128, 256, 512, 1024)
    landmarks: int = 19


class Heatmaps(NamedTuple):
    """Eq. 2. Each Gaussian is the product of a column and a row, `[B, landmarks, side]`."""

    across: Array
    down: Array


def heatmaps(landmarks: Array, side: int, sigma: float | Array) -> Heatmaps:
    """`landmarks` are `[B, N, 2]` pixels over the side, which the released code scales back by one less."""
    return Heatmaps(
        *jnp.exp(
            -0.5
            * jnp.square(
                (jnp.arange(side) - (side - 1) * landmarks.transpose(2, 0, 1)[..., None]) / sigma
            )
        )
    )


def leaky(x: Array) -> Array:
    return jax.nn.leaky_relu(x, SLOPE)


def halving(inputs: int, outputs: int, bias: bool = False) -> Conv:
    return Conv(inputs, outputs, 4, stride=2, padding=1, bias=bias, gain=HE)


class Stem(Affine):
    """A halving convolution of the image and its heatmaps. On a CPU, the heatmaps' part is two small products."""

    def __init__(self, landmarks: int, outputs: int) -> None:
        super().__init__((4, 4, 3 + landmarks, outputs), bias=True, gain=HE)

    def __call__(self, images: Array, maps: Heatmaps) -> Array:
        kernel = self.kernel[...].astype(images.dtype)
        if kernel.shape[2] > 3 and not backend.on_cpu():
            return self.biased(_conv_of_drawn(images, maps, kernel))
        y = conv2d(images, kernel[:, :, :3], stride=2, padding=1)
        if kernel.shape[2] > 3:
            padded = jnp.pad(jnp.stack(maps), ((0, 0), (0, 0), (0, 0), (1, 1))).astype(images.dtype)
            across, down = jnp.stack(
                [padded[..., tap : tap + images.shape[1] : 2] for tap in range(4)], -1
            )
            y += jnp.einsum(
                "bykco,bkxc->byxo", jnp.einsum("bkyr,rcko->bykco", down, kernel[:, :, 3:]), across
            )
        return self.biased(y)


def _conv_of_drawn(images: Array, maps: Heatmaps, kernel: Array) -> Array:
    """An accelerator is quicker with the heatmaps drawn, and the channels filled up to a multiple of 8."""
    drawn = maps.down.mT[:, :, None] * maps.across.mT[:, None]
    filling = [(0, 0), (0, -kernel.shape[2] % 8)]
    x = jnp.pad(
        jnp.concatenate([images, drawn.astype(images.dtype)], -1), [(0, 0), (0, 0), *filling]
    )
    return conv2d(x, jnp.pad(kernel, [(0, 0), *filling, (0, 0)]), stride=2, padding=1)


class Doubling(Affine):
    def __init__(self, inputs: int, outputs: int, bias: bool = False) -> None:
        super().__init__((4, 4, inputs, outputs), bias, gain=HE)

    def __call__(self, x: Array) -> Array:
        return self.biased(transposed_conv2d(x, self.kernel[...], 2, padding=1))


class SpectralConv(Affine):
    """Its kernel is divided by its largest singular value, as estimated by `u` and `v` (Miyato et al. 2018)."""

    def __init__(self, inputs: int, outputs: int, size: int, stride: int) -> None:
        super().__init__((size, size, inputs, outputs), bias=True, gain=HE)
        self.u, self.v = buffer(outputs, std=1.0), buffer(size * size * inputs, std=1.0)
        self.stride = stride

    def matrix(self) -> Array:
        return self.kernel[...].transpose(3, 2, 0, 1).reshape(self.kernel.shape[-1], -1)

    def power_iteration(self) -> None:
        self.v.set_value(unit_length(self.u[...] @ self.matrix()))
        self.u.set_value(unit_length(self.matrix() @ self.v[...]))

    def normalised_kernel(self) -> Array:
        u, v = self.u[...], self.v[...].reshape(-1, *self.kernel.shape[:2]).transpose(1, 2, 0)
        return self.kernel[...] / (self.kernel[...] * v[..., None] * u).sum()

    def __call__(self, x: Array) -> Array:
        return self.biased(conv2d(x, self.normalised_kernel(), self.stride, padding=1))

    def mean_output(self, x: Array) -> Array:
        """`[B, H, W, C]` to the float32 `[B]` mean of a 3x3 head's one channel, without the convolution.

        A pixel counts with the sum of the taps that meet it, which are all of them but at the border.
        """
        meets = np.ones((x.shape[1], 3), np.float32)
        meets[0, 2] = meets[-1, 0] = 0
        taps = self.normalised_kernel()[..., 0]
        weights = (np.einsum("ya,xb->yxab", meets, meets)[..., None] * taps).sum((2, 3))
        return self.biased((x * weights).sum(3).mean((1, 2))[:, None])[:, 0]


class Residual(nnx.Module):
    def __init__(self, width: int) -> None:
        self.convs = nnx.List([Conv(width, width, 3, gain=HE) for _ in range(2)])

    def __call__(self, x: Array) -> Array:
        return x + instance_norm(self.convs[1](jax.nn.relu(instance_norm(self.convs[0](x)))))


class SelfAttention(nnx.Module):
    def __init__(self, width: int) -> None:
        self.query, self.key, self.value = (
            Linear(width, max(width // part, 1), gain=HE) for part in (8, 8, 1)
        )
        self.gamma = parameter(1)

    def __call__(self, x: Array) -> Array:
        tokens = x.reshape(len(x), -1, x.shape[-1])
        attended = attend(self.query(tokens), self.key(tokens), self.value(tokens), scale=1.0)
        return x + self.gamma[...].astype(x.dtype) * attended.reshape(x.shape)


class ImageEncoder(nnx.Module):
    """Eq. 3"""

    def __init__(self, sizes: DoomGanSizes) -> None:
        widths = sizes.encoder_widths
        self.stem = Stem(sizes.landmarks, widths[0])
        self.early = nnx.List([halving(widths[i], widths[i + 1]) for i in range(len(widths) - 3)])
        self.residual, self.attention = Residual(widths[-3]), SelfAttention(widths[-3])
        self.late = nnx.List(
            [halving(widths[-3], widths[-2]), halving(widths[-2], widths[-1], bias=True)]
        )
        self.output = Linear(widths[-1], sizes.latent, gain=HE)

    def attended(self, images: Array, maps: Heatmaps) -> Array:
        x = leaky(self.stem(images, maps))
        for conv in self.early:
            x = leaky(instance_norm(conv(x)))
        return self.attention(self.residual(x))

    def __call__(self, images: Array, maps: Heatmaps) -> Array:
        x = leaky(instance_norm(self.late[0](self.attended(images, maps))))
        return self.output(leaky(self.late[1](x)).astype(jnp.float32).mean((1, 2)))


class LandmarkEncoder(nnx.Module):
    """Eq. 1"""

    def __init__(self, sizes: DoomGanSizes) -> None:
        width = sizes.landmark_features
        self.layers = nnx.List([Linear(2 * sizes.landmarks, width), Linear(width, width)])

    def __call__(self, landmarks: Array) -> Array:
        return leaky(self.layers[1](leaky(self.layers[0](landmarks.reshape(len(landmarks), -1)))))


class AttentionGenerator(nnx.Module):
    """Eq. 4"""

    def __init__(self, sizes: DoomGanSizes) -> None:
        widths = sizes.generator_widths
        self.input = Linear(
            sizes.latent + sizes.landmark_features * bool(sizes.landmarks), 16 * widths[0]
        )
        self.residual = Residual(widths[0])
        self.doublings = nnx.List(
            [Doubling(widths[i], widths[i + 1]) for i in range(len(widths) - 1)]
        )
        self.attention = SelfAttention(widths[2])
        self.output = Doubling(widths[-1], 3, bias=True)

    def features(self, code: Array) -> Iterator[Array]:
        x = self.residual(
            jax.nn.relu(self.input(code)).reshape(len(code), -1, 4, 4).transpose(0, 2, 3, 1)
        )
        for level, doubling in enumerate(self.doublings):
            x = jax.nn.relu(instance_norm(doubling(x)))
            yield (x := self.attention(x) if level == 1 else x)

    def __call__(self, code: Array) -> Array:
        *_, x = self.features(code)
        return jnp.tanh(self.output(x).astype(jnp.float32))


class DoomGan(nnx.Module):
    def __init__(self, sizes: DoomGanSizes) -> None:
        self.sizes = sizes
        self.encoder, self.generator = ImageEncoder(sizes), AttentionGenerator(sizes)
        self.landmark_encoder = LandmarkEncoder(sizes) if sizes.landmarks else None

    def encode(self, images: Array, landmarks: Array, sigma: float | Array | None = None) -> Array:
        """`z` and the landmark features, side by side. A morph is the image of a linear mix of two such codes."""
        maps = heatmaps(
            landmarks, images.shape[1], self.sizes.heatmap_sigma if sigma is None else sigma
        )
        z = self.encoder(images, maps)
        return (
            z
            if self.landmark_encoder is None
            else jnp.concatenate([z, self.landmark_encoder(landmarks)], -1)
        )


class Critic(nnx.Module):
    """Eq. 5"""

    def __init__(self, sizes: CriticSizes) -> None:
        self.sizes, widths = sizes, sizes.widths
        self.stem = Stem(sizes.landmarks, widths[0])
        self.convs = nnx.List(
            [SpectralConv(widths[i], widths[i + 1], 4, 2) for i in range(len(widths) - 1)]
        )
        self.residuals = nnx.List([Residual(width) for width in widths])
        self.attention = SelfAttention(widths[-3])
        self.heads = nnx.List([SpectralConv(width, 1, 3, 1) for width in widths[1:]])

    def power_iteration(self) -> None:
        for conv in (*self.convs, *self.heads):
            conv.power_iteration()

    def features(
        self, images: Array, maps: Heatmaps, dropout: Dropout | None = None
    ) -> Iterator[Array]:
        x = self.residuals[0](leaky(self.stem(images, maps)))
        for stage, conv in enumerate(self.convs, 1):
            x = leaky(conv(self.attention(x) if stage == len(self.convs) - 1 else x))
            yield (x := self.residuals[stage](dropout(x) if dropout else x))

    def patch_scores(
        self, images: Array, maps: Heatmaps, dropout: Dropout | None = None
    ) -> list[Array]:
        return [
            head(x)
            for head, x in zip(self.heads, self.features(images, maps, dropout), strict=True)
        ]

    def __call__(self, images: Array, maps: Heatmaps, dropout: Dropout | None = None) -> Array:
        """The mean of the scales' mean scores; high means real."""
        features = self.features(images, maps, dropout)
        return jnp.stack(
            [head.mean_output(x) for head, x in zip(self.heads, features, strict=True)]
        ).mean(0)
