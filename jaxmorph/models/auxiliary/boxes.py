"""Arithmetic on a detector's boxes: `[N, 4]` arrays of left, top, right and bottom, in pixels."""

import jax
import jax.numpy as jnp
from jax import Array


def overlaps(boxes: Array, of_smaller: bool = False) -> Array:
    """`[N, N]`: the intersection of every pair, over its union or over the smaller box."""
    ends = jnp.minimum(boxes[:, None, 2:], boxes[:, 2:])
    starts = jnp.maximum(boxes[:, None, :2], boxes[:, :2])
    shared = jnp.maximum(ends - starts, 0).prod(-1)

    areas = jnp.diagonal(shared)
    if of_smaller:
        return shared / jnp.minimum(areas[:, None], areas)
    return shared / (areas[:, None] + areas - shared)


def suppress(scores: Array, clashes: Array) -> Array:
    """Greedy non-maximum suppression: the `[N]` scores, with 0 for each box that is dropped.

    A box stays unless it `clashes` (`[N, N]`) with a better box that stays. That rule is applied to
    all boxes at once until nothing changes, which takes a few rounds instead of one for each box.
    """
    rank = jnp.argsort(jnp.argsort(-scores))
    beats = clashes & (rank[:, None] < rank)  # the row's box beats the column's

    def changed(state: tuple[Array, Array]) -> Array:
        kept, kept_before = state
        return (kept != kept_before).any()

    def apply_rule(state: tuple[Array, Array]) -> tuple[Array, Array]:
        kept, _ = state
        is_candidate = scores > 0
        is_beaten = (beats & kept[:, None]).any(0)
        return is_candidate & ~is_beaten, kept

    kept, _ = jax.lax.while_loop(changed, apply_rule, (scores > 0, jnp.zeros(len(scores), bool)))
    return scores * kept


def shifted(boxes: Array, offsets: Array, inclusive: bool) -> Array:
    """The boxes with their edges moved by `[N, 4]` fractions of their width and height.

    An `inclusive` box counts both of its ends as pixels, and so is one pixel larger.
    """
    sides = boxes[:, 2:] - boxes[:, :2] + int(inclusive)
    return boxes + offsets * jnp.tile(sides, 2)


def squared(boxes: Array) -> Array:
    """The smallest square around each box, with the same centre."""
    centres = (boxes[:, :2] + boxes[:, 2:]) / 2
    half_sides = (boxes[:, 2:] - boxes[:, :2]).max(axis=1, keepdims=True) / 2
    return jnp.concatenate([centres - half_sides, centres + half_sides], axis=1)
