"""Optimisers and learning-rate schedules, from a config."""

import math
from typing import Any

import jax
import jax.numpy as jnp
import optax
from jax import Array
from ml_collections import ConfigDict

from jaxmorph.errors import InputError
from jaxmorph.training.optimization.ranger import input_axes, ranger


def learning_rate(config: ConfigDict, factor: float = 1.0) -> optax.Schedule:
    settings = config.optimizer
    peak = (
        factor
        * settings.learning_rate
        * math.sqrt(config.batch_size / (settings.reference_batch or config.batch_size))
    )

    def schedule(count: Any) -> Array:
        rising = (count + 1) / max(settings.warmup_steps, 1)
        falling = (
            (config.total_steps - count) / (settings.decay_share * config.total_steps)
            if settings.decay_share
            else 1
        )
        return peak * jnp.minimum(jnp.minimum(rising, falling), 1)

    return schedule


def _muon(rate: optax.Schedule, weight_decay: float) -> optax.GradientTransformation:
    def dimensions(params: Any) -> Any:
        numbers = optax.contrib.MuonDimensionNumbers
        return jax.tree.map(
            lambda p: numbers(input_axes(p), p.ndim - 1) if p.ndim > 1 else None, params
        )

    return optax.contrib.muon(
        rate,
        weight_decay=weight_decay,
        muon_weight_dimension_numbers=dimensions,
        consistent_rms=0.2,
    )


OPTIMIZERS: dict[str, Any] = {"ranger": ranger, "adam": optax.adamw, "muon": _muon}


def make_optimizer(
    config: ConfigDict, rate_factor: float = 1.0, name: str = "", **options: float
) -> optax.GradientTransformation:
    settings, name = config.optimizer, name or config.optimizer.name
    if name not in OPTIMIZERS:
        raise InputError(f"optimizer.name={name}: choose from {', '.join(OPTIMIZERS)}")
    optimizer = OPTIMIZERS[name](
        learning_rate(config, rate_factor), **{"weight_decay": settings.weight_decay} | options
    )
    return (
        optax.chain(optax.clip_by_global_norm(settings.clip_norm), optimizer)
        if settings.clip_norm
        else optimizer
    )
