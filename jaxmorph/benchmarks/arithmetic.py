"""How much arithmetic a program does, and how much the device can."""

import functools
import math
import time
from typing import Any

import jax
import jax.numpy as jnp
from jax.extend.core import ClosedJaxpr, Jaxpr, jaxprs_in_params

from jaxmorph import backend

TRIES = 15


def count_operations(jaxpr: Jaxpr | ClosedJaxpr) -> float:
    """The multiplications and additions in products and convolutions, on all devices together."""
    total = 0.0
    for equation in jaxpr.eqns:
        inner = sum(map(count_operations, jaxprs_in_params(equation.params)))
        total += _own_operations(equation) + _repeats(equation) * inner
    return total


def _own_operations(equation: Any) -> int:
    if equation.primitive.name not in ("dot_general", "conv_general_dilated"):
        return 0
    dimensions = equation.params["dimension_numbers"]
    kernel_shape = equation.invars[1].aval.shape
    if equation.primitive.name == "dot_general":
        (_, summed_axes), _ = dimensions
        terms = math.prod(kernel_shape[axis] for axis in summed_axes)
    else:
        output_axis = dimensions.rhs_spec[0]
        terms = math.prod(kernel_shape) // kernel_shape[output_axis]
    return 2 * terms * equation.outvars[0].aval.size


def _repeats(equation: Any) -> int:
    """How often the equation runs the programs inside it."""
    if equation.primitive.name == "scan":
        return equation.params["length"]
    if equation.primitive.name == "shard_map":
        return equation.params["mesh"].size
    return 1


@functools.cache
def arithmetic_limit() -> float:
    """One device's operations a second, on a large matrix product."""
    side = 2048 if jax.default_backend() == "cpu" else 8192
    matrix = jax.random.normal(jax.random.key(0), (side, side), backend.compute_dtype())

    def seconds() -> float:
        started = time.perf_counter()
        jnp.matmul(matrix, matrix).block_until_ready()
        return time.perf_counter() - started

    return 2 * side**3 / min(seconds() for _ in range(TRIES))
