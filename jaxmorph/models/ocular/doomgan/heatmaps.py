"""DOOMGAN (section 3.1) as its released code has it: two encoders, an attention generator and a multi-scale critic."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array


class Heatmaps(NamedTuple):
    """Eq. 2. Each Gaussian is the product of a column and a row, `[B, landmarks, side]`."""

    across: Array
    down: Array


def heatmaps(landmarks: Array, side: int, sigma: float | Array) -> Heatmaps:
    """`landmarks` are `[B, N, 2]` pixels over the side, which the released code scales back by one less."""
    return Heatmaps(
        *jnp.exp(
            -0.5
            * jnp.square(
                (jnp.arange(side) - (side - 1) * landmarks.transpose(2, 0, 1)[..., None]) / sigma
            )
        )
    )
