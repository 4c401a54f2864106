"""The networks that make DOOMGAN's morphs (section 3.1, Fig. 2).

Two encoders turn an eye's image and its landmarks into a code, and a generator turns a code back
into an image. A morph is the image of a linear mix of two contributors' codes.

For an image x and its landmarks l:

    f_l = L_e(l)        `LandmarkEncoder`                   (Eq. 1)
    h_l = H(l)          `heatmaps`, one for each landmark   (Eq. 2)
    z   = E(x, h_l)     `ImageEncoder`                      (Eq. 3)
    x'  = G(z, f_l)     `AttentionGenerator`                (Eq. 4)

The code is z beside f_l.

Where the paper's supplement and the released code differ, this follows the code: the encoder has no
spectral normalisation, attention is at 16x16, and the generator opens with a linear layer.
"""

import dataclasses
import itertools

import jax
import jax.numpy as jnp
from flax import nnx
from jax import Array

from jaxmorph.models.ocular.doomgan.heatmaps import Heatmaps, heatmaps
from jaxmorph.models.ocular.doomgan.layers import (
    HE_GAIN,
    Doubling,
    Residual,
    SelfAttention,
    Stem,
    halving,
    leaky,
)
from jaxmorph.nn.layers import Conv, Linear
from jaxmorph.nn.norms import instance_norm

FIRST_SIDE = 4  # of the generator's maps
ATTENDED_LEVEL = 2  # the generator attends after this many doublings, at 16x16


@dataclasses.dataclass(frozen=True)
class DoomGanSizes:
    encoder_widths: tuple[int, ...] = (64, 128, 256, 512, 1024, 1024)  # at 1/2 size, 1/4, ...
    generator_widths: tuple[int, ...] = (2048, 1024, 512, 256, 128, 64)  # from 4 px to 1/2 size
    latent: int = 200
    landmarks: int = 19  # 0 leaves out the heatmaps and the landmark encoder
    landmark_features: int = 128
    heatmap_sigma: float = 2.0

    @property
    def resolution(self) -> int:
        return FIRST_SIDE * 2 ** len(self.generator_widths)

    @property
    def code(self) -> int:
        """The length of the generator's input: z and the landmark features."""
        if self.landmarks == 0:
            return self.latent
        return self.latent + self.landmark_features


class LandmarkEncoder(nnx.Module):
    def __init__(self, sizes: DoomGanSizes) -> None:
        width = sizes.landmark_features
        self.layers = nnx.List([Linear(2 * sizes.landmarks, width), Linear(width, width)])

    def __call__(self, landmarks: Array) -> Array:
        """Eq. 1, f_l = L_e(l): `[B, landmarks, 2]` to `[B, landmark_features]`."""
        x = landmarks.reshape(len(landmarks), -1)
        for layer in self.layers:
            x = leaky(layer(x))
        return x


class ImageEncoder(nnx.Module):
    """Halving convolutions, with a residual block and attention before the last two."""

    def __init__(self, sizes: DoomGanSizes) -> None:
        widths = sizes.encoder_widths
        self.stem = Stem(sizes.landmarks, widths[0])
        self.early = nnx.List[Conv]()
        for inputs, outputs in itertools.pairwise(widths[:-2]):
            self.early.append(halving(inputs, outputs))

        self.residual = Residual(widths[-3])
        self.attention = SelfAttention(widths[-3])

        self.late = nnx.List(
            [halving(widths[-3], widths[-2]), halving(widths[-2], widths[-1], bias=True)]
        )
        self.output = Linear(widths[-1], sizes.latent, gain=HE_GAIN)

    def __call__(self, images: Array, maps: Heatmaps) -> Array:
        """Eq. 3, z = E(x, h_l): `[B, side, side, 3]` in [-1, 1] to float32 `[B, latent]`."""
        x = leaky(self.stem(images, maps))
        for conv in self.early:
            x = leaky(instance_norm(conv(x)))

        x = self.attention(self.residual(x))

        x = leaky(instance_norm(self.late[0](x)))
        x = leaky(self.late[1](x))
        return self.output(x.astype(jnp.float32).mean((1, 2)))


class AttentionGenerator(nnx.Module):
    """A linear layer to 4x4, a residual block, and doubling convolutions with attention once."""

    def __init__(self, sizes: DoomGanSizes) -> None:
        widths = sizes.generator_widths
        self.input = Linear(sizes.code, FIRST_SIDE**2 * widths[0])
        self.residual = Residual(widths[0])
        self.doublings = nnx.List[Doubling]()
        for inputs, outputs in itertools.pairwise(widths):
            self.doublings.append(Doubling(inputs, outputs))
        self.attention = SelfAttention(widths[ATTENDED_LEVEL])
        self.output = Doubling(widths[-1], 3, bias=True)

    def __call__(self, code: Array) -> Array:
        """Eq. 4, x = G(z, f_l): `[B, code]` to float32 `[B, side, side, 3]` in [-1, 1]."""
        x = jax.nn.relu(self.input(code))
        channels_first = x.reshape(len(code), -1, FIRST_SIDE, FIRST_SIDE)
        x = self.residual(channels_first.transpose(0, 2, 3, 1))

        for level, doubling in enumerate(self.doublings, start=1):
            x = jax.nn.relu(instance_norm(doubling(x)))
            if level == ATTENDED_LEVEL:
                x = self.attention(x)
        return jnp.tanh(self.output(x).astype(jnp.float32))


class DoomGan(nnx.Module):
    """The three networks. `generator(encode(images, landmarks))` reconstructs the images."""

    def __init__(self, sizes: DoomGanSizes) -> None:
        self.sizes = sizes
        self.encoder = ImageEncoder(sizes)
        self.landmark_encoder = LandmarkEncoder(sizes) if sizes.landmarks else None
        self.generator = AttentionGenerator(sizes)

    def encode(self, images: Array, landmarks: Array, sigma: float | Array | None = None) -> Array:
        """The `[B, code]` codes, z beside f_l, of `[B, side, side, 3]` images in [-1, 1].

        `landmarks` are `[B, N, 2]`, as fractions of the side. `sigma` replaces the width of the
        heatmaps that the model was trained with.
        """
        if sigma is None:
            sigma = self.sizes.heatmap_sigma
        z = self.encoder(images, heatmaps(landmarks, images.shape[1], sigma))

        if self.landmark_encoder is None:
            return z
        return jnp.concatenate([z, self.landmark_encoder(landmarks)], axis=-1)
