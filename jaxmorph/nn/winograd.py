"""Winograd's F(4x4, 3x3) (Lavin and Gray 2016): a quarter of a convolution's multiplications, for wide layers on a CPU.

A CPU is limited by arithmetic, so this about halves their time. The result differs by a few parts in a million.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

# The transforms of a 6x6 patch, a kernel and their product, for the points 0, 1, -1, 2, -2 and infinity.
# fmt: off
PATCH = np.array([
    [4, 0, -5, 0, 1, 0], [0, -4, -4, 1, 1, 0], [0, 4, -4, -1, 1, 0],
    [0, -2, -1, 2, 1, 0], [0, 2, -1, -2, 1, 0], [0, 4, 0, -5, 0, 1],
], np.float32)
KERNEL = np.array([[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]], np.float32) / 24
RESULT = np.array([[1, 1, 1, 1, 1, 0], [0, 1, -1, 2, -2, 0], [0, 1, 1, 4, 4, 0], [0, 1, -1, 8, -8, 1]], np.float32)
# fmt: on
FEWEST_CHANNELS, FEWEST_PIXELS = 128, 1024  # below these, the transforms cost what they save
TILES_AT_ONCE = 256  # so that the transformed patches stay in the cache


def pays(x: Array, kernel: Array) -> bool:
    fits = (
        kernel.shape[:2] == (3, 3)
        and x.shape[1] % 4 == x.shape[2] % 4 == 0
        and x.dtype == jnp.float32
    )
    return (
        fits and min(kernel.shape[2:]) >= FEWEST_CHANNELS and x.size // x.shape[3] >= FEWEST_PIXELS
    )


@jax.jit
def convolve(x: Array, kernel: Array) -> Array:
    """At stride 1, padded by 1."""
    batch, height, width, channels = x.shape
    rows = jnp.pad(x, ((0, 0), (1, 1), (1, 1), (0, 0))).reshape(-1, width + 2, channels)
    spread = (np.kron(KERNEL, KERNEL) @ kernel.reshape(9, -1)).reshape(36, channels, -1)
    tops = np.add.outer(np.arange(batch) * (height + 2), np.arange(0, height, 4)).ravel()
    count = max(n for n in range(1, max(4 * TILES_AT_ONCE // width, 1) + 1) if len(tops) % n == 0)

    def strips(tops: Array) -> Array:
        bands = rows.at[np.arange(6)[:, None] + tops].get(mode="promise_in_bounds")
        patches = jnp.stack([bands[:, :, column : column + width : 4] for column in range(6)], 1)
        products = (np.kron(PATCH, PATCH) @ patches.reshape(36, -1)).reshape(
            36, -1, channels
        ) @ spread
        tiles = np.kron(RESULT, RESULT) @ products.reshape(36, -1)
        return tiles.reshape(4, 4, count, width // 4, -1).transpose(2, 0, 3, 1, 4)

    return jax.lax.map(strips, tops.reshape(-1, count)).reshape(batch, height, width, -1)
