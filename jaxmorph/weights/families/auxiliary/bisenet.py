"""The face parser of face-parsing.PyTorch."""

from jaxmorph.models.auxiliary.bisenet import BiSeNet
from jaxmorph.models.matchers.base import FixedSizes
from jaxmorph.weights.folder import Model
from jaxmorph.weights.names import Table, fill, nested
from jaxmorph.weights.readers.checkpoint import Checkpoint

UNIT = {"conv": "conv", "norm": "bn"}
BASIC_BLOCK = {
    "first.conv": "conv1",
    "first.norm": "bn1",
    "second.conv": "conv2",
    "second.norm": "bn2",
    "projection.conv": "downsample.0",
    "projection.norm": "downsample.1",
}
REFINEMENT = {
    **nested("features", "conv", UNIT),
    "attention.conv": "conv_atten",
    "attention.norm": "bn_atten",
}
CLASSIFIER = {**nested("features", "conv", UNIT), "logits": "conv_out"}

TABLE: Table = {
    "stem.conv": "cp.resnet.conv1",
    "stem.norm": "cp.resnet.bn1",
    **nested("stages.0.layers.#", "cp.resnet.layer1.{}", BASIC_BLOCK),
    **nested("stages.1.layers.#", "cp.resnet.layer2.{}", BASIC_BLOCK),
    **nested("stages.2.layers.#", "cp.resnet.layer3.{}", BASIC_BLOCK),
    **nested("stages.3.layers.#", "cp.resnet.layer4.{}", BASIC_BLOCK),
    **nested("context", "cp.conv_avg", UNIT),
    **nested("refine32", "cp.arm32", REFINEMENT),
    **nested("smooth32", "cp.conv_head32", UNIT),
    **nested("refine16", "cp.arm16", REFINEMENT),
    **nested("smooth16", "cp.conv_head16", UNIT),
    **nested("fusion.features", "ffm.convblk", UNIT),
    "fusion.squeeze": "ffm.conv1",
    "fusion.excite": "ffm.conv2",
    **nested("classifiers.0", "conv_out", CLASSIFIER),
    **nested("classifiers.1", "conv_out16", CLASSIFIER),
    **nested("classifiers.2", "conv_out32", CLASSIFIER),
}


def recognises(checkpoint: Checkpoint) -> bool:
    return checkpoint.has(r"cp\.arm16\..*")


def convert(checkpoint: Checkpoint) -> Model:
    return Model("bisenet", {"parser": fill(BiSeNet(FixedSizes()), checkpoint, TABLE)})
