"""Forms that spare an accelerator passes over memory, or kernel launches.

Those, and not arithmetic, are what limits small layers. On a CPU each form is the plain operation.
"""

import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxmorph import backend

MOST_FUSED_PRODUCTS = 1 << 22  # beyond this many multiplications, a real matrix product is quicker

Axes = tuple[int, ...]
Shape = tuple[int, ...]


def sums(arrays: Sequence[Array], axes: Axes) -> list[Array]:
    """The sum over `axes` of each of several arrays of one shape.

    An accelerator gets them as a single reduction, so that they share their kernels.
    """
    if backend.on_cpu():
        return [array.sum(axes) for array in arrays]
    return _joint_sums(list(arrays), axes, arrays[0].shape)


@functools.partial(jax.custom_vjp, nondiff_argnums=(1, 2))
def _joint_sums(arrays: list[Array], axes: Axes, shape: Shape) -> list[Array]:
    """JAX cannot tell that this reduction is a sum, so it is given a sum's gradient below."""

    def add(totals: list[Array], terms: list[Array]) -> list[Array]:
        return [jax.lax.add(total, term) for total, term in zip(totals, terms, strict=True)]

    zeros = [jnp.zeros((), array.dtype) for array in arrays]
    return list(jax.lax.reduce(arrays, zeros, add, axes))


def _joint_sums_forward(arrays: list[Array], axes: Axes, shape: Shape) -> tuple[list[Array], None]:
    return _joint_sums(arrays, axes, shape), None


def _joint_sums_backward(
    axes: Axes, shape: Shape, saved: None, gradients: list[Array]
) -> tuple[list[Array]]:
    spread = [jnp.broadcast_to(jnp.expand_dims(gradient, axes), shape) for gradient in gradients]
    return (spread,)


_joint_sums.defvjp(_joint_sums_forward, _joint_sums_backward)


class Moments(NamedTuple):
    """The means of x and of its square over each image's pixels: `[B, C]`, in float32."""

    mean: Array
    square: Array


def moments_of(x: Array) -> Moments:
    """Both moments of `[B, H, W, C]`, from one pass over it."""
    exact = x.astype(jnp.float32)
    total, total_square = sums([exact, jnp.square(exact)], axes=(1, 2))
    pixels = x.shape[1] * x.shape[2]
    return Moments(mean=total / pixels, square=total_square / pixels)


def scale_and_shift(x: Array, scale: Array, shift: Array) -> Array:
    """`x * scale + shift`, for `[B, H, W, C]` and float32 `[B, C]` arrays, in the type of `x`.

    Norms, gates and modulations are all of this form. Their small arrays are combined first, so
    that the large one is read once.
    """
    return (x * scale[:, None, None] + shift[:, None, None]).astype(x.dtype)


def many_products(
    xs: Sequence[Array], matrices: Sequence[Array], then: Callable[[Array], Array] = jnp.asarray
) -> list[Array]:
    """`then(x @ matrix)` for each pair of `[B, in]` and `[in, out]` arrays, whose sizes may differ.

    An accelerator gets them padded to one size, as one batched product. `then` is element-wise.
    """
    if backend.on_cpu():
        return [then(x @ matrix) for x, matrix in zip(xs, matrices, strict=True)]
    products = then(_stacked(xs) @ _stacked(matrices))
    return [products[index, :, : matrix.shape[1]] for index, matrix in enumerate(matrices)]


def _stacked(matrices: Sequence[Array]) -> Array:
    """`[count, rows, columns]`, with zeros where a matrix is smaller than the others."""
    rows = max(matrix.shape[0] for matrix in matrices)
    columns = max(matrix.shape[1] for matrix in matrices)
    padded = []
    for matrix in matrices:
        padded.append(jnp.pad(matrix, [(0, rows - len(matrix)), (0, columns - matrix.shape[1])]))
    return jnp.stack(padded)


def small_product(x: Array, matrix: Array) -> Array:
    """`x @ matrix`, for `[..., in]` and `[in, out]`.

    A matrix product is always a kernel of its own on an accelerator. A small one is therefore
    written as a sum, which the compiler can fuse with the operations around it.
    """
    if backend.on_cpu() or x.size * matrix.shape[-1] > MOST_FUSED_PRODUCTS:
        return x @ matrix
    products = x[..., None].astype(jnp.float32) * matrix.astype(jnp.float32)
    return products.sum(axis=-2).astype(jnp.result_type(x, matrix))
