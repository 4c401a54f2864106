"""An ImageNet DenseNet in timm's names, for a detector to start from. Its one output starts at zero."""

import numpy as np

from jaxmorph.models.detectors.densenet import DenseNet, DenseNetSizes
from jaxmorph.weights.folder import Model
from jaxmorph.weights.names import Table, fill
from jaxmorph.weights.readers.checkpoint import Checkpoint


def recognises(checkpoint: Checkpoint) -> bool:
    return "features.denseblock1.denselayer1.conv1.weight" in checkpoint


def convert(checkpoint: Checkpoint) -> Model:
    source = checkpoint.under("features.")
    blocks = range(1, source.last_index(r"denseblock(\d+)\..*") + 1)
    depths = tuple(
        source.last_index(rf"denseblock{block}\.denselayer(\d+)\..*") for block in blocks
    )
    table: Table = {
        "stem.conv": "conv0",
        "stem.norm": "norm0",
        "transitions.#.norm": lambda index: f"transition{index + 1}.norm",
        "transitions.#.conv": lambda index: f"transition{index + 1}.conv",
        "norm": "norm5",
        "output.kernel": lambda: np.zeros_like(source["norm5.bias"]),
        "output.bias": lambda: np.zeros(1),
        **{
            f"blocks.#.layers.#.{ours}.{kind}": lambda i, j, name=f"{kind}{number}": (
                f"denseblock{i + 1}.denselayer{j + 1}.{name}"
            )
            for number, ours in enumerate(("narrow", "grow"), 1)
            for kind in ("norm", "conv")
        },
    }
    sizes = DenseNetSizes(growth=len(source["denseblock1.denselayer1.conv2.weight"]), depths=depths)
    return Model("densenet", {"detector": fill(DenseNet(sizes), source, table)})
