"""The improved-residual trunk (Deng et al. 2019) of ArcFace, CurricularFace and the encoders.

It comes in three variants:

- `ir`: the plain trunk.
- `ir_se`: each block ends in squeeze-and-excitation (Hu et al. 2018).
- `iresnet`: each block has one more batch norm, and every halving shortcut is projected.
"""

import jax
from flax import nnx
from jax import Array

from jaxmorph.nn.activations import PReLU
from jaxmorph.nn.layers import Conv
from jaxmorph.nn.norms import BatchNorm
from jaxmorph.nn.passes import moments_of, scale_and_shift

SQUEEZE_RATIO = 16


class ImprovedResidual(nnx.Module):
    def __init__(self, inputs: int, outputs: int, stride: int, variant: str) -> None:
        self.stride = stride
        self.norm1 = BatchNorm(inputs)
        self.conv1 = Conv(inputs, outputs, 3)
        self.inner_norm = BatchNorm(outputs) if variant == "iresnet" else None
        self.activation = PReLU(outputs)
        self.conv2 = Conv(outputs, outputs, 3, stride)
        self.norm2 = BatchNorm(outputs)

        self.gated = variant == "ir_se"
        if self.gated:
            squeezed = max(outputs // SQUEEZE_RATIO, 1)
            self.squeeze = Conv(outputs, squeezed, 1)
            self.excite = Conv(squeezed, outputs, 1)

        projection = None
        if inputs != outputs or (variant == "iresnet" and stride > 1):
            projection = nnx.Sequential(Conv(inputs, outputs, 1), BatchNorm(outputs))
        self.projection = projection

    def __call__(self, x: Array) -> Array:
        """`[B, H, W, inputs]` to `[B, H / stride, W / stride, outputs]`.

        It computes shortcut(x) + gate(norm(conv(prelu(conv(norm(x)))))).
        """
        y = self.conv1(self.norm1(x))
        if self.inner_norm is not None:
            y = self.inner_norm(y)
        y = self.conv2(self.activation(y))
        y = self._normalise_and_gate(y) if self.gated else self.norm2(y)

        shortcut = x[:, :: self.stride, :: self.stride]
        if self.projection is not None:
            shortcut = self.projection(shortcut)
        return y + shortcut

    def _normalise_and_gate(self, y: Array) -> Array:
        """Batch norm, then squeeze-and-excitation, in two passes over `y`.

        Both need only the moments of `y`, and both only scale and shift its channels.
        """
        moments = moments_of(y)
        scale, shift = self.norm2.scale_and_shift(y, moments)

        normalised_mean = (moments.mean * scale + shift)[:, None, None]
        squeezed = jax.nn.relu(self.squeeze(normalised_mean))
        gate = jax.nn.sigmoid(self.excite(squeezed))[:, 0, 0]
        return scale_and_shift(y, scale * gate, shift * gate)


class Trunk(nnx.Module):
    """A stem, then stages of `depths` blocks. The first block of each stage halves the side."""

    def __init__(
        self, inputs: int, widths: tuple[int, ...], depths: tuple[int, ...], variant: str = "ir_se"
    ) -> None:
        self.depths = depths
        previous = widths[0]
        self.stem = nnx.Sequential(Conv(inputs, previous, 3), BatchNorm(previous), PReLU(previous))

        self.blocks = nnx.List[ImprovedResidual]()
        for width, depth in zip(widths, depths, strict=False):
            self.blocks.append(ImprovedResidual(previous, width, stride=2, variant=variant))
            for _ in range(depth - 1):
                self.blocks.append(ImprovedResidual(width, width, stride=1, variant=variant))
            previous = width

    def __call__(self, x: Array) -> list[Array]:
        """`[B, H, W, inputs]` to each stage's output: `[B, H / 2, W / 2, widths[0]]` and so on."""
        x = self.stem(x)

        blocks = iter(self.blocks)
        stages = []
        for depth in self.depths:
            for _ in range(depth):
                block = next(blocks)
                x = block(x)
            stages.append(x)
        return stages
