"""Optimisers and their learning-rate schedule, from a config."""

import math
from collections.abc import Callable

import jax
import jax.numpy as jnp
import optax
from jax import Array
from ml_collections import ConfigDict

from jaxmorph.errors import InputError
from jaxmorph.training.optimization.ranger import input_axes, ranger

# Muon's updates are scaled to this size, which is about Adam's, so that like rates suit both.
MUON_UPDATE_RMS = 0.2


def learning_rate(config: ConfigDict, factor: float = 1.0) -> optax.Schedule:
    """A trapezoid: a linear warm-up, a constant rate, and a linear fall to zero.

    With `decay_to`, the fall is exponential instead, and ends at that share of the constant rate.
    """
    settings = config.optimizer
    peak = factor * settings.learning_rate
    if settings.reference_batch:
        peak *= math.sqrt(config.batch_size / settings.reference_batch)

    def schedule(steps_taken: jax.typing.ArrayLike) -> Array:
        rising = (steps_taken + 1) / max(settings.warmup_steps, 1)
        falling: jax.typing.ArrayLike = 1
        if settings.decay_share:
            steps_left = config.total_steps - steps_taken
            falling = steps_left / (settings.decay_share * config.total_steps)
        if settings.decay_to:
            falling = settings.decay_to ** (1 - jnp.minimum(falling, 1))
        return peak * jnp.minimum(jnp.minimum(rising, falling), 1)

    return schedule


def _muon(rate: optax.Schedule, weight_decay: float) -> optax.GradientTransformation:
    """Muon for every kernel, seen as a matrix of inputs by outputs, and Adam for the vectors."""

    def as_matrix(param: Array) -> optax.contrib.MuonDimensionNumbers | None:
        if param.ndim < 2:
            return None
        return optax.contrib.MuonDimensionNumbers(input_axes(param), param.ndim - 1)

    return optax.contrib.muon(
        rate,
        weight_decay=weight_decay,
        muon_weight_dimension_numbers=lambda params: jax.tree.map(as_matrix, params),
        consistent_rms=MUON_UPDATE_RMS,
    )


OPTIMIZERS: dict[str, Callable[..., optax.GradientTransformation]] = {
    "ranger": ranger,
    "adam": optax.adamw,
    "muon": _muon,
}


def make_optimizer(
    config: ConfigDict, rate_factor: float = 1.0, name: str = "", **options: float
) -> optax.GradientTransformation:
    """The optimiser that `config.optimizer` describes.

    A task with several networks can give one of them a multiple of the rate, another optimiser by
    `name`, or `options` of that optimiser, such as Adam's `b1`.
    """
    settings = config.optimizer
    name = name or settings.name
    if name not in OPTIMIZERS:
        raise InputError(f"optimizer.name={name}: choose from {', '.join(OPTIMIZERS)}")
    if settings.decay_to > 1:
        raise InputError(f"optimizer.decay_to={settings.decay_to}: must be from 0 to 1")

    options.setdefault("weight_decay", settings.weight_decay)
    optimizer = OPTIMIZERS[name](learning_rate(config, rate_factor), **options)
    if settings.clip_norm:
        return optax.chain(optax.clip_by_global_norm(settings.clip_norm), optimizer)
    return optimizer
