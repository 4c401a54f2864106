"""Winograd's F(4x4, 3x3) convolution (Lavin and Gray 2016), for wide layers on a CPU.

A 4x4 tile of the output is A [(G g G^T) * (B d B^T)] A^T, for a 3x3 kernel g and a 6x6 patch d.
That takes a quarter of a plain convolution's multiplications. A CPU is limited by arithmetic, so
it about halves the time. The result differs by a few parts in a million.
"""

import functools
import itertools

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
    columns = width // TILE
    kernels = _in_both_axes(KERNEL_TRANSFORM, kernel).reshape(PATCH**2, channels, -1)

    # The further zeros on the right let the columns fall into whole groups of a tile's width.
    padded = jnp.pad(x, ((0, 0), (1, 1), (1, TILE - 1), (0, 0)))
    padded = padded.reshape(batch, height + 2, columns + 1, TILE, channels)

    # A block is some rows of tiles of one image, or else all of several images.
    rows = _largest_divisor(height // TILE, TILES_AT_ONCE // columns)
    images = 1
    if rows * TILE == height:
        images = _largest_divisor(batch, TILES_AT_ONCE // (rows * columns))
    corners = itertools.product(range(0, batch, images), range(0, height, rows * TILE))

    def convolve_block(corner: Array) -> Array:
        """From its first image and top row to `[images * rows, TILE, columns, TILE, out]`."""
        start = (corner[0], corner[1], 0, 0, 0)
        size = (images, rows * TILE + 2, *padded.shape[2:])
        block = jax.lax.dynamic_slice(padded, start, size, allow_negative_indices=False)
        products = _transformed_patches(block).reshape(PATCH**2, -1, channels) @ kernels
        tiles = _in_both_axes(TILE_TRANSFORM, products)
        return tiles.reshape(TILE, TILE, images * rows, columns, -1).transpose(2, 0, 3, 1, 4)

    blocks = jax.lax.map(convolve_block, np.array(list(corners), np.int32))
    return blocks.reshape(batch, height, width, -1)


def _transformed_patches(block: Array) -> Array:
    """B d B^T for every patch d of `[images, TILE rows + 2, columns + 1, TILE, C]`.

    The result is `[PATCH, PATCH, images, rows, columns, C]`. B is mostly zeros and ones, so sums of
    slices cost hardly more than copying the patches out would.
    """
    rows = block.shape[1] // TILE
    columns = block.shape[2] - 1
    span = (rows - 1) * TILE + 1
    patch_rows = [
        jax.lax.slice_in_dim(block, row, row + span, TILE, axis=1) for row in range(PATCH)
    ]
    # Without the barrier, XLA would compute each of these again for every column that uses it.
    by_row = jax.lax.optimization_barrier(jnp.stack(_combined(patch_rows)))

    patch_columns = []
    for column in range(PATCH):
        group, place = divmod(column, TILE)
        patch_columns.append(by_row[..., group : group + columns, place, :])
    return jnp.stack(_combined(patch_columns), axis=1)


def _combined(parts: list[Array]) -> list[Array]:
    """`PATCH_TRANSFORM` times the vector of `parts`."""
    results = []
    for weights in PATCH_TRANSFORM.tolist():
        terms = [weight * part for weight, part in zip(weights, parts, strict=True) if weight]
        results.append(functools.reduce(jnp.add, terms))
    return results


def _in_both_axes(transform: np.ndarray, squares: Array) -> Array:
    """T s T^T for squares s that lie along the leading axes, as one product: `[m * m, rest]`."""
    both = np.kron(transform, transform)
    return jnp.matmul(both, squares.reshape(both.shape[1], -1))


def _largest_divisor(number: int, most: int) -> int:
    return max(count for count in range(1, max(most, 1) + 1) if number % count == 0)
