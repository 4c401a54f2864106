"""The StyleGAN2 generator (Karras et al. 2020, Fig. 2d, with the skip connections of Fig. 7b)."""

import dataclasses
import itertools
import math
from collections.abc import Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax import Array
from jax.typing import DTypeLike

from jaxmorph import backend
from jaxmorph.models.stylegan2.finishing import Finish, features_of, finished, limit
from jaxmorph.models.stylegan2.layers import BLUR_TAPS, EqualisedLinear, activate, blur, equalised
from jaxmorph.nn.convolution import (
    conv2d,
    depth_to_space,
    pad,
    scatter_conv2d,
    transposed_conv2d,
    windows,
)
from jaxmorph.nn.passes import small_product
from jaxmorph.nn.variables import bind, buffer, parameter

WIDEST_FOLDED = 64  # input channels


@dataclasses.dataclass(frozen=True)
class GeneratorSizes:
    channels: tuple[int, ...] = (512, 512, 512, 512, 512, 256, 128, 64, 32)  # at 4 px, 8 px, ...
    latent: int = 512
    mapping_layers: int = 8
    clamp: float | None = None  # StyleGAN2-ADA limits every layer's output

    @property
    def resolution(self) -> int:
        return 2 << len(self.channels)

    @property
    def rows(self) -> int:
        """The number of styles in W+."""
        return 2 * len(self.channels)


def upsampling_conv(x: Array, kernel: Array) -> Array:
    """A stride-2 transposed convolution followed by the blur."""
    if backend.on_cpu() or kernel.shape[2] > WIDEST_FOLDED:
        return blur(transposed_conv2d(x, kernel, 2), 1, gain=4)
    # Memory traffic limits a narrow layer: fold the blur into the kernel, at four times the arithmetic.
    # The two phases of a row come out as channels, from which a reshape, which is free, sets them side by side.
    blurred = np.stack([np.convolve(tap, BLUR_TAPS) / 4 for tap in np.eye(3)]).astype(
        np.float32
    )  # 3 taps to 6
    folded = (
        kernel[:, :, None, None] * np.einsum("ya,xb->yxab", blurred, blurred)[..., None, None]
    ).sum((0, 1))
    phases = (
        folded.reshape(6, 3, 2, *kernel.shape[2:]).swapaxes(2, 3).reshape(6, 3, kernel.shape[2], -1)
    )
    y = scatter_conv2d(x, phases, strides=(2, 1), paddings=(2, 1))
    return y.reshape(len(x), 2 * x.shape[1], 2 * x.shape[2], -1)


def upsample(image: Array) -> Array:
    """Zero insertion and the blur, which leave each output a 3:1 mix of its two nearest inputs in each axis."""
    above, level, below = windows(pad(image, 1, 1), (3, 1), 1)
    phases = []
    for row in (above + 3 * level, below + 3 * level):
        left, centre, right = windows(row, (1, 3), 1)
        phases += [left + 3 * centre, right + 3 * centre]
    return depth_to_space(jnp.concatenate(phases, -1) / 16, 2)


class StyledConv(nnx.Module):
    """Modulation (Eq. 1) and demodulation (Eq. 3), applied to the activations so that all images share one kernel."""

    def __init__(
        self, inputs: int, outputs: int, side: int, sizes: GeneratorSizes, upsamples: bool
    ) -> None:
        self.style = EqualisedLinear(sizes.latent, inputs, initial_bias=1.0)
        self.kernel = parameter(3, 3, inputs, outputs, std=1.0)
        self.bias = parameter(outputs)
        self.noise_strength = parameter(1)
        self.noise = buffer(side, side, std=1.0)
        self.upsamples = upsamples

    def modulation(self, w: Array) -> Array:
        """`[B, latent]` to the `[B, inputs]` scales. Equalising them spares a pass over the kernel."""
        return self.style(w) / math.sqrt(math.prod(self.kernel.shape[:3]))

    def demodulation(self, modulation: Array) -> Array:
        """`[B, inputs]` to the `[B, outputs]` scales."""
        energy = sum(jnp.square(tap.astype(jnp.float32)) for row in self.kernel[...] for tap in row)
        return jax.lax.rsqrt(small_product(jnp.square(modulation), energy) + 1e-8)

    def convolve(self, modulated: Array) -> Array:
        """`[B, H, W, inputs]` to `[B, H, W, outputs]`, or to twice the side."""
        if self.upsamples:
            return upsampling_conv(modulated, self.kernel[...])
        return conv2d(modulated, self.kernel[...], padding=1)


