"""InsightFace_Pytorch's MobileFaceNet."""

from jaxmorph.models.matchers.base import FixedSizes
from jaxmorph.models.matchers.mobilefacenet import STAGES, MobileFaceNet
from jaxmorph.weights.folder import Model
from jaxmorph.weights.names import Table, fill
from jaxmorph.weights.readers.checkpoint import Checkpoint

UNIT = {"conv": "conv", "norm": "bn", "activation": "prelu"}


def _table() -> Table:
    table = {"pooling_kernel": "conv_6_dw.conv.weight", "pooling_norm": "conv_6_dw.bn"}
    table |= {"linear": "linear", "embedding_norm": "bn"}
    units = {"stem.layers.0": "conv1", "stem.layers.1": "conv2_dw", "widen": "conv_6_sep"}
    for stage, (*_, depth) in enumerate(STAGES):
        names = [
            f"conv_{stage + 2}{stage + 3}",
            *(f"conv_{stage + 3}.model.{block}" for block in range(depth)),
        ]
        for block, theirs in enumerate(names):
            ours = f"stages.{stage}.layers.{block}"
            units |= {f"{ours}.expand": f"{theirs}.conv", f"{ours}.filter": f"{theirs}.conv_dw"}
            table |= {
                f"{ours}.project": f"{theirs}.project.conv",
                f"{ours}.norm": f"{theirs}.project.bn",
            }
    return table | {
        f"{ours}.{a}": f"{theirs}.{b}" for ours, theirs in units.items() for a, b in UNIT.items()
    }


def recognises(checkpoint: Checkpoint) -> bool:
    return bool(checkpoint.matches(r"conv_6_sep\..*"))


def convert(checkpoint: Checkpoint) -> Model:
    return Model(
        "mobilefacenet", {"matcher": fill(MobileFaceNet(FixedSizes()), checkpoint, _table())}
    )
