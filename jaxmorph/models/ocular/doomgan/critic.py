"""DOOMGAN's multi-scale discriminator (section 3.1.5), which is trained as a Wasserstein critic."""

import dataclasses
import itertools

import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax import Array

from jaxmorph.models.ocular.doomgan.heatmaps import Heatmaps
from jaxmorph.models.ocular.doomgan.layers import HE_GAIN, Residual, SelfAttention, Stem, leaky
from jaxmorph.nn.convolution import conv2d
from jaxmorph.nn.layers import Affine, Dropout
from jaxmorph.nn.norms import unit_length
from jaxmorph.nn.variables import buffer


@dataclasses.dataclass(frozen=True)
class CriticSizes:
    widths: tuple[int, ...] = (64, 128, 256, 512, 1024)  # at 1/2 size, 1/4, ...
    landmarks: int = 19


class SpectralConv(Affine):
    """A convolution with spectral normalisation (Miyato et al. 2018).

    Its kernel, seen as a matrix W, is divided by its largest singular value u^T W v. The singular
    vectors u and v are stored estimates, which `power_iteration` improves.
    """

    def __init__(self, inputs: int, outputs: int, size: int, stride: int) -> None:
        super().__init__((size, size, inputs, outputs), bias=True, gain=HE_GAIN)
        self.u = buffer(outputs, std=1.0)
        self.v = buffer(inputs * size * size, std=1.0)
        self.stride = stride

    def __call__(self, x: Array) -> Array:
        """`[B, H, W, inputs]` to `[B, H / stride, W / stride, outputs]`."""
        return self.biased(conv2d(x, self.normalised_kernel(), self.stride, padding=1))

    def matrix(self) -> Array:
        """W, `[outputs, inputs * size * size]`, in PyTorch's order, which the stored v has too."""
        return self.kernel[...].transpose(3, 2, 0, 1).reshape(self.outputs, -1)

    def power_iteration(self) -> None:
        self.v.set_value(unit_length(self.u[...] @ self.matrix()))
        self.u.set_value(unit_length(self.matrix() @ self.v[...]))

    def normalised_kernel(self) -> Array:
        """W / (u^T W v), in the kernel's shape. Rearranging v spares rearranging the kernel."""
        kernel = self.kernel[...]
        v = self.v[...].reshape(-1, *kernel.shape[:2]).transpose(1, 2, 0)
        singular_value = (kernel * v[..., None] * self.u[...]).sum()
        return kernel / singular_value

    def mean_output(self, x: Array) -> Array:
        """The float32 `[B]` mean of the output of a 3x3 head, for square maps `[B, H, H, C]`.

        This needs no convolution. In the mean, a pixel counts with the sum of the taps that meet
        it, which are all of them except at the border.
        """
        meets = np.ones((x.shape[1], 3), np.float32)  # by position and tap, along one axis
        meets[0, 2] = 0
        meets[-1, 0] = 0
        meets_in_both_axes = np.einsum("ya,xb->yxab", meets, meets)

        taps = self.normalised_kernel()[..., 0]
        weights = (meets_in_both_axes[..., None] * taps).sum((2, 3))  # [H, H, C]
        mean = (x * weights).sum(3).mean((1, 2))
        return self.biased(mean[:, None])[:, 0]


class Critic(nnx.Module):
    """Stages of a halving convolution and a residual block. All but the first have a scoring head.

    The stage before the last opens with attention.
    """

    def __init__(self, sizes: CriticSizes) -> None:
        self.sizes = sizes
        widths = sizes.widths
        self.stem = Stem(sizes.landmarks, widths[0])
        self.convs = nnx.List[SpectralConv]()
        self.heads = nnx.List[SpectralConv]()
        for inputs, outputs in itertools.pairwise(widths):
            self.convs.append(SpectralConv(inputs, outputs, 4, stride=2))
            self.heads.append(SpectralConv(outputs, 1, 3, stride=1))
        self.residuals = nnx.List([Residual(width) for width in widths])
        self.attention = SelfAttention(widths[-3])

    def __call__(self, images: Array, maps: Heatmaps, dropout: Dropout | None = None) -> Array:
        """`[B, side, side, 3]` in [-1, 1] to float32 scores `[B]`. High means real.

        A score is the mean, over the scales, of the mean of that scale's `patch_scores`.
        """
        x = self._first_stage(images, maps)
        means = []
        for scale, head in enumerate(self.heads):
            x = self._scored_stage(scale, x, dropout)
            means.append(head.mean_output(x))
        return jnp.stack(means).mean(0)

    def patch_scores(
        self, images: Array, maps: Heatmaps, dropout: Dropout | None = None
    ) -> list[Array]:
        """Eq. 5, D(x, h_l) = {y_1, ..., y_4}: a `[B, H, W, 1]` map of scores at each scale."""
        x = self._first_stage(images, maps)
        scores = []
        for scale, head in enumerate(self.heads):
            x = self._scored_stage(scale, x, dropout)
            scores.append(head(x))
        return scores

    def _first_stage(self, images: Array, maps: Heatmaps) -> Array:
        """`[B, side, side, 3]` to `[B, side / 2, side / 2, widths[0]]`."""
        return self.residuals[0](leaky(self.stem(images, maps)))

    def _scored_stage(self, scale: int, x: Array, dropout: Dropout | None) -> Array:
        """`[B, H, W, widths[scale]]` to `[B, H / 2, W / 2, widths[scale + 1]]`."""
        if scale == len(self.convs) - 2:
            x = self.attention(x)
        x = leaky(self.convs[scale](x))
        if dropout is not None:
            x = dropout(x)
        return self.residuals[scale + 1](x)

    def power_iteration(self) -> None:
        """Improves the singular vectors of every spectrally normalised layer, in place."""
        for conv in (*self.convs, *self.heads):
            conv.power_iteration()
