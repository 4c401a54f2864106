"""DOOMGAN (section 3.1) as its released code has it: two encoders, an attention generator and a multi-scale critic."""

import dataclasses
from collections.abc import Iterator

import jax
import jax.numpy as jnp
from flax import nnx
from jax import Array

from jaxmorph.models.ocular.doomgan.heatmaps import Heatmaps, heatmaps
from jaxmorph.models.ocular.doomgan.layers import (
    HE,
    Doubling,
    Residual,
    SelfAttention,
    Stem,
    halving,
    leaky,
)
from jaxmorph.nn.layers import Linear, instance_norm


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
