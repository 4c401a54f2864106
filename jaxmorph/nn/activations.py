"""Activation functions."""

import jax
import jax.numpy as jnp
from flax import nnx
from jax import Array

from jaxmorph.nn.variables import parameter


@jax.custom_jvp
def relu(x: Array) -> Array:
    """max(x, 0), with a gradient that looks at the result and not at `x`.

    Nothing else then needs `x`, so cuDNN can apply the ReLU inside the convolution before it.
    """
    return jnp.maximum(x, 0)


def _relu_tangent(tangent: Array, result: Array, x: Array) -> Array:
    # XLA would rewrite `result > 0` as `x > 0`.
    return jnp.where(result != 0, tangent, 0)


relu.defjvps(_relu_tangent)


class PReLU(nnx.Module):
    """A leaky ReLU that learns a slope for each channel (He et al. 2015)."""

    def __init__(self, channels: int) -> None:
        self.slope = parameter(channels, mean=0.25)

    def __call__(self, x: Array) -> Array:
        """`[..., C]` to the same shape: x where it is positive, and slope * x elsewhere."""
        return jnp.where(x > 0, x, x * self.slope[...].astype(x.dtype))
