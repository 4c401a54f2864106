"""DOOMGAN (section 3.1) as its released code has it: two encoders, an attention generator and a multi-scale critic."""

import dataclasses
from collections.abc import Iterator

import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax import Array

from jaxmorph.models.ocular.doomgan.heatmaps import Heatmaps
from jaxmorph.models.ocular.doomgan.layers import (
    HE,
    Residual,
    SelfAttention,
    Stem,
    leaky,
)
from jaxmorph.nn.convolution import conv2d
from jaxmorph.nn.layers import Affine, Dropout, unit_length
from jaxmorph.nn.variables import buffer


@dataclasses.dataclass(frozen=True)
class CriticSizes:
    widths: tuple[int, ...] = (64, 128, 256, 512, 1024)
    landmarks: int = 19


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
