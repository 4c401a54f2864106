"""dlib's face recognition ResNet.

Each of its convolutions, `con.N`, is followed by a fixed scale and shift, `affine.N`. The two are
folded into one convolution here.
"""

import numpy as np

from jaxmorph.models.matchers.base import FixedSizes
from jaxmorph.models.matchers.dlib_resnet import DlibResNet
from jaxmorph.weights.folder import Model
from jaxmorph.weights.names import Table, fill, to_flax
from jaxmorph.weights.readers.checkpoint import Checkpoint


def recognises(checkpoint: Checkpoint) -> bool:
    return "con.0.weight" in checkpoint


def convert(checkpoint: Checkpoint) -> Model:
    def kernel(layer: int) -> np.ndarray:
        scale = checkpoint[f"affine.{layer}.weight"]
        return to_flax(checkpoint[f"con.{layer}.weight"]) * scale

    def bias(layer: int) -> np.ndarray:
        scale = checkpoint[f"affine.{layer}.weight"]
        shift = checkpoint[f"affine.{layer}.bias"]
        return checkpoint[f"con.{layer}.bias"] * scale + shift

    # Our blocks count from 0, and their convolutions from 1.
    table: Table = {
        "stem.kernel": lambda: kernel(0),
        "stem.bias": lambda: bias(0),
        "blocks.#.conv#.kernel": lambda block, conv: kernel(2 * block + conv),
        "blocks.#.conv#.bias": lambda block, conv: bias(2 * block + conv),
        "linear": "fc.0",
    }
    return Model("dlib", {"matcher": fill(DlibResNet(FixedSizes()), checkpoint, table)})
