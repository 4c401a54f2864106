"""DOOMGAN's dynamic weighting (Eq. 13 to 16), for the losses that cannot be negative."""

from collections.abc import Mapping, Sequence

import jax.numpy as jnp
from jax import Array

INITIAL = {
    "ms_ssim": 30,
    "perceptual": 50,
    "reconstruction": 10,
    "identity": 50,
    "identity_difference": 40,
}
RATE = 0.05
FLOOR = 0.05  # a loss that nears zero would otherwise take all the weight


def initial_weights(names: Sequence[str]) -> dict[str, Array]:
    return {
        name: jnp.float32(INITIAL[name] / sum(INITIAL[each] for each in names)) for name in names
    }


def adjusted(weights: Mapping[str, Array], losses: Mapping[str, Array]) -> dict[str, Array]:
    """The weights, moved towards the inverses of their losses. They add up to 1."""
    inverses = {name: 1 / jnp.maximum(losses[name], FLOOR) for name in weights}
    return {
        name: weight + RATE * (inverses[name] / sum(inverses.values()) - weight)
        for name, weight in weights.items()
    }
