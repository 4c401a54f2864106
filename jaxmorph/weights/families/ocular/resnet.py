"""ResNets in torchvision's and timm's names.

That is DOOMGAN's ArcFace file, or an ImageNet classifier, which is taken without its classes.
"""

from typing import NamedTuple

from jaxmorph.models.ocular.resnet import ResNet, ResNetSizes
from jaxmorph.weights.folder import Model
from jaxmorph.weights.names import fill, nested
from jaxmorph.weights.readers.checkpoint import Checkpoint

DOOMGAN_PREFIX = "model_state_dict.backbone."
DOOMGAN_RESOLUTION = 256
IMAGENET_RESOLUTION = 224
TELLING_TENSOR = "layer1.0.conv3.weight"

STEM_AND_HEAD = {"stem.conv": "conv1", "stem.norm": "bn1", "output": "fc"}
BOTTLENECK = {
    "units.layers.0.conv": "conv1",
    "units.layers.0.norm": "bn1",
    "units.layers.1.conv": "conv2",
    "units.layers.1.norm": "bn2",
    "units.layers.2.conv": "conv3",
    "units.layers.2.norm": "bn3",
    "projection.conv": "downsample.0",
    "projection.norm": "downsample.1",
}


class WidthsAndDepths(NamedTuple):
    widths: tuple[int, ...]
    depths: tuple[int, ...]


def stage_sizes(checkpoint: Checkpoint) -> WidthsAndDepths:
    """The sizes of the stages that are named `layer1`, `layer2` and so on."""
    widths = []
    depths = []
    for stage in range(1, checkpoint.last_index(r"layer(\d+)\..*") + 1):
        widths.append(len(checkpoint[f"layer{stage}.0.conv1.weight"]))
        depths.append(checkpoint.last_index(rf"layer{stage}\.(\d+)\..*") + 1)
    return WidthsAndDepths(tuple(widths), tuple(depths))


def recognises(checkpoint: Checkpoint) -> bool:
    return TELLING_TENSOR in checkpoint or TELLING_TENSOR in checkpoint.under(DOOMGAN_PREFIX)


def convert(checkpoint: Checkpoint) -> Model:
    if TELLING_TENSOR in checkpoint:
        source = checkpoint
        widths, depths = stage_sizes(source)
        sizes = ResNetSizes(IMAGENET_RESOLUTION, widths, depths, embedding=0, imagenet_input=True)
    else:
        source = checkpoint.under(DOOMGAN_PREFIX)
        widths, depths = stage_sizes(source)
        sizes = ResNetSizes(DOOMGAN_RESOLUTION, widths, depths, embedding=source["fc.bias"].size)

    table = dict(STEM_AND_HEAD)
    for stage in range(len(widths)):
        table |= nested(f"stages.{stage}.layers.#", f"layer{stage + 1}" + ".{}", BOTTLENECK)
    return Model("ocular_matcher", {"matcher": fill(ResNet(sizes), source, table)})
