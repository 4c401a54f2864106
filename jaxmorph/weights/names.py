"""The converter's core: fills a network from a checkpoint, by a table of names.

A table's keys are the paths of our layers or variables, in which `#` stands for an index. Its
values say where they are in the checkpoint:

    "blocks.#.conv1": "body.{}.conv1"              a name, in which each {} takes an index
    "convs.#": lambda i: f"conv{i + 1}"            a function of the indices that gives a name,
    "qkv": lambda: ["query", "key", "value"]       or several names, to be joined or stacked,
    "output.bias": lambda: np.zeros(1)             or, for a variable, the finished array

A layer's rule serves all its variables, under PyTorch's names for them. A variable's own rule goes
before its layer's. Kernels that are given by name are turned from PyTorch's layout into ours.
"""

import re
from collections.abc import Callable, Mapping

import numpy as np

from jaxmorph.nn.variables import Network, bind, variables
from jaxmorph.weights.readers.checkpoint import Checkpoint

Source = str | list[str] | np.ndarray
NameRule = str | Callable[..., Source]
Table = Mapping[str, NameRule]

TORCH_FIELDS = {"kernel": "weight", "scale": "weight", "slope": "weight"}  # the rest are the same
STACKED_RANK = 5  # of a variable that holds one convolution kernel for each of several heads
MOST_REPORTED = 3


class TensorError(Exception):
    """What is wrong with the tensors of one variable. Each argument is one fault."""


def nested(ours: str, theirs: str, table: Mapping[str, str]) -> dict[str, str]:
    """The `table` of a block, for the block that we call `ours` and the checkpoint `theirs`."""
    return {f"{ours}.{inner}": f"{theirs}.{source}" for inner, source in table.items()}


def source_of(variable: str, table: Table) -> Source:
    """The full name or names of a variable's tensors in the checkpoint, or its finished array."""
    source = _look_up(variable, table)
    if source is not None:
        return source

    layer, _, field = variable.rpartition(".")
    source = _look_up(layer, table)
    if source is None:
        raise KeyError(f"the name table has no rule for {variable}")

    torch_field = TORCH_FIELDS.get(field, field)
    if isinstance(source, str):
        return f"{source}.{torch_field}"
    return [f"{name}.{torch_field}" for name in source]


def _look_up(path: str, table: Table) -> Source | None:
    """What the first rule that matches `path` gives."""
    for pattern, rule in table.items():
        indices = _indices_in(path, pattern)
        if indices is not None:
            return rule.format(*indices) if isinstance(rule, str) else rule(*indices)
    return None


def _indices_in(path: str, pattern: str) -> list[int] | None:
    """The numbers that `path` has for each `#` of the pattern, or None if it does not match."""
    if "#" not in pattern:
        return [] if path == pattern else None

    match = re.fullmatch(re.escape(pattern).replace(r"\#", r"(\d+)"), path)
    if match is None:
        return None
    return [int(index) for index in match.groups()]


def to_flax(tensor: np.ndarray) -> np.ndarray:
    """A kernel from PyTorch's `[out, in, ...]` to `[..., in, out]`."""
    if tensor.ndim == 5 and len(tensor) == 1:  # rosinality's modulated kernels have a batch axis
        tensor = tensor[0]
    if tensor.ndim < 2:
        return tensor
    return np.moveaxis(tensor, (0, 1), (-1, -2))


def fill(network: Network, checkpoint: Checkpoint, table: Table) -> Network:
    """A copy of `network` with every variable from `checkpoint`. Faults are reported together."""
    values = {}
    faults: list[str] = []
    for name, variable in variables(network).items():
        try:
            values[name] = _value_of(name, variable.get_value().shape, checkpoint, table)
        except TensorError as error:
            faults.extend(error.args)

    if faults:
        reported = faults[:MOST_REPORTED]
        if len(faults) > MOST_REPORTED:
            reported.append(f"and {len(faults) - MOST_REPORTED} more")
        raise checkpoint.error("; ".join(reported))
    return bind(network, values)


def _value_of(
    variable: str, shape: tuple[int, ...], checkpoint: Checkpoint, table: Table
) -> np.ndarray:
    source = source_of(variable, table)
    if isinstance(source, np.ndarray):
        return _joined([source], shape, label=variable)

    names = [source] if isinstance(source, str) else source
    missing = [name for name in names if name not in checkpoint]
    if missing:
        raise TensorError(*[f"tensor {checkpoint.prefix}{name} is missing" for name in missing])

    tensors = [checkpoint[name] for name in names]
    # If several tensors do not fit, the one with the rarest shape is likeliest to be at fault.
    shapes = [tensor.shape for tensor in tensors]
    suspect = names[shapes.index(min(shapes, key=shapes.count))]

    if variable.endswith("kernel"):
        tensors = [to_flax(tensor) for tensor in tensors]
    return _joined(tensors, shape, label=checkpoint.prefix + suspect)


def _joined(tensors: list[np.ndarray], shape: tuple[int, ...], label: str) -> np.ndarray:
    """The tensors as one float32 array of `shape`. Only axes of length 1 may come or go."""
    misfit = TensorError(f"tensor {label} has a shape that does not fit the others")
    if any(tensor.shape != tensors[0].shape for tensor in tensors):
        raise misfit

    if len(shape) == STACKED_RANK:
        value = np.stack(tensors)
    else:
        value = np.concatenate([np.atleast_1d(tensor) for tensor in tensors], axis=-1)
    if np.squeeze(value).shape != tuple(side for side in shape if side != 1):
        raise misfit

    value = np.ascontiguousarray(value.reshape(shape), np.float32)
    if not np.isfinite(value).all():
        raise TensorError(f"tensor {label} holds NaN or infinite values")
    return value
