"""MTCNN as the mtcnn package stores it: for each stage, an LZ4-compressed joblib list of arrays."""

import pickle
from collections.abc import Iterator, Mapping
from pathlib import Path

import lz4.frame
import numpy as np

from jaxmorph.models.auxiliary.mtcnn import Mtcnn, Stage
from jaxmorph.models.matchers.base import FixedSizes
from jaxmorph.nn.variables import arrays, bind
from jaxmorph.weights.folder import Model

# joblib ends each array's description with its alignment, 16, then builds the wrapper; the raw data follows.
END_OF_DESCRIPTION = pickle.BININT1 + b"\x10" + pickle.SETITEMS + pickle.BUILD


def _stored_order(stage: Stage) -> Iterator[str]:
    for index in range(len(stage.convs)):
        yield from (f"convs.{index}.kernel", f"convs.{index}.bias", f"activations.{index}.slope")
    if stage.dense is not None:
        yield from ("dense.layers.0.kernel", "dense.layers.0.bias", "dense.layers.1.slope")
    for index in range(len(stage.heads)):
        yield from (f"heads.{index}.kernel", f"heads.{index}.bias")


def convert(paths: Mapping[str, Path]) -> Model:
    """Takes files whose hashes have been checked. Their float32 data is read in place, and nothing is unpickled."""
    network = Mtcnn(FixedSizes())
    tensors = {}
    for name, path in paths.items():
        stage, data, position = getattr(network, name), lz4.frame.decompress(path.read_bytes()), 0
        declared = arrays(stage)
        for variable in _stored_order(stage):
            position = data.index(END_OF_DESCRIPTION, position) + len(END_OF_DESCRIPTION)
            position += 1 + data[position]  # a count of padding bytes, then the padding
            array = np.frombuffer(data, "<f4", declared[variable].size, position)
            tensors[f"{name}.{variable}"] = array.reshape(declared[variable].shape)
            position += array.nbytes
    return Model("mtcnn", {"detector": bind(network, tensors)})
