"""MTCNN as the mtcnn package stores it: for each stage, an LZ4-compressed joblib list of arrays."""

import pickle
from collections.abc import Mapping
from pathlib import Path

import lz4.frame
import numpy as np

from jaxmorph.models.auxiliary.mtcnn import CascadeStage, Mtcnn
from jaxmorph.models.matchers.base import FixedSizes
from jaxmorph.nn.variables import arrays, bind
from jaxmorph.weights.folder import Model

# joblib ends each array's description with its alignment, 16, and then builds the wrapper. After
# that come a count of padding bytes, the padding, and the raw data.
END_OF_DESCRIPTION = pickle.BININT1 + b"\x10" + pickle.SETITEMS + pickle.BUILD


def convert(paths: Mapping[str, Path]) -> Model:
    """Takes the files of `pnet`, `rnet` and `onet`, whose hashes have been checked."""
    network = Mtcnn(FixedSizes())
    values = {}
    for stage_name, path in paths.items():
        for name, value in _read_stage(getattr(network, stage_name), path).items():
            values[f"{stage_name}.{name}"] = value
    return Model("mtcnn", {"detector": bind(network, values)})


def _read_stage(stage: CascadeStage, path: Path) -> dict[str, np.ndarray]:
    """The shapes are known, so the float32 data is read in place and nothing is unpickled."""
    data = lz4.frame.decompress(path.read_bytes())
    declared = arrays(stage)

    values = {}
    position = 0
    for name in _stored_order(stage):
        position = data.index(END_OF_DESCRIPTION, position) + len(END_OF_DESCRIPTION)
        padding = data[position]
        position += 1 + padding

        flat = np.frombuffer(data, "<f4", count=declared[name].size, offset=position)
        values[name] = flat.reshape(declared[name].shape)
        position += flat.nbytes
    return values


def _stored_order(stage: CascadeStage) -> list[str]:
    names = []
    for index in range(len(stage.convs)):
        names += [f"convs.{index}.kernel", f"convs.{index}.bias", f"activations.{index}.slope"]
    if stage.dense is not None:
        names += ["dense.layers.0.kernel", "dense.layers.0.bias", "dense.layers.1.slope"]
    for index in range(len(stage.heads)):
        names += [f"heads.{index}.kernel", f"heads.{index}.bias"]
    return names
