"""torchvision's VGG19. Its classifier is not used."""

from jaxmorph.models.auxiliary.vgg import Vgg19
from jaxmorph.models.matchers.base import FixedSizes
from jaxmorph.weights.folder import Model
from jaxmorph.weights.names import Table, fill
from jaxmorph.weights.readers.checkpoint import Checkpoint

STAGE_STARTS = (0, 5, 10, 19, 28)
TABLE: Table = {
    "stages.#.convs.#": lambda stage, conv: f"features.{STAGE_STARTS[stage] + 2 * conv}"
}


def recognises(checkpoint: Checkpoint) -> bool:
    return "features.32.weight" in checkpoint


def convert(checkpoint: Checkpoint) -> Model:
    return Model("vgg19", {"features": fill(Vgg19(FixedSizes()), checkpoint, TABLE)})
