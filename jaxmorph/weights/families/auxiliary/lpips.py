"""LPIPS: torchvision's AlexNet or VGG16 file together with the lpips package's linear weights."""

from jaxmorph.models.auxiliary.lpips import Lpips, LpipsSizes
from jaxmorph.weights.families.auxiliary import vgg
from jaxmorph.weights.folder import Model
from jaxmorph.weights.names import Table, fill
from jaxmorph.weights.readers.checkpoint import Checkpoint

STAGE_STARTS = {"alex": (0, 3, 6, 8, 10), "vgg": (0, 5, 10, 17, 24)}


def recognises(checkpoint: Checkpoint) -> bool:
    return (
        "features.0.weight" in checkpoint and not vgg.recognises(checkpoint)
    ) or "lin0.model.1.weight" in checkpoint


def convert(checkpoint: Checkpoint) -> Model:
    if not checkpoint.matches(r"features\..*") or not checkpoint.matches(r"lin\d\..*"):
        raise checkpoint.error(
            "LPIPS needs two files: torchvision's AlexNet or VGG16, and lpips's alex.pth or vgg.pth"
        )
    backbone = "alex" if checkpoint["features.0.weight"].shape[-1] == 11 else "vgg"
    table: Table = {
        "stages.#.convs.#": lambda stage, conv: (
            f"features.{STAGE_STARTS[backbone][stage] + 2 * conv}"
        ),
        "stages.#.channel_weights": "lin{}.model.1.weight",
    }
    return Model("lpips", {"lpips": fill(Lpips(LpipsSizes(backbone)), checkpoint, table)})
