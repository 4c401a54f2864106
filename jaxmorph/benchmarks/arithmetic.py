"""How much arithmetic a program does, and how much the device can."""

import functools
import math
import time
from typing import Any

import jax
import jax.extend
import jax.numpy as jnp

from jaxmorph import backend


def count_operations(jaxpr: Any) -> float:
    """The multiplications and additions in products and convolutions, through loops and over devices."""
    total = 0.0
    for equation in jaxpr.eqns:
        name, params = equation.primitive.name, equation.params
        if name in ("dot_general", "conv_general_dilated"):
            other = equation.invars[1].aval.shape
            if name == "dot_general":
                summed = math.prod(other[axis] for axis in params["dimension_numbers"][0][1])
            else:
                summed = math.prod(other) // other[params["dimension_numbers"].rhs_spec[0]]
            total += 2 * summed * equation.outvars[0].aval.size
        repeats = (
            params["length"]
            if name == "scan"
            else params["mesh"].size
            if name == "shard_map"
            else 1
        )
        total += repeats * sum(map(count_operations, jax.extend.core.jaxprs_in_params(params)))
    return total


@functools.cache
def arithmetic_limit() -> float:
    """One device's operations a second, on a large matrix product."""
    side = 2048 if backend.on_cpu() else 8192
    matrix = jax.random.normal(jax.random.key(0), (side, side), backend.compute_dtype())

    def seconds() -> float:
        started = time.perf_counter()
        jnp.matmul(matrix, matrix).block_until_ready()
        return time.perf_counter() - started

    return 2 * side**3 / min(seconds() for _ in range(15))
