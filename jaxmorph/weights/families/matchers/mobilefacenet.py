"""InsightFace_Pytorch's MobileFaceNet."""

from jaxmorph.models.matchers.base import FixedSizes
from jaxmorph.models.matchers.mobilefacenet import STAGES, MobileFaceNet
from jaxmorph.weights.folder import Model
from jaxmorph.weights.names import Table, fill, nested
from jaxmorph.weights.readers.checkpoint import Checkpoint

UNIT = {"conv": "conv", "norm": "bn", "activation": "prelu"}
BOTTLENECK = {
    **nested("expand", "conv", UNIT),
    **nested("filter", "conv_dw", UNIT),
    "project": "project.conv",
    "norm": "project.bn",
}
STEM_AND_HEAD = {
    **nested("stem.layers.0", "conv1", UNIT),
    **nested("stem.layers.1", "conv2_dw", UNIT),
    **nested("widen", "conv_6_sep", UNIT),
    "pooling_kernel": "conv_6_dw.conv.weight",
    "pooling_norm": "conv_6_dw.bn",
    "linear": "linear",
    "embedding_norm": "bn",
}
# For each stage, the original's names of the halving block and of the list of residual ones.
HALVING_BLOCKS = ("conv_23", "conv_34", "conv_45")
RESIDUAL_BLOCKS = ("conv_3.model", "conv_4.model", "conv_5.model")


def recognises(checkpoint: Checkpoint) -> bool:
    return checkpoint.has(r"conv_6_sep\..*")


def convert(checkpoint: Checkpoint) -> Model:
    network = fill(MobileFaceNet(FixedSizes()), checkpoint, _table())
    return Model("mobilefacenet", {"matcher": network})


def _table() -> Table:
    table = dict(STEM_AND_HEAD)
    for stage, sizes in enumerate(STAGES):
        table |= nested(f"stages.{stage}.layers.0", HALVING_BLOCKS[stage], BOTTLENECK)
        for block in range(sizes.residual_blocks):
            theirs = f"{RESIDUAL_BLOCKS[stage]}.{block}"
            table |= nested(f"stages.{stage}.layers.{block + 1}", theirs, BOTTLENECK)
    return table
