"""A network's variables by name.

Constructors declare only shapes, so building a network is instant. `initialize` or `bind` then
gives it values. A variable's name is its path of attributes, such as `trunk.blocks.0.conv1.kernel`,
and model folders store it under that name.
"""

from collections.abc import Mapping
from typing import Any, TypeVar

import jax
import numpy as np
from flax import nnx
from jax import Array
from jax.typing import DTypeLike

Arrays = dict[str, Any]  # by name: NumPy arrays, JAX arrays, or only their shapes
Network = TypeVar("Network", bound=nnx.Module)
Tree = TypeVar("Tree")


class Buffer(nnx.Variable):
    """A variable that is stored with a network but not learned by gradient."""


def parameter(*shape: int, mean: float = 0.0, std: float = 0.0) -> nnx.Param:
    """Declares a learned array, which `initialize` draws from a normal distribution."""
    return nnx.Param(jax.ShapeDtypeStruct(shape, np.float32), initial=(mean, std))


def buffer(*shape: int, mean: float = 0.0, std: float = 0.0) -> Buffer:
    """Declares an array that is not learned, which `initialize` draws in the same way."""
    return Buffer(jax.ShapeDtypeStruct(shape, np.float32), initial=(mean, std))


def variables(network: nnx.Module) -> dict[str, nnx.Variable]:
    """Every variable of the network, by name."""
    named = {}
    for path, node in nnx.iter_graph(network):
        if isinstance(node, nnx.Variable):
            name = ".".join(str(part) for part in path)
            named[name] = node
    return named


def arrays(network: nnx.Module, kind: type = nnx.Variable) -> Arrays:
    """The values of the variables of one kind, such as `nnx.Param` or `Buffer`, by name."""
    return {
        name: variable.get_value()
        for name, variable in variables(network).items()
        if isinstance(variable, kind)
    }


def bind(network: Network, values: Mapping[str, Any]) -> Network:
    """A copy of `network` that holds `values`. Variables that are not named keep theirs."""
    network = nnx.clone(network)
    targets = variables(network)
    for name, value in values.items():
        targets[name].set_value(value)
    return network


def initialize(network: Network, seed: int) -> Network:
    """A copy of `network` with fresh values.

    They are drawn with NumPy, which needs no compilation and gives every host the same ones.
    """
    random = np.random.default_rng(seed)
    values = {}
    for name, variable in variables(network).items():
        mean, std = variable.get_metadata("initial")
        draw = random.standard_normal(variable.get_value().shape, np.float32)
        values[name] = np.asarray(mean + std * draw)
    return bind(network, values)


def kernels_as(dtype: DTypeLike, networks: Tree) -> Tree:
    """The networks with their convolution kernels in `dtype`, so that no call has to cast them."""

    def cast(path: jax.tree_util.KeyPath, leaf: Array) -> Array:
        if leaf.ndim >= 4 and "kernel" in jax.tree_util.keystr(path):
            return leaf.astype(dtype)
        return leaf

    return jax.tree.map_with_path(cast, networks)
