"""The landmark heatmaps that DOOMGAN's encoder and critic see beside an image (Eq. 2)."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array


class Heatmaps(NamedTuple):
    """A Gaussian for each landmark, kept as the row and the column whose product it is."""

    across: Array  # [B, landmarks, W]
    down: Array  # [B, landmarks, H]

    def drawn(self) -> Array:
        """The maps themselves, `[B, H, W, landmarks]`."""
        return self.down.mT[:, :, None] * self.across.mT[:, None]


def heatmaps(landmarks: Array, side: int, sigma: float | Array) -> Heatmaps:
    """Eq. 2, h = H(l): Gaussians of height 1 and a width of `sigma` pixels.

    `landmarks` are `[B, N, 2]`: x and y in pixels, divided by the side. The released code turns
    them back into pixels with one less than the side, and its weights expect that.
    """
    pixels = jnp.arange(side)
    centres = (side - 1) * landmarks.transpose(2, 0, 1)[..., None]  # [2, B, N, 1]
    across, down = jnp.exp(-0.5 * jnp.square((pixels - centres) / sigma))
    return Heatmaps(across, down)