class ToRGB(nnx.Module):
    """Modulated, but neither demodulated nor activated."""

    def __init__(self, inputs: int, sizes: GeneratorSizes) -> None:
        self.style = EqualisedLinear(sizes.latent, inputs, initial_bias=1.0)
        self.kernel = parameter(1, 1, inputs, 3, std=1.0)
        self.bias = parameter(3)


class Generator(nnx.Module):
    def __init__(self, sizes: GeneratorSizes) -> None:
        self.sizes = sizes
        self.mapping = nnx.List(
            [
                EqualisedLinear(sizes.latent, sizes.latent, rate=0.01)
                for _ in range(sizes.mapping_layers)
            ]
        )
        self.w_average = buffer(sizes.rows, sizes.latent)
        self.constant = parameter(4, 4, sizes.channels[0], std=1.0)
        self.convs = nnx.List(
            [StyledConv(sizes.channels[0], sizes.channels[0], 4, sizes, upsamples=False)]
        )
        for level, (inputs, outputs) in enumerate(itertools.pairwise(sizes.channels)):
            self.convs.append(StyledConv(inputs, outputs, 8 << level, sizes, upsamples=True))
            self.convs.append(StyledConv(outputs, outputs, 8 << level, sizes, upsamples=False))
        self.to_rgbs = nnx.List([ToRGB(channels, sizes) for channels in sizes.channels])

    def map(self, z: Array, truncation: float = 1.0) -> Array:
        """`[B, latent]` in Z to `[B, rows, latent]` in W+."""
        w = z * jax.lax.rsqrt(jnp.square(z).mean(-1, keepdims=True) + 1e-8)
        for layer in self.mapping:
            w = activate(layer(w))
        return truncation * w[:, None] + (1 - truncation) * self.w_average[...]

    def layers(
        self, w: Array, keys: Array | None, dtype: DTypeLike
    ) -> Iterator[tuple[Array, Array]]:
        """The features and the image so far, after each convolution."""
        modulations = [conv.modulation(w[:, row]) for row, conv in enumerate(self.convs)]
        x: Any = (self.constant[...] * modulations[0][:, None, None]).astype(dtype)
        image, clamp = jnp.zeros(()), self.sizes.clamp
        for row, (conv, noise) in enumerate(zip(self.convs, self._draw_noise(keys), strict=True)):
            y = conv.convolve(x)
            to_rgb = None if conv.upsamples else self.to_rgbs[row // 2]
            finish = Finish(
                demodulation=conv.demodulation(modulations[row]),
                noise=jnp.broadcast_to(conv.noise_strength[...] * noise, y.shape[:3]),
                bias=conv.bias[...],
                next_modulation=modulations[row + 1] if row + 1 < len(self.convs) else None,
                colour_style=None if to_rgb is None else to_rgb.style(w[:, row + 1]),
                colour_kernel=None if to_rgb is None else equalised(to_rgb.kernel)[0, 0],
            )
            x, colours = finished(y, finish, clamp)
            image = (
                upsample(image)
                if to_rgb is None
                else image + limit(colours + to_rgb.bias[...], clamp)
            )
            yield features_of(y, finish, clamp), image

    def __call__(
        self, w: Array, keys: Array | None = None, dtype: DTypeLike = jnp.float32
    ) -> Array:
        """`[B, rows, latent]` in W+ to unclamped float32 `[B, resolution, resolution, 3]`.

        With one key per image the noise is fresh; otherwise it is the stored one.
        """
        *_, (_, image) = self.layers(w, keys, dtype)
        return image

    def _draw_noise(self, keys: Array | None) -> list[Array]:
        if keys is None:
            return [conv.noise[...] for conv in self.convs]
        shapes = [conv.noise.shape for conv in self.convs]
        ends = np.cumsum([height * width for height, width in shapes])
        noise = jax.vmap(lambda key: jax.random.normal(key, (ends[-1],)))(
            keys
        )  # one draw compiles far quicker
        return [
            part.reshape(-1, *shape)
            for part, shape in zip(jnp.split(noise, ends[:-1], 1), shapes, strict=True)
        ]


def with_average(generator: Generator) -> Generator:
    """The generator with `w_average` estimated from its mapping network."""
    z = np.random.default_rng(0).standard_normal((10_000, generator.sizes.latent), np.float32)
    return bind(
        generator,
        {"w_average": np.asarray(jax.jit(lambda network, z: network.map(z).mean(0))(generator, z))},
    )
