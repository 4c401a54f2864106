"""ResNets in torchvision's and timm's names: DOOMGAN's ArcFace file, or an ImageNet classifier without its classes."""

from jaxmorph.models.ocular.resnet import ResNet, ResNetSizes
from jaxmorph.weights.folder import Model
from jaxmorph.weights.names import Table, fill
from jaxmorph.weights.readers.checkpoint import Checkpoint

DOOMGAN_PREFIX = "model_state_dict.backbone."
TABLE: Table = {
    "stem.conv": "conv1",
    "stem.norm": "bn1",
    "stages.#.layers.#.units.layers.#.conv": lambda stage, block, unit: (
        f"layer{stage + 1}.{block}.conv{unit + 1}"
    ),
    "stages.#.layers.#.units.layers.#.norm": lambda stage, block, unit: (
        f"layer{stage + 1}.{block}.bn{unit + 1}"
    ),
    "stages.#.layers.#.projection.conv": lambda stage, block: (
        f"layer{stage + 1}.{block}.downsample.0"
    ),
    "stages.#.layers.#.projection.norm": lambda stage, block: (
        f"layer{stage + 1}.{block}.downsample.1"
    ),
    "output": "fc",
}


def stage_sizes(checkpoint: Checkpoint) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """The width and depth of `layer1`, `layer2`, ..."""
    stages = range(1, checkpoint.last_index(r"layer(\d+)\..*") + 1)
    return (
        tuple(len(checkpoint[f"layer{stage}.0.conv1.weight"]) for stage in stages),
        tuple(checkpoint.last_index(rf"layer{stage}\.(\d+)\..*") + 1 for stage in stages),
    )


def recognises(checkpoint: Checkpoint) -> bool:
    return any(f"{prefix}layer1.0.conv3.weight" in checkpoint for prefix in ("", DOOMGAN_PREFIX))


def convert(checkpoint: Checkpoint) -> Model:
    if "layer1.0.conv3.weight" in checkpoint:
        source, sizes = (
            checkpoint,
            ResNetSizes(224, *stage_sizes(checkpoint), embedding=0, imagenet_input=True),
        )
    else:
        source = checkpoint.under(DOOMGAN_PREFIX)
        sizes = ResNetSizes(256, *stage_sizes(source), embedding=source["fc.bias"].size)
    return Model("ocular_matcher", {"matcher": fill(ResNet(sizes), source, TABLE)})
