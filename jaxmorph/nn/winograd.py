"""Winograd's F(4x4, 3x3) convolution (Lavin and Gray 2016), for wide layers on a CPU.

A 4x4 tile of the output is A [(G g G^T) * (B d B^T)] A^T, for a 3x3 kernel g and a 6x6 patch d.
That takes a quarter of a plain convolution's multiplications. A CPU is limited by arithmetic, so
it about halves the time. The result differs by a few parts in a million.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

TILE = 4
PATCH = 6

# B, G and A, for the interpolation points 0, 1, -1, 2, -2 and infinity.
# fmt: off
PATCH_TRANSFORM = np.array([
    [4,  0, -5,  0, 1, 0],
    [0, -4, -4,  1, 1, 0],
    [0,  4, -4, -1, 1, 0],
    [0, -2, -1,  2, 1, 0],
    [0,  2, -1, -2, 1, 0],
    [0,  4,  0, -5, 0, 1],
], np.float32)
KERNEL_TRANSFORM = np.array([
    [ 6,  0,  0],
    [-4, -4, -4],
    [-4,  4, -4],
    [ 1,  2,  4],
    [ 1, -2,  4],
    [ 0,  0, 24],
], np.float32) / 24
TILE_TRANSFORM = np.array([
    [1, 1,  1, 1,  1, 0],
    [0, 1, -1, 2, -2, 0],
    [0, 1,  1, 4,  4, 0],
    [0, 1, -1, 8, -8, 1],
], np.float32)
# fmt: on

# Below these sizes, the transforms cost what they save.
FEWEST_CHANNELS = 128
FEWEST_PIXELS = 1024

TILES_AT_ONCE = 256  # so that the transformed patches stay in the cache


def pays(x: Array, kernel: Array) -> bool:
    """Whether `convolve` can take these arrays, and is quicker than a plain convolution."""
    batch, height, width, _ = x.shape
    if kernel.shape[:2] != (3, 3) or x.dtype != jnp.float32:
        return False
    if height % TILE != 0 or width % TILE != 0:
        return False
    return min(kernel.shape[2:]) >= FEWEST_CHANNELS and batch * height * width >= FEWEST_PIXELS


@jax.jit
def convolve(x: Array, kernel: Array) -> Array:
    """`[B, H, W, in]` to `[B, H, W, out]`, at stride 1 and padded by 1."""
    batch, height, width, channels = x.shape
    rows = jnp.pad(x, ((0, 0), (1, 1), (1, 1), (0, 0))).reshape(-1, width + 2, channels)
    kernels = _in_both_axes(KERNEL_TRANSFORM, kernel).reshape(PATCH**2, channels, -1)

    # A strip is a row of tiles. It is known by the index, in `rows`, of its top row.
    image_tops = np.arange(batch) * (height + 2)
    strip_tops = np.add.outer(image_tops, np.arange(0, height, TILE)).ravel()
    count = _strips_at_once(len(strip_tops), width)

    def convolve_strips(tops: Array) -> Array:
        """`[count]` to `[count, TILE, W / TILE, TILE, out]`."""
        bands = rows.at[np.arange(PATCH)[:, None] + tops].get(mode="promise_in_bounds")
        columns = [bands[:, :, column : column + width : TILE] for column in range(PATCH)]
        patches = _in_both_axes(PATCH_TRANSFORM, jnp.stack(columns, axis=1))
        products = patches.reshape(PATCH**2, -1, channels) @ kernels
        tiles = _in_both_axes(TILE_TRANSFORM, products)
        return tiles.reshape(TILE, TILE, count, width // TILE, -1).transpose(2, 0, 3, 1, 4)

    strips = jax.lax.map(convolve_strips, strip_tops.reshape(-1, count))
    return strips.reshape(batch, height, width, -1)


def _in_both_axes(transform: np.ndarray, squares: Array) -> Array:
    """T s T^T for squares s that lie along the leading axes, as one product: `[m * m, rest]`."""
    both = np.kron(transform, transform)
    return jnp.matmul(both, squares.reshape(both.shape[1], -1))


def _strips_at_once(strips: int, width: int) -> int:
    """The largest divisor of `strips` that stays within `TILES_AT_ONCE`."""
    most = max(TILE * TILES_AT_ONCE // width, 1)
    return max(count for count in range(1, most + 1) if strips % count == 0)
