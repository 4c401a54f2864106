"""facenet-pytorch's InceptionResnetV1. Its classifier is not used."""

from jaxmorph.models.matchers.base import FixedSizes
from jaxmorph.models.matchers.facenet import FaceNet
from jaxmorph.weights.folder import Model
from jaxmorph.weights.names import Table, fill, nested
from jaxmorph.weights.readers.checkpoint import Checkpoint

UNIT = {"conv": "conv", "norm": "bn"}

# The original numbers the units of a branch, unless there is only one.
BLOCK = {
    **nested("branches.0.layers.0", "branch0", UNIT),
    **nested("branches.1.layers.#", "branch1.{}", UNIT),
    **nested("branches.2.layers.#", "branch2.{}", UNIT),
    "mix": "conv2d",
}
BLOCK_WITH_A_LONG_FIRST_BRANCH = nested("branches.#.layers.#", "branch{}.{}", UNIT)

TABLE: Table = {
    **nested("early.layers.0", "conv2d_1a", UNIT),
    **nested("early.layers.1", "conv2d_2a", UNIT),
    **nested("early.layers.2", "conv2d_2b", UNIT),
    **nested("late.layers.0", "conv2d_3b", UNIT),
    **nested("late.layers.1", "conv2d_4a", UNIT),
    **nested("late.layers.2", "conv2d_4b", UNIT),
    **nested("blocks_a.layers.#", "repeat_1.{}", BLOCK),
    **nested("reduction_a", "mixed_6a", BLOCK),
    **nested("blocks_b.layers.#", "repeat_2.{}", BLOCK),
    **nested("reduction_b", "mixed_7a", BLOCK_WITH_A_LONG_FIRST_BRANCH),
    **nested("blocks_c.layers.#", "repeat_3.{}", BLOCK),
    **nested("last_block", "block8", BLOCK),
    "linear": "last_linear",
    "embedding_norm": "last_bn",
}


def recognises(checkpoint: Checkpoint) -> bool:
    return checkpoint.has(r"mixed_6a\..*") and checkpoint.has(r"repeat_1\..*")


def convert(checkpoint: Checkpoint) -> Model:
    return Model("facenet", {"matcher": fill(FaceNet(FixedSizes()), checkpoint, TABLE)})
