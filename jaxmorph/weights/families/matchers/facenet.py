"""facenet-pytorch's InceptionResnetV1. Its classifier is not used."""

from jaxmorph.models.matchers.base import FixedSizes
from jaxmorph.models.matchers.facenet import FaceNet
from jaxmorph.weights.folder import Model
from jaxmorph.weights.names import Table, fill
from jaxmorph.weights.readers.checkpoint import Checkpoint

STEM = {"early": ("1a", "2a", "2b"), "late": ("3b", "4a", "4b")}


def _table(network: FaceNet) -> Table:
    table = {"linear": "last_linear", "embedding_norm": "last_bn"}
    units = {
        f"{part}.layers.{i}": f"conv2d_{name}"
        for part, names in STEM.items()
        for i, name in enumerate(names)
    }
    blocks = [
        ("reduction_a", "mixed_6a", network.reduction_a),
        ("reduction_b", "mixed_7a", network.reduction_b),
        ("last_block", "block8", network.last_block),
    ]
    for number, name in enumerate(("blocks_a", "blocks_b", "blocks_c"), 1):
        blocks.append(
            (f"{name}.layers.#", f"repeat_{number}.{{}}", getattr(network, name).layers[0])
        )
    for ours, theirs, block in blocks:
        table[f"{ours}.mix"] = f"{theirs}.conv2d"
        for index, branch in enumerate(block.branches):  # type: ignore[attr-defined]
            units[f"{ours}.branches.{index}.layers.#"] = f"{theirs}.branch{index}" + ".{}" * (
                len(branch.layers) > 1
            )
    return table | {
        f"{ours}.{a}": f"{theirs}.{b}"
        for ours, theirs in units.items()
        for a, b in (("conv", "conv"), ("norm", "bn"))
    }


def recognises(checkpoint: Checkpoint) -> bool:
    return bool(checkpoint.matches(r"mixed_6a\..*") and checkpoint.matches(r"repeat_1\..*"))


def convert(checkpoint: Checkpoint) -> Model:
    network = FaceNet(FixedSizes())
    return Model("facenet", {"matcher": fill(network, checkpoint, _table(network))})
