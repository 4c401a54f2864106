"""E2Style checkpoints: a first stage, any further ones, and the generator."""

from jaxmorph.models.inversion.e2style import E2Style, E2StyleSizes
from jaxmorph.weights.families.inversion import restyle
from jaxmorph.weights.families.matchers import arcface
from jaxmorph.weights.folder import Model
from jaxmorph.weights.names import Table, fill
from jaxmorph.weights.readers.checkpoint import Checkpoint

FIRST, LATER = "encoder_firststage", "encoder_refinestage_list"


def _table(stages: int) -> Table:
    one_stage = {
        **arcface.TRUNK,
        **{f"heads.{head}.norm": f"output_layer_{head + 3}.0" for head in range(3)},
        **{f"heads.{head}.linear": f"output_layer_{head + 3}.3" for head in range(3)},
    }
    prefixes = [FIRST, *(f"{LATER}.{index}" for index in range(stages - 1))]
    return {
        f"stages.{n}.{ours}": f"{prefix}.{theirs}"
        for n, prefix in enumerate(prefixes)
        for ours, theirs in one_stage.items()
    }


def recognises(checkpoint: Checkpoint) -> bool:
    return bool(checkpoint.matches(rf"state_dict\.{FIRST}\..*"))


def convert(checkpoint: Checkpoint) -> Model:
    restyle.check_starts_from_average(checkpoint)
    source, generator = checkpoint.under("state_dict."), restyle.read_decoder(checkpoint)
    later = source.last_index(rf"{LATER}\.(\d+)\..*") + 1 if source.matches(rf"{LATER}\..*") else 0
    latent = generator.sizes.latent
    # The trunk's fourth stage is stored but never run.
    widths, depths = arcface.trunk_sizes(
        Checkpoint(source.label, source.entries, f"{source.prefix}{FIRST}.")
    )
    rows = tuple(
        source[f"{FIRST}.output_layer_{number}.3.bias"].size // latent for number in (3, 4, 5)
    )
    if sum(rows) != generator.sizes.rows:
        raise checkpoint.error(
            f"its encoder makes {sum(rows)} styles, but its generator takes {generator.sizes.rows}"
        )
    encoder = E2Style(
        E2StyleSizes(
            widths=widths[:3], depths=depths[:3], rows=rows, latent=latent, iterations=1 + later
        )
    )
    return Model(
        "e2style", {"encoder": fill(encoder, source, _table(1 + later)), "generator": generator}
    )
