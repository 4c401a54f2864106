"""The improved-residual trunk (Deng et al. 2019) under ArcFace, CurricularFace and the ReStyle encoders.

`ir_se` has squeeze-and-excitation and `ir` has not. `iresnet` adds a batch norm, and projects every halving shortcut.
"""

import jax
from flax import nnx
from jax import Array

from jaxmorph.nn.layers import BatchNorm, Conv, PReLU
from jaxmorph.nn.passes import moments_of, scale_and_shift


class Block(nnx.Module):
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
            self.squeeze = Conv(outputs, max(outputs // 16, 1), 1)
            self.excite = Conv(max(outputs // 16, 1), outputs, 1)
        projects = inputs != outputs or (variant == "iresnet" and stride > 1)
        self.projection = (
            nnx.Sequential(Conv(inputs, outputs, 1), BatchNorm(outputs)) if projects else None
        )

    def __call__(self, x: Array) -> Array:
        y = self.conv1(self.norm1(x))
        y = self.conv2(self.activation(y if self.inner_norm is None else self.inner_norm(y)))
        y = self._normalise_and_gate(y) if self.gated else self.norm2(y)
        shortcut = x[:, :: self.stride, :: self.stride]
        return y + (shortcut if self.projection is None else self.projection(shortcut))

    def _normalise_and_gate(self, y: Array) -> Array:
        """Batch norm, then squeeze-and-excitation. Both need only the moments of `y`, and both only scale it."""
        moments = moments_of(y)
        scale, shift = self.norm2.scale_and_shift(y, moments)
        pooled = (moments.mean * scale + shift)[:, None, None]
        gate = jax.nn.sigmoid(self.excite(jax.nn.relu(self.squeeze(pooled))))[:, 0, 0]
        return scale_and_shift(y, scale * gate, shift * gate)


class Trunk(nnx.Module):
    def __init__(
        self, inputs: int, widths: tuple[int, ...], depths: tuple[int, ...], variant: str = "ir_se"
    ) -> None:
        self.depths = depths
        self.stem = nnx.Sequential(
            Conv(inputs, widths[0], 3), BatchNorm(widths[0]), PReLU(widths[0])
        )
        self.blocks = nnx.List[Block]()
        for previous, width, depth in zip((widths[0], *widths), widths, depths, strict=False):
            self.blocks.extend(
                [
                    Block(previous, width, 2, variant),
                    *(Block(width, width, 1, variant) for _ in range(depth - 1)),
                ]
            )

    def __call__(self, x: Array) -> list[Array]:
        """The output of each stage. Each has half the side of the one before."""
        x = self.stem(x)
        blocks, stages = iter(self.blocks), []
        for depth in self.depths:
            for _ in range(depth):
                x = next(blocks)(x)
            stages.append(x)
        return stages
