"""A network's variables by name.

Constructors declare only shapes, so building a network is instant. `initialize` or `bind` then gives it values.
"""

from collections.abc import Mapping
from typing import Any, TypeVar

import jax
import numpy as np
from flax import nnx
from jax.typing import DTypeLike

Arrays = dict[str, Any]
Network = TypeVar("Network", bound=nnx.Module)


class Buffer(nnx.Variable):
    """Stored with a network but not learned by gradient."""


def parameter(*shape: int, mean: float = 0.0, std: float = 0.0) -> nnx.Param:
    """A learned array that starts as a normal draw."""
    return nnx.Param(jax.ShapeDtypeStruct(shape, np.float32), initial=(mean, std))


def buffer(*shape: int, mean: float = 0.0, std: float = 0.0) -> Buffer:
    return Buffer(jax.ShapeDtypeStruct(shape, np.float32), initial=(mean, std))


def variables(network: nnx.Module) -> dict[str, nnx.Variable]:
    return {
        ".".join(map(str, path)): node
        for path, node in nnx.iter_graph(network)
        if isinstance(node, nnx.Variable)
    }


def arrays(network: nnx.Module, kind: type = nnx.Variable) -> Arrays:
    return {
        name: node.get_value()
        for name, node in variables(network).items()
        if isinstance(node, kind)
    }


def bind(network: Network, values: Mapping[str, Any]) -> Network:
    """A copy of `network` that holds `values`. Variables not named keep theirs."""
    network = nnx.clone(network)
    targets = variables(network)
    for name, value in values.items():
        targets[name].set_value(value)
    return network


def kernels_as(dtype: DTypeLike, networks: Any) -> Any:
    """Convolution kernels in the type that they are used in, so that they are not cast on every call."""

    def cast(path: Any, leaf: Any) -> Any:
        return (
            leaf.astype(dtype)
            if leaf.ndim >= 4 and "kernel" in jax.tree_util.keystr(path)
            else leaf
        )

    return jax.tree.map_with_path(cast, networks)


def initialize(network: Network, seed: int) -> Network:
    """Draws fresh values with NumPy, which needs no compilation and gives every host the same ones."""
    random = np.random.default_rng(seed)
    values = {}
    for name, variable in variables(network).items():
        mean, std = variable.get_metadata("initial")
        values[name] = np.asarray(
            mean + std * random.standard_normal(variable.get_value().shape, np.float32)
        )
    return bind(network, values)
