"""An ImageNet DenseNet in timm's names, for a detector to start from. Its output starts at zero."""

import numpy as np

from jaxmorph.models.detectors.densenet import DenseNet, DenseNetSizes
from jaxmorph.weights.folder import Model
from jaxmorph.weights.names import Table, fill
from jaxmorph.weights.readers.checkpoint import Checkpoint


def _layer(block: int, layer: int) -> str:
    return f"denseblock{block + 1}.denselayer{layer + 1}"


TRUNK: Table = {
    "stem.conv": "conv0",
    "stem.norm": "norm0",
    "blocks.#.layers.#.narrow.norm": lambda block, layer: f"{_layer(block, layer)}.norm1",
    "blocks.#.layers.#.narrow.conv": lambda block, layer: f"{_layer(block, layer)}.conv1",
    "blocks.#.layers.#.grow.norm": lambda block, layer: f"{_layer(block, layer)}.norm2",
    "blocks.#.layers.#.grow.conv": lambda block, layer: f"{_layer(block, layer)}.conv2",
    "transitions.#.norm": lambda index: f"transition{index + 1}.norm",
    "transitions.#.conv": lambda index: f"transition{index + 1}.conv",
    "norm": "norm5",
}


def recognises(checkpoint: Checkpoint) -> bool:
    return "features.denseblock1.denselayer1.conv1.weight" in checkpoint


def convert(checkpoint: Checkpoint) -> Model:
    source = checkpoint.under("features.")
    depths = []
    for block in range(1, source.last_index(r"denseblock(\d+)\..*") + 1):
        depths.append(source.last_index(rf"denseblock{block}\.denselayer(\d+)\..*"))
    growth = len(source["denseblock1.denselayer1.conv2.weight"])
    network = DenseNet(DenseNetSizes(growth=growth, depths=tuple(depths)))

    table: Table = {
        **TRUNK,
        "output.kernel": lambda: np.zeros_like(source["norm5.bias"]),
        "output.bias": lambda: np.zeros(1),
    }
    return Model("densenet", {"detector": fill(network, source, table)})
