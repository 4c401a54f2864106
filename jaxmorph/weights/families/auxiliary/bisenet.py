"""The face parser of face-parsing.PyTorch."""

from jaxmorph.models.auxiliary.bisenet import BiSeNet
from jaxmorph.models.matchers.base import FixedSizes
from jaxmorph.weights.folder import Model
from jaxmorph.weights.names import Table, fill
from jaxmorph.weights.readers.checkpoint import Checkpoint

CLASSIFIERS = ("conv_out", "conv_out16", "conv_out32")


def _unit(ours: str, conv: str, norm: str) -> Table:
    return {f"{ours}.conv": conv, f"{ours}.norm": norm}


def _table() -> Table:
    table = {
        "fusion.squeeze": "ffm.conv1",
        "fusion.excite": "ffm.conv2",
        **_unit("stem", "cp.resnet.conv1", "cp.resnet.bn1"),
    }
    for stage in range(4):
        ours, theirs = f"stages.{stage}.layers.#", f"cp.resnet.layer{stage + 1}.{{}}"
        table |= _unit(f"{ours}.first", f"{theirs}.conv1", f"{theirs}.bn1")
        table |= _unit(f"{ours}.second", f"{theirs}.conv2", f"{theirs}.bn2")
        table |= _unit(f"{ours}.projection", f"{theirs}.downsample.0", f"{theirs}.downsample.1")
    units = {"context": "cp.conv_avg", "fusion.features": "ffm.convblk"}
    for stride in (16, 32):
        units |= {
            f"refine{stride}.features": f"cp.arm{stride}.conv",
            f"smooth{stride}": f"cp.conv_head{stride}",
        }
        table |= _unit(
            f"refine{stride}.attention", f"cp.arm{stride}.conv_atten", f"cp.arm{stride}.bn_atten"
        )
    for index, name in enumerate(CLASSIFIERS):
        units[f"classifiers.{index}.features"] = f"{name}.conv"
        table[f"classifiers.{index}.logits"] = f"{name}.conv_out"
    for ours, theirs in units.items():
        table |= _unit(ours, f"{theirs}.conv", f"{theirs}.bn")
    return table


def recognises(checkpoint: Checkpoint) -> bool:
    return bool(checkpoint.matches(r"cp\.arm16\..*"))


def convert(checkpoint: Checkpoint) -> Model:
    return Model("bisenet", {"parser": fill(BiSeNet(FixedSizes()), checkpoint, _table())})
