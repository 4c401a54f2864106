"""E2Style checkpoints: a first stage, any further ones, and the generator."""

from jaxmorph.models.inversion.e2style import E2Style, E2StyleSizes
from jaxmorph.weights.families.inversion import restyle
from jaxmorph.weights.families.matchers import arcface
from jaxmorph.weights.folder import Model
from jaxmorph.weights.names import fill, nested
from jaxmorph.weights.readers.checkpoint import Checkpoint

FIRST_STAGE = "encoder_firststage"
LATER_STAGES = "encoder_refinestage_list"

HEADS = {
    "heads.0.norm": "output_layer_3.0",
    "heads.0.linear": "output_layer_3.3",
    "heads.1.norm": "output_layer_4.0",
    "heads.1.linear": "output_layer_4.3",
    "heads.2.norm": "output_layer_5.0",
    "heads.2.linear": "output_layer_5.3",
}
HEAD_COUNT = 3  # each reads one of the trunk's stages; a fourth stage is stored but never run
STAGE = {**arcface.TRUNK, **HEADS}


def recognises(checkpoint: Checkpoint) -> bool:
    return checkpoint.has(rf"state_dict\.{FIRST_STAGE}\..*")


def convert(checkpoint: Checkpoint) -> Model:
    restyle.check_starts_from_average(checkpoint)
    generator = restyle.read_decoder(checkpoint)

    source = checkpoint.under("state_dict.")
    sizes = _sizes(source, generator.sizes.latent)
    restyle.check_rows(checkpoint, sum(sizes.rows), generator)

    table = nested("stages.0", FIRST_STAGE, STAGE)
    for later in range(sizes.iterations - 1):
        table |= nested(f"stages.{later + 1}", f"{LATER_STAGES}.{later}", STAGE)
    encoder = fill(E2Style(sizes), source, table)
    return Model("e2style", {"encoder": encoder, "generator": generator})


def _sizes(source: Checkpoint, latent: int) -> E2StyleSizes:
    later_stages = 0
    if source.has(rf"{LATER_STAGES}\..*"):
        later_stages = source.last_index(rf"{LATER_STAGES}\.(\d+)\..*") + 1

    first = source.under(f"{FIRST_STAGE}.")
    widths, depths = arcface.trunk_sizes(first.unrecorded())

    rows = []
    for head in range(HEAD_COUNT):
        linear = HEADS[f"heads.{head}.linear"]
        rows.append(first[f"{linear}.bias"].size // latent)

    return E2StyleSizes(
        widths=widths[:HEAD_COUNT],
        depths=depths[:HEAD_COUNT],
        rows=tuple(rows),
        latent=latent,
        iterations=1 + later_stages,
    )
