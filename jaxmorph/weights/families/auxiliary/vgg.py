"""torchvision's VGG19. Its classifier is not used."""

from collections.abc import Sequence

from jaxmorph.models.auxiliary.vgg import Vgg19
from jaxmorph.models.matchers.base import FixedSizes
from jaxmorph.weights.folder import Model
from jaxmorph.weights.names import Table, fill
from jaxmorph.weights.readers.checkpoint import Checkpoint

# The convolutions of each stage, by their place in torchvision's `features`.
CONVS = ((0, 2), (5, 7), (10, 12, 14, 16), (19, 21, 23, 25), (28, 30, 32, 34))


def features_table(convs: Sequence[Sequence[int]]) -> Table:
    return {"stages.#.convs.#": lambda stage, conv: f"features.{convs[stage][conv]}"}


def recognises(checkpoint: Checkpoint) -> bool:
    return "features.32.weight" in checkpoint  # VGG16 ends before it


def convert(checkpoint: Checkpoint) -> Model:
    network = fill(Vgg19(FixedSizes()), checkpoint, features_table(CONVS))
    return Model("vgg19", {"features": network})
