"""Ranger, the optimiser of ReStyle. It is three methods in a row:

1. Gradient centralisation (Yong et al. 2020) removes the mean of each filter's gradient.
2. Rectified Adam (Liu et al. 2020) divides by the gradients' size only once that is well estimated.
3. Lookahead (Zhang et al. 2019) keeps slow weights. Every few steps they move halfway to the fast
   ones, which then start again from there.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

RECTIFICATION_THRESHOLD = 5  # of rho
STACKED_KERNEL_RANK = 5  # `[heads, h, w, inputs, outputs]`


class RangerState(NamedTuple):
    taken: Array  # steps
    mean: optax.Updates  # the moving average of the gradients
    square: optax.Updates  # and that of their squares
    slow: optax.Params  # Lookahead's weights


def input_axes(kernel: Array) -> tuple[int, ...]:
    """The axes of one filter: all but that of the outputs, and that of stacked heads."""
    first = 1 if kernel.ndim == STACKED_KERNEL_RANK else 0
    return tuple(range(first, kernel.ndim - 1))


def ranger(
    learning_rate: optax.ScalarOrSchedule,
    b1: float = 0.95,
    b2: float = 0.999,
    eps: float = 1e-5,
    weight_decay: float = 0.0,
    sync_period: int = 6,
    slow_step: float = 0.5,
) -> optax.GradientTransformation:
    """The defaults are ReStyle's. Lookahead acts once in `sync_period` steps."""

    def init(params: optax.Params) -> RangerState:
        return RangerState(
            taken=jnp.zeros((), jnp.int32),
            mean=optax.tree.zeros_like(params),
            square=optax.tree.zeros_like(params),
            slow=jax.tree.map(jnp.copy, params),
        )

    def update(
        gradients: optax.Updates, state: RangerState, params: optax.Params | None = None
    ) -> tuple[optax.Updates, RangerState]:
        rate = learning_rate(state.taken) if callable(learning_rate) else learning_rate
        t = state.taken + 1

        gradients = jax.tree.map(_centralised, gradients)
        mean = optax.tree.update_moment(gradients, state.mean, b1, 1)
        square = optax.tree.update_moment(gradients, state.square, b2, 2)
        is_rectified, gain = _rectification(t, b2)

        def adam_step(param: Array, mean: Array, square: Array) -> Array:
            scaled = mean * jnp.where(is_rectified, gain / (jnp.sqrt(square) + eps), 1)
            direction = scaled / _bias_correction(t, b1)
            return -rate * (direction + weight_decay * param)

        steps = jax.tree.map(adam_step, params, mean, square)
        is_sync = t % sync_period == 0

        def next_slow(slow: Array, param: Array, step: Array) -> Array:
            return jnp.where(is_sync, slow + slow_step * (param + step - slow), slow)

        def change(slow: Array, param: Array, step: Array) -> Array:
            return jnp.where(is_sync, slow - param, step)

        slow = jax.tree.map(next_slow, state.slow, params, steps)
        return jax.tree.map(change, slow, params, steps), RangerState(t, mean, square, slow)

    return optax.GradientTransformation(init, update)


def _centralised(gradient: Array) -> Array:
    if gradient.ndim < 2:
        return gradient
    return gradient - gradient.mean(input_axes(gradient), keepdims=True)


def _bias_correction(t: Array, decay: float) -> Array:
    """1 - decay^t."""
    return -jnp.expm1(t * np.log(decay))


def _rectification(t: Array, b2: float) -> tuple[Array, Array]:
    """Whether step `t` divides by the gradients' size, and its gain if so.

    gain^2 = (1 - b2^t) (rho - 4) (rho - 2) rho_max / ((rho_max - 4) (rho_max - 2) rho)
    """
    rho_max = 2 / (1 - b2) - 1
    rho = _average_length(t, b2, rho_max)
    correction = _bias_correction(t, b2)
    is_rectified = rho > RECTIFICATION_THRESHOLD

    # The gain is unused while rho is small, but must not be NaN.
    numerator = correction * jnp.maximum(rho - 4, 0) * jnp.abs(rho - 2) * rho_max
    denominator = (rho_max - 4) * (rho_max - 2) * rho
    return is_rectified, jnp.sqrt(numerator / denominator)


def _average_length(t: Array, b2: float, rho_max: float) -> Array:
    """rho = rho_max - 2 t b2^t / (1 - b2^t), the number of gradients that `square` averages.

    In float32 that difference cancels badly in the first steps. So it is rewritten with
    u = -t log(b2) in terms of 1 - u / (e^u - 1), for which a series is exact while u is small.
    """
    log_b2 = np.log(b2)
    u = -t * log_b2
    is_small = u < 0.1
    series = u / 2 - u**2 / 12 + u**4 / 720
    closed_form = 1 - u / jnp.expm1(jnp.minimum(u, 80))  # e^u would overflow
    return (rho_max + 2 / log_b2) - 2 / log_b2 * jnp.where(is_small, series, closed_form)
