"""Ranger, as ReStyle uses it: gradient centralisation, rectified Adam and Lookahead."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

RECTIFICATION_THRESHOLD = 5


class RangerState(NamedTuple):
    taken: Array
    mean: Any
    square: Any
    slow: Any


def input_axes(kernel: Array) -> tuple[int, ...]:
    """All axes but the output one and, in a kernel of rank 5, the one that stacks heads."""
    return tuple(range(kernel.ndim == 5, kernel.ndim - 1))


def ranger(
    learning_rate: optax.ScalarOrSchedule,
    b1: float = 0.95,
    b2: float = 0.999,
    eps: float = 1e-5,
    weight_decay: float = 0.0,
    sync_period: int = 6,
    slow_step: float = 0.5,
) -> optax.GradientTransformation:
    longest = 2 / (1 - b2) - 1

    def average_length(t: Array) -> Array:
        """RAdam's rho. The closed form cancels badly in float32 at first, where its series is exact instead."""
        u = -t * np.log(b2)
        ratio = jnp.where(
            u < 0.1, u / 2 - u**2 / 12 + u**4 / 720, 1 - u / jnp.expm1(jnp.minimum(u, 80))
        )
        return (longest + 2 / np.log(b2)) - 2 / np.log(b2) * ratio

    def init(params: Any) -> RangerState:
        zeros = optax.tree.zeros_like
        return RangerState(
            jnp.zeros((), jnp.int32), zeros(params), zeros(params), jax.tree.map(jnp.copy, params)
        )

    def update(gradients: Any, state: RangerState, params: Any = None) -> tuple[Any, RangerState]:
        rate = learning_rate(state.taken) if callable(learning_rate) else learning_rate
        t = state.taken + 1
        gradients = jax.tree.map(
            lambda g: g - g.mean(input_axes(g), keepdims=True) if g.ndim > 1 else g, gradients
        )
        mean = optax.tree.update_moment(gradients, state.mean, b1, 1)
        square = optax.tree.update_moment(gradients, state.square, b2, 2)

        rho, q = average_length(t), -jnp.expm1(t * np.log(b2))
        rectified = rho > RECTIFICATION_THRESHOLD
        gain = jnp.sqrt(
            q
            * jnp.maximum(rho - 4, 0)
            * jnp.abs(rho - 2)
            * longest
            / ((longest - 4) * (longest - 2) * rho)
        )

        def step(p: Array, m: Array, v: Array) -> Array:
            direction = (
                m * jnp.where(rectified, gain / (jnp.sqrt(v) + eps), 1) / -jnp.expm1(t * np.log(b1))
            )
            return -rate * (direction + weight_decay * p)

        steps = jax.tree.map(step, params, mean, square)
        sync = t % sync_period == 0
        slow = jax.tree.map(
            lambda s, p, d: jnp.where(sync, s + slow_step * (p + d - s), s),
            state.slow,
            params,
            steps,
        )
        updates = jax.tree.map(lambda s, p, d: jnp.where(sync, s - p, d), slow, params, steps)
        return updates, RangerState(t, mean, square, slow)

    return optax.GradientTransformation(init, update)
