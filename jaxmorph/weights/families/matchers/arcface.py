"""ArcFace as InsightFace_Pytorch stores it, whose names CurricularFace and ReStyle share, and insightface's iresnet."""

import itertools

import numpy as np

from jaxmorph.models.matchers.arcface import ArcFace, ArcFaceSizes
from jaxmorph.weights.families.ocular.resnet import stage_sizes
from jaxmorph.weights.folder import Model
from jaxmorph.weights.names import Table, fill
from jaxmorph.weights.readers.checkpoint import Checkpoint

TRUNK: Table = {
    "trunk.stem.layers.#": "input_layer.{}",
    "trunk.blocks.#.norm1": "body.{}.res_layer.0",
    "trunk.blocks.#.conv1": "body.{}.res_layer.1",
    "trunk.blocks.#.activation": "body.{}.res_layer.2",
    "trunk.blocks.#.conv2": "body.{}.res_layer.3",
    "trunk.blocks.#.norm2": "body.{}.res_layer.4",
    "trunk.blocks.#.squeeze": "body.{}.res_layer.5.fc1",
    "trunk.blocks.#.excite": "body.{}.res_layer.5.fc2",
    "trunk.blocks.#.projection.layers.#": "body.{}.shortcut_layer.{}",
}
HEAD: Table = {
    "feature_norm": "output_layer.0",
    "linear": "output_layer.3",
    "embedding_norm": "output_layer.4",
}
IRESNET_BLOCK = {
    "norm1": "bn1",
    "conv1": "conv1",
    "inner_norm": "bn2",
    "activation": "prelu",
    "conv2": "conv2",
}
IRESNET_BLOCK |= {
    "norm2": "bn3",
    "projection.layers.0": "downsample.0",
    "projection.layers.1": "downsample.1",
}


def trunk_sizes(checkpoint: Checkpoint) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """The width and depth of each stage."""
    blocks = range(checkpoint.last_index(r"body\.(\d+)\..*") + 1)
    runs = itertools.groupby(
        checkpoint[f"body.{block}.res_layer.2.weight"].size for block in blocks
    )
    widths, depths = zip(*((width, len(list(run))) for width, run in runs), strict=True)
    return widths, depths


def recognises(checkpoint: Checkpoint) -> bool:
    return bool(checkpoint.matches(r"body\.\d+\.res_layer\.5\.fc1\.weight"))


def convert(checkpoint: Checkpoint) -> Model:
    sizes = ArcFaceSizes(*trunk_sizes(checkpoint), embedding=checkpoint["output_layer.3.bias"].size)
    return Model("arcface", {"matcher": fill(ArcFace(sizes), checkpoint, {**TRUNK, **HEAD})})


def is_curricularface(checkpoint: Checkpoint) -> bool:
    return "body.0.res_layer.1.weight" in checkpoint and not recognises(checkpoint)


def convert_curricularface(checkpoint: Checkpoint) -> Model:
    size = checkpoint["output_layer.3.bias"].size
    table: dict = {**TRUNK, **HEAD}
    if "output_layer.4.weight" not in checkpoint:  # its last batch norm only standardises
        table |= {
            "embedding_norm.scale": lambda: np.ones(size),
            "embedding_norm.bias": lambda: np.zeros(size),
        }
    sizes = ArcFaceSizes(*trunk_sizes(checkpoint), size, "ir")
    return Model("curricularface", {"matcher": fill(ArcFace(sizes), checkpoint, table)})


def is_iresnet(checkpoint: Checkpoint) -> bool:
    return "layer1.0.prelu.weight" in checkpoint


def convert_iresnet(checkpoint: Checkpoint) -> Model:
    widths, depths = stage_sizes(checkpoint)
    table: dict = {"trunk.stem.layers.#": ("conv1", "bn1", "prelu").__getitem__}
    table |= {"feature_norm": "bn2", "linear": "fc", "embedding_norm": "features"}
    blocks = (
        f"layer{stage}.{block}" for stage, depth in enumerate(depths, 1) for block in range(depth)
    )
    for index, theirs in enumerate(blocks):
        table |= {f"trunk.blocks.{index}.{a}": f"{theirs}.{b}" for a, b in IRESNET_BLOCK.items()}
    sizes = ArcFaceSizes(widths, depths, checkpoint["fc.bias"].size, "iresnet")
    return Model("iresnet", {"matcher": fill(ArcFace(sizes), checkpoint, table)})
