"""The encoder of ReStyle, ReStyle-ID and StyleDemorpher: two images in, a step in W+ out.

See Alaluf et al. 2021, and Ismayilov et al. 2025, Fig. 2. An IR-SE trunk makes feature maps, and
one small "map2style" network for each row of W+ reads one of them. There are three variants:

- `backbone`: every head reads the deepest map. The published ReStyle is of this kind.
- `e4e`: the same network, but each row after the first is an offset from the first.
- `pyramid`: coarse, middle and fine rows read three levels of a feature pyramid, as in pSp.
"""

import dataclasses
import math

import jax
import jax.numpy as jnp
from flax import nnx
from jax import Array

from jaxmorph.imaging.resize import resize_corners_aligned
from jaxmorph.models.matchers.irse import Trunk
from jaxmorph.nn.layers import Conv, Dropout, default_std
from jaxmorph.nn.pixels import pad, windows
from jaxmorph.nn.variables import parameter

VARIANTS = ("backbone", "e4e", "pyramid")
PYRAMID_ROWS = (3, 4)  # the coarse and the middle styles; the rest are fine


@dataclasses.dataclass(frozen=True)
class EncoderSizes:
    variant: str = "backbone"
    resolution: int = 256
    inputs: int = 6  # the channels of two images; pSp sees the photo alone, in 3
    widths: tuple[int, ...] = (64, 128, 256, 512)
    depths: tuple[int, ...] = (3, 4, 14, 3)
    head_width: int = 512
    head_slope: float = 0.01  # narrow heads need more: they cannot spare the units that die at this
    equalised: bool = True  # the last layer of each head then hardly learns; narrow ones need it to
    rows: int = 18
    latent: int = 512
    iterations: int = 5


class StackedConv(nnx.Module):
    """The same convolution of stride 2 in every head, each head with a kernel of its own."""

    def __init__(self, heads: int, inputs: int, outputs: int, size: int, std: float) -> None:
        self.kernel = parameter(heads, size, size, inputs, outputs, std=std)
        self.bias = parameter(heads * outputs)

    def __call__(self, x: Array, gain: float = 1.0) -> Array:
        """`[heads * B, H, W, inputs]` to `[heads * B, H / 2, W / 2, outputs]`.

        The maps are tiny, so all heads run as one batched product of patches and kernels.
        """
        kernel = self.kernel[...].astype(x.dtype)
        heads, size, _, _, outputs = kernel.shape

        padded = pad(x, size // 2, size // 2)
        patches = jnp.concatenate(windows(padded, (size, size), stride=2), axis=-1)
        y = patches.reshape(heads, -1, patches.shape[-1]) @ kernel.reshape(heads, -1, outputs)
        y = y * gain + self.bias[...].reshape(heads, 1, outputs)
        return y.reshape(*patches.shape[:3], outputs)


class StyleHeads(nnx.Module):
    """The map2style networks that read one feature map.

    Each has convolutions of stride 2 down to 1x1, and then a linear layer. Their first convolutions
    share an input, so they are stored as one wide convolution.
    """

    def __init__(self, heads: int, side: int, sizes: EncoderSizes) -> None:
        self.heads = heads
        self.slope = sizes.head_slope
        width = sizes.head_width

        halvings = math.ceil(math.log2(side))
        self.first = Conv(sizes.widths[-1], heads * width, 3, stride=2, bias=True)
        self.convs = nnx.List[StackedConv]()
        for _ in range(halvings - 1):
            self.convs.append(StackedConv(heads, width, width, 3, std=default_std(9 * width)))

        if sizes.equalised:
            self.linear = StackedConv(heads, width, sizes.latent, 1, std=1.0)
            self.gain = 1 / math.sqrt(width)
        else:
            self.linear = StackedConv(heads, width, sizes.latent, 1, std=default_std(width))
            self.gain = 1.0

    def __call__(self, features: Array, dropout: Dropout | None = None) -> Array:
        """`[B, side, side, C]` to float32 `[B, heads, latent]`.

        StyleDemorpher trains with `dropout` after each convolution (appendix B).
        """
        x = jax.nn.leaky_relu(self.first(features), self.slope)

        batch, height, width, _ = x.shape
        by_head = jnp.moveaxis(x.reshape(batch, height, width, self.heads, -1), 3, 0)
        x = by_head.reshape(self.heads * batch, height, width, -1)
        if dropout is not None:
            x = dropout(x)

        for conv in self.convs:
            x = jax.nn.leaky_relu(conv(x), self.slope).astype(features.dtype)
            if dropout is not None:
                x = dropout(x)

        codes = self.linear(x, self.gain)
        return codes.reshape(self.heads, batch, -1).swapaxes(0, 1)


class Encoder(nnx.Module):
    def __init__(self, sizes: EncoderSizes) -> None:
        self.sizes = sizes
        self.trunk = Trunk(sizes.inputs, sizes.widths, sizes.depths)

        if sizes.variant == "pyramid":
            rows_by_level = [*PYRAMID_ROWS, sizes.rows - sum(PYRAMID_ROWS)]
        else:
            rows_by_level = [sizes.rows]

        deepest_side = sizes.resolution // 2 ** len(sizes.widths)
        self.heads = nnx.List[StyleHeads]()
        self.laterals = nnx.List[Conv]()
        for level, rows in enumerate(rows_by_level):
            self.heads.append(StyleHeads(rows, deepest_side * 2**level, sizes))
            if level > 0:
                self.laterals.append(Conv(sizes.widths[-1 - level], sizes.widths[-1], 1, bias=True))

    def __call__(self, x: Array, dropout: Dropout | None = None) -> Array:
        """`[B, resolution, resolution, inputs]` in [-1, 1] to float32 `[B, rows, latent]`.

        This is the residual code of Eq. 2 in ReStyle-ID, and of Eq. 5 in StyleDemorpher.
        """
        levels = zip(self.heads, self.feature_maps(x), strict=True)
        codes = jnp.concatenate([heads(features, dropout) for heads, features in levels], axis=1)
        if self.sizes.variant == "e4e":
            codes = codes.at[:, 1:].add(codes[:, :1])
        return codes

    def feature_maps(self, x: Array) -> list[Array]:
        """The maps that the heads read, each `[B, side, side, widths[-1]]`, deepest first.

        A finer level of the pyramid is the level before it, enlarged, plus a projection of the
        trunk's map of that size.
        """
        stages = self.trunk(x)
        maps = [stages.pop()]
        for lateral in self.laterals:
            finer = lateral(stages.pop())
            maps.append(resize_corners_aligned(maps[-1], finer.shape[1:3]) + finer)
        return maps
