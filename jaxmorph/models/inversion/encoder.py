"""The ReStyle encoders (Alaluf et al. 2021; Ismayilov et al. 2025, Fig. 2): two images in, a step in W+ out."""

import dataclasses
import math

import jax
import jax.numpy as jnp
from flax import nnx
from jax import Array

from jaxmorph.imaging.resize import resize_corners_aligned
from jaxmorph.models.matchers.irse import Trunk
from jaxmorph.nn.convolution import pad, windows
from jaxmorph.nn.layers import Conv, Dropout, default_std
from jaxmorph.nn.variables import parameter

VARIANTS = ("backbone", "e4e", "pyramid")
PYRAMID_ROWS = (3, 4)  # coarse and middle styles; the rest are fine


@dataclasses.dataclass(frozen=True)
class EncoderSizes:
    variant: str = "backbone"
    resolution: int = 256
    inputs: int = 6  # pSp sees the photo alone, in 3
    widths: tuple[int, ...] = (64, 128, 256, 512)
    depths: tuple[int, ...] = (3, 4, 14, 3)
    head_width: int = 512
    head_slope: float = 0.01  # narrow heads cannot spare the units that die at this slope
    equalised: bool = (
        True  # the heads' last layer, which then hardly learns; narrow heads need it to
    )
    rows: int = 18
    latent: int = 512
    iterations: int = 5


class StackedConv(nnx.Module):
    """The same layer of every head: kernels `[heads, k, k, in, out]`, over activations `[heads * B, H, W, in]`."""

    def __init__(self, heads: int, inputs: int, outputs: int, size: int, std: float) -> None:
        self.kernel = parameter(heads, size, size, inputs, outputs, std=std)
        self.bias = parameter(heads * outputs)

    def __call__(self, x: Array, gain: float = 1.0) -> Array:
        """Stride 2, as one batched matrix product."""
        kernel = self.kernel[...].astype(x.dtype)
        heads, size, _, _, outputs = kernel.shape
        patches = jnp.concatenate(list(windows(pad(x, size // 2, size // 2), (size, size), 2)), -1)
        y = patches.reshape(heads, -1, patches.shape[-1]) @ kernel.reshape(heads, -1, outputs)
        y = y * gain + self.bias[...].reshape(heads, 1, outputs)
        return y.reshape(*patches.shape[:3], outputs)


class StyleHeads(nnx.Module):
    """The map2style networks that read one feature map: stride-2 convolutions down to 1x1, then a linear layer."""

    def __init__(self, heads: int, side: int, sizes: EncoderSizes) -> None:
        width = sizes.head_width
        self.heads, self.slope = heads, sizes.head_slope
        self.first = Conv(sizes.widths[-1], heads * width, 3, stride=2, bias=True)
        self.convs = nnx.List(
            [
                StackedConv(heads, width, width, 3, default_std(9 * width))
                for _ in range((side - 1).bit_length() - 1)
            ]
        )
        self.linear = StackedConv(
            heads, width, sizes.latent, 1, 1.0 if sizes.equalised else default_std(width)
        )
        self.gain = 1 / math.sqrt(width) if sizes.equalised else 1.0

    def __call__(self, features: Array, dropout: Dropout | None = None) -> Array:
        """`dropout` follows each convolution (appendix B)."""
        x = jax.nn.leaky_relu(self.first(features), self.slope)
        batch, height, width, _ = x.shape
        x = jnp.moveaxis(x.reshape(batch, height, width, self.heads, -1), 3, 0).reshape(
            self.heads * batch, height, width, -1
        )
        drop = dropout or (lambda x: x)
        for conv in self.convs:
            x = jax.nn.leaky_relu(conv(drop(x)), self.slope).astype(features.dtype)
        return self.linear(drop(x), self.gain).reshape(self.heads, batch, -1).swapaxes(0, 1)


class Encoder(nnx.Module):
    def __init__(self, sizes: EncoderSizes) -> None:
        self.sizes = sizes
        self.trunk = Trunk(sizes.inputs, sizes.widths, sizes.depths)
        counts = (
            (*PYRAMID_ROWS, sizes.rows - sum(PYRAMID_ROWS))
            if sizes.variant == "pyramid"
            else (sizes.rows,)
        )
        side = sizes.resolution >> len(sizes.widths)
        self.heads = nnx.List(
            [StyleHeads(count, side << level, sizes) for level, count in enumerate(counts)]
        )
        self.laterals = nnx.List(
            [
                Conv(sizes.widths[-1 - level], sizes.widths[-1], 1, bias=True)
                for level in range(1, len(counts))
            ]
        )

    def feature_maps(self, x: Array) -> list[Array]:
        """The deepest map and, for the pyramid, two finer ones built from the top down."""
        stages = self.trunk(x)
        maps = [stages.pop()]
        for lateral in self.laterals:
            finer = lateral(stages.pop())
            maps.append(resize_corners_aligned(maps[-1], finer.shape[1:3]) + finer)
        return maps

    def __call__(self, x: Array, dropout: Dropout | None = None) -> Array:
        """`[B, resolution, resolution, inputs]` to float32 `[B, rows, latent]`."""
        codes = jnp.concatenate(
            [heads(m, dropout) for heads, m in zip(self.heads, self.feature_maps(x), strict=True)],
            1,
        )
        if self.sizes.variant == "e4e":  # one base code, and an offset from it for every other row
            codes = codes.at[:, 1:].add(codes[:, :1])
        return codes
