"""The converter's core: fills a network from a checkpoint by a table of names.

A table maps the path of one of our layers or variables to its source. `#` stands for an index. A source is a
name, in which `{}` takes the indices, or a function of the indices. That returns a name, a list of names (one per
stacked head), or, for a variable, the finished array.
"""

import re
from collections.abc import Callable, Mapping

import numpy as np

from jaxmorph.nn.variables import Network, bind, variables
from jaxmorph.weights.readers.checkpoint import Checkpoint

Source = str | list[str] | np.ndarray
Table = Mapping[str, str | Callable[..., Source]]

TORCH_FIELDS = {"kernel": "weight", "scale": "weight", "slope": "weight"}


def source_of(variable: str, table: Table) -> Source:
    layer, _, field = variable.rpartition(".")
    for path, suffix in ((variable, ""), (layer, "." + TORCH_FIELDS.get(field, field))):
        for pattern, rule in table.items():
            if ("#" in pattern or pattern == path) and (
                match := re.fullmatch(re.escape(pattern).replace(r"\#", r"(\d+)"), path)
            ):
                indices = [int(index) for index in match.groups()]
                source = rule.format(*indices) if isinstance(rule, str) else rule(*indices)
                if isinstance(source, np.ndarray):
                    return source
                return (
                    source + suffix
                    if isinstance(source, str)
                    else [name + suffix for name in source]
                )
    raise KeyError(f"the name table has no rule for {variable}")


def to_flax(tensor: np.ndarray) -> np.ndarray:
    """A kernel from PyTorch's `[out, in, ...]` to `[..., in, out]`."""
    tensor = tensor[0] if tensor.ndim == 5 and len(tensor) == 1 else tensor
    return np.moveaxis(tensor, (0, 1), (-1, -2)) if tensor.ndim > 1 else tensor


def fill(network: Network, checkpoint: Checkpoint, table: Table) -> Network:
    """`network` with every variable taken from `checkpoint`. All faults are reported at once."""
    values, faults = {}, []
    for name, variable in variables(network).items():
        shape, source = variable.get_value().shape, source_of(name, table)
        if isinstance(source, np.ndarray):
            label, parts = name, [source]
        else:
            names = [source] if isinstance(source, str) else source
            if missing := [each for each in names if each not in checkpoint]:
                faults += [f"tensor {checkpoint.prefix}{each} is missing" for each in missing]
                continue
            shapes = [checkpoint[each].shape for each in names]
            label = (
                checkpoint.prefix + names[shapes.index(min(shapes, key=shapes.count))]
            )  # the odd one out
            parts = [
                to_flax(checkpoint[each]) if name.endswith("kernel") else checkpoint[each]
                for each in names
            ]
        value = None
        if len({part.shape for part in parts}) == 1:
            value = (
                np.stack(parts)
                if len(shape) == 5
                else np.concatenate(list(map(np.atleast_1d, parts)), -1)
            )
        if value is None or np.squeeze(value).shape != tuple(side for side in shape if side != 1):
            faults.append(f"tensor {label} has a shape that does not fit the others")
        elif not np.isfinite(value := np.ascontiguousarray(value.reshape(shape), np.float32)).all():
            faults.append(f"tensor {label} holds NaN or infinite values")
        values[name] = value
    if faults:
        raise checkpoint.error(
            "; ".join(faults[:3]) + (f"; and {len(faults) - 3} more" if len(faults) > 3 else "")
        )
    return bind(network, values)
