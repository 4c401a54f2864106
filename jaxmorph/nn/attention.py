"""Dot-product attention (Vaswani et al. 2017), with a gradient that keeps little in memory."""

import functools

import jax
import jax.numpy as jnp
from jax import Array

Saved = tuple[Array, Array, Array]  # the queries, the keys and the attention weights


def attend(q: Array, k: Array, v: Array, scale: float) -> Array:
    """softmax(scale q k^T) v, for `[..., tokens, channels]` arrays. The softmax is in float32."""
    return _weights(q, k, scale) @ v


@functools.partial(jax.custom_vjp, nondiff_argnums=(2,))
def _weights(q: Array, k: Array, scale: float) -> Array:
    """`[..., tokens, tokens]`, rounded to the type of `q`."""
    logits = jnp.matmul(q, k.mT, preferred_element_type=jnp.float32)
    return jax.nn.softmax(scale * logits).astype(q.dtype)


def _weights_forward(q: Array, k: Array, scale: float) -> tuple[Array, Saved]:
    weights = _weights(q, k, scale)
    return weights, (q, k, weights)


def _weights_backward(scale: float, saved: Saved, gradient: Array) -> tuple[Array, Array]:
    """The softmax's gradient, p (g - sum(p g)), from the rounded weights p.

    JAX's own would keep a float32 map of tokens by tokens, and multiply by another.
    """
    q, k, rounded = saved
    weights = rounded.astype(jnp.float32)

    # Rounded weights no longer sum to exactly 1, hence the division.
    weighted_sum = (gradient * weights).sum(-1, keepdims=True)
    centred = gradient - weighted_sum / weights.sum(-1, keepdims=True)
    logits_gradient = (scale * weights * centred).astype(q.dtype)

    return logits_gradient @ k, logits_gradient.mT @ q


_weights.defvjp(_weights_forward, _weights_backward)
