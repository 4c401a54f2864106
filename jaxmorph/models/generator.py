"""The StyleGAN2 generator (Karras et al. 2020, Fig. 2d, with the skip connections of Fig. 7b)."""

import dataclasses
import itertools
import math
from collections.abc import Iterator

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax import Array
from jax.typing import DTypeLike

from jaxmorph import backend
from jaxmorph.models.convolution import conv2d, depth_to_space, pad, transposed_conv2d, windows
from jaxmorph.models.stylegan2_layers import BLUR_TAPS, EqualisedLinear, activate, blur, equalised
from jaxmorph.models.variables import bind, buffer, parameter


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
    if backend.on_cpu():
        return blur(transposed_conv2d(x, kernel, 2), 1, gain=4)
    # Accelerators are limited by memory traffic: fold the blur into the kernel and compute its four phases at once.
    spread = np.stack([np.convolve(tap, BLUR_TAPS) / 4 for tap in np.eye(3)]).astype(np.float32)
    phases = spread.reshape(3, 3, 2)[:, ::-1]
    folded = jnp.einsum("yxio,yap,xbq->abipqo", kernel, phases, phases, precision="highest")
    return depth_to_space(conv2d(x, folded.reshape(*kernel.shape[:3], -1), padding=1), 2)


def upsample(image: Array) -> Array:
    """Zero insertion and the blur, which leave each output a 3:1 mix of its two nearest inputs in each axis."""
    above, level, below = windows(pad(image, 1, 1), (3, 1), 1)
    phases = []
    for row in (above + 3 * level, below + 3 * level):
        left, centre, right = windows(row, (1, 3), 1)
        phases += [left + 3 * centre, right + 3 * centre]
    return depth_to_space(jnp.concatenate(phases, -1) / 16, 2)


def limit(x: Array, bound: float | None) -> Array:
    return x if bound is None else jnp.clip(x, -bound, bound)


class StyledConv(nnx.Module):
    """Modulation (Eq. 1) and demodulation (Eq. 3), applied to the activations so that all images share one kernel."""

    def __init__(self, inputs: int, outputs: int, side: int, sizes: GeneratorSizes, upsamples: bool) -> None:
        self.style = EqualisedLinear(sizes.latent, inputs, initial_bias=1.0)
        self.kernel = parameter(3, 3, inputs, outputs, std=1.0)
        self.bias = parameter(outputs)
        self.noise_strength = parameter(1)
        self.noise = buffer(side, side, std=1.0)
        self.upsamples = upsamples
        self.clamp = sizes.clamp

    def __call__(self, x: Array, w: Array, noise: Array | None = None) -> Array:
        # The equalising scale goes in the style, and the taps are added one by one, to spare passes over the kernel.
        kernel = self.kernel[...]
        style = self.style(w) / math.sqrt(math.prod(kernel.shape[:3]))
        energy = sum(jnp.square(tap.astype(jnp.float32)) for row in kernel for tap in row)
        demodulation = jax.lax.rsqrt(jnp.square(style) @ energy + 1e-8)
        x = x * style[:, None, None].astype(x.dtype)
        y = upsampling_conv(x, kernel) if self.upsamples else conv2d(x, kernel, padding=1)
        noise = self.noise_strength[...] * (self.noise[...] if noise is None else noise)
        y = y * demodulation[:, None, None] + noise[..., None] + self.bias[...]
        return limit(activate(y), self.clamp).astype(x.dtype)


class ToRGB(nnx.Module):
    """Modulated, but neither demodulated nor activated."""

    def __init__(self, inputs: int, sizes: GeneratorSizes) -> None:
        self.style = EqualisedLinear(sizes.latent, inputs, initial_bias=1.0)
        self.kernel = parameter(1, 1, inputs, 3, std=1.0)
        self.bias = parameter(3)
        self.clamp = sizes.clamp

    def __call__(self, x: Array, w: Array) -> Array:
        matrix = (self.style(w)[:, :, None] * equalised(self.kernel)[0, 0]).astype(x.dtype)
        colours = jnp.einsum("bhwc,bco->bhwo", x, matrix, preferred_element_type=jnp.float32)
        return limit(colours + self.bias[...], self.clamp)


class Generator(nnx.Module):
    def __init__(self, sizes: GeneratorSizes) -> None:
        self.sizes = sizes
        self.mapping = nnx.List(
            [EqualisedLinear(sizes.latent, sizes.latent, rate=0.01) for _ in range(sizes.mapping_layers)]
        )
        self.w_average = buffer(sizes.rows, sizes.latent)
        self.constant = parameter(4, 4, sizes.channels[0], std=1.0)
        self.convs = nnx.List([StyledConv(sizes.channels[0], sizes.channels[0], 4, sizes, upsamples=False)])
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

    def layers(self, w: Array, keys: Array | None, dtype: DTypeLike) -> Iterator[tuple[Array, Array]]:
        """The features and the image so far, after each convolution."""
        x = jnp.broadcast_to(self.constant[...].astype(dtype), (len(w), *self.constant.shape))
        image = jnp.zeros(())
        for row, (conv, noise) in enumerate(zip(self.convs, self._draw_noise(keys), strict=True)):
            x = conv(x, w[:, row], noise)
            image = upsample(image) if conv.upsamples else image + self.to_rgbs[row // 2](x, w[:, row + 1])
            yield x, image

    def __call__(self, w: Array, keys: Array | None = None, dtype: DTypeLike = jnp.float32) -> Array:
        """W+ to unclamped float32 images. With one key per image the noise is fresh; otherwise it is the stored one."""
        *_, (_, image) = self.layers(w, keys, dtype)
        return image

    def _draw_noise(self, keys: Array | None) -> list[Array | None]:
        if keys is None:
            return [None] * len(self.convs)
        shapes = [conv.noise.shape for conv in self.convs]
        ends = np.cumsum([height * width for height, width in shapes])
        noise = jax.vmap(lambda key: jax.random.normal(key, (ends[-1],)))(keys)  # one draw compiles far quicker
        return [part.reshape(-1, *shape) for part, shape in zip(jnp.split(noise, ends[:-1], 1), shapes, strict=True)]


def with_average(generator: Generator) -> Generator:
    """The generator with `w_average` estimated from its mapping network."""
    z = np.random.default_rng(0).standard_normal((10_000, generator.sizes.latent), np.float32)
    return bind(generator, {"w_average": np.asarray(jax.jit(lambda network, z: network.map(z).mean(0))(generator, z))})
