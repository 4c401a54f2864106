"""LPIPS: torchvision's AlexNet or VGG16 file, together with the lpips package's linear weights."""

from jaxmorph.models.auxiliary.lpips import Lpips, LpipsSizes
from jaxmorph.weights.families.auxiliary import vgg
from jaxmorph.weights.folder import Model
from jaxmorph.weights.names import Table, fill
from jaxmorph.weights.readers.checkpoint import Checkpoint

# The convolutions of each stage, by their place in torchvision's `features`.
CONVS = {
    "alex": ((0,), (3,), (6,), (8,), (10,)),
    "vgg": ((0, 2), (5, 7), (10, 12, 14), (17, 19, 21), (24, 26, 28)),
}
ALEXNET_FIRST_WINDOW = 11


def recognises(checkpoint: Checkpoint) -> bool:
    """Either file alone counts too, so that `convert` can ask for the other."""
    has_backbone = "features.0.weight" in checkpoint and not vgg.recognises(checkpoint)
    return has_backbone or "lin0.model.1.weight" in checkpoint


def convert(checkpoint: Checkpoint) -> Model:
    if not checkpoint.has(r"features\..*") or not checkpoint.has(r"lin\d\..*"):
        raise checkpoint.error(
            "LPIPS needs two files: torchvision's AlexNet or VGG16, and lpips's alex.pth or vgg.pth"
        )

    first_window = checkpoint["features.0.weight"].shape[-1]
    backbone = "alex" if first_window == ALEXNET_FIRST_WINDOW else "vgg"
    table: Table = {
        **vgg.features_table(CONVS[backbone]),
        "stages.#.channel_weights": "lin{}.model.1.weight",
    }
    return Model("lpips", {"lpips": fill(Lpips(LpipsSizes(backbone)), checkpoint, table)})
