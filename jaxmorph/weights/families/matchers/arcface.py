"""ArcFace and its relatives.

InsightFace_Pytorch's names serve its ArcFace, CurricularFace, and the trunks of the inversion
encoders. insightface's own `iresnet` has torchvision's style of names.
"""

import itertools

import numpy as np

from jaxmorph.models.matchers.arcface import ArcFace, ArcFaceSizes
from jaxmorph.weights.families.ocular.resnet import WidthsAndDepths, stage_sizes
from jaxmorph.weights.folder import Model
from jaxmorph.weights.names import NameRule, fill, nested
from jaxmorph.weights.readers.checkpoint import Checkpoint

TRUNK = {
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
HEAD = {
    "feature_norm": "output_layer.0",
    "linear": "output_layer.3",
    "embedding_norm": "output_layer.4",
}

IRESNET_STEM_AND_HEAD = {
    "trunk.stem.layers.0": "conv1",
    "trunk.stem.layers.1": "bn1",
    "trunk.stem.layers.2": "prelu",
    "feature_norm": "bn2",
    "linear": "fc",
    "embedding_norm": "features",
}
IRESNET_BLOCK = {
    "norm1": "bn1",
    "conv1": "conv1",
    "inner_norm": "bn2",
    "activation": "prelu",
    "conv2": "conv2",
    "norm2": "bn3",
    "projection.layers.0": "downsample.0",
    "projection.layers.1": "downsample.1",
}


def trunk_sizes(checkpoint: Checkpoint) -> WidthsAndDepths:
    """The blocks are numbered straight through, so a stage is a run of blocks of one width."""
    blocks = range(checkpoint.last_index(r"body\.(\d+)\..*") + 1)
    block_widths = [checkpoint[f"body.{block}.res_layer.2.weight"].size for block in blocks]

    widths = []
    depths = []
    for width, run in itertools.groupby(block_widths):
        widths.append(width)
        depths.append(len(list(run)))
    return WidthsAndDepths(tuple(widths), tuple(depths))


def recognises(checkpoint: Checkpoint) -> bool:
    return checkpoint.has(r"body\.\d+\.res_layer\.5\.fc1\.weight")


def convert(checkpoint: Checkpoint) -> Model:
    widths, depths = trunk_sizes(checkpoint)
    sizes = ArcFaceSizes(widths, depths, checkpoint["output_layer.3.bias"].size, variant="ir_se")
    return Model("arcface", {"matcher": fill(ArcFace(sizes), checkpoint, TRUNK | HEAD)})


def is_curricularface(checkpoint: Checkpoint) -> bool:
    """It has ArcFace's names, but no squeeze-and-excitation."""
    return "body.0.res_layer.1.weight" in checkpoint and not recognises(checkpoint)


def convert_curricularface(checkpoint: Checkpoint) -> Model:
    embedding = checkpoint["output_layer.3.bias"].size
    widths, depths = trunk_sizes(checkpoint)
    sizes = ArcFaceSizes(widths, depths, embedding, variant="ir")

    table: dict[str, NameRule] = {**TRUNK, **HEAD}
    if "output_layer.4.weight" not in checkpoint:  # its last batch norm only standardises
        table["embedding_norm.scale"] = lambda: np.ones(embedding)
        table["embedding_norm.bias"] = lambda: np.zeros(embedding)
    return Model("curricularface", {"matcher": fill(ArcFace(sizes), checkpoint, table)})


def is_iresnet(checkpoint: Checkpoint) -> bool:
    return "layer1.0.prelu.weight" in checkpoint


def convert_iresnet(checkpoint: Checkpoint) -> Model:
    widths, depths = stage_sizes(checkpoint)
    sizes = ArcFaceSizes(widths, depths, checkpoint["fc.bias"].size, variant="iresnet")

    their_blocks = []
    for stage, depth in enumerate(depths, start=1):
        their_blocks += [f"layer{stage}.{block}" for block in range(depth)]

    table = dict(IRESNET_STEM_AND_HEAD)
    for index, theirs in enumerate(their_blocks):
        table |= nested(f"trunk.blocks.{index}", theirs, IRESNET_BLOCK)
    return Model("iresnet", {"matcher": fill(ArcFace(sizes), checkpoint, table)})
