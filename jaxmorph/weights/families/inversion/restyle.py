"""ReStyle and pSp checkpoints: an encoder, its generator and the average latent."""

import itertools

from jaxmorph.models.inversion.encoder import Encoder, EncoderSizes
from jaxmorph.models.stylegan2.generator import Generator
from jaxmorph.weights.families import stylegan2
from jaxmorph.weights.families.matchers import arcface
from jaxmorph.weights.folder import Model
from jaxmorph.weights.names import Table, fill
from jaxmorph.weights.readers.checkpoint import Checkpoint

# Our variant for each `encoder_type` of the stored options.
VARIANTS = {
    "BackboneEncoder": "backbone",
    "ProgressiveBackboneEncoder": "e4e",
    "GradualStyleEncoder": "pyramid",
}
PSP_INPUTS = 3
RESTYLE_INPUTS = 6
USUAL_ITERATIONS = 5


def fits(checkpoint: Checkpoint, variant: str) -> bool:
    """Whether the file may hold an encoder of this variant.

    Only the stored options tell `backbone` from `e4e`. Without them, both fit.
    """
    if not checkpoint.has(r"state_dict\.encoder\.styles\..*"):
        return False
    if checkpoint.has(r"state_dict\.encoder\.latlayer.*"):
        return variant == "pyramid"
    if variant == "pyramid":
        return False

    stated = VARIANTS.get(checkpoint.option("opts.encoder_type"))
    return stated is None or stated == variant


def convert(checkpoint: Checkpoint, variant: str) -> Model:
    encoder_type = checkpoint.option("opts.encoder_type")
    if encoder_type is not None and encoder_type not in VARIANTS:
        raise checkpoint.error(
            f"encoder type {encoder_type} is not supported; these are: {', '.join(VARIANTS)}"
        )

    source = checkpoint.under("state_dict.encoder.")
    inputs = source["input_layer.0.weight"].shape[1]
    if inputs == RESTYLE_INPUTS:
        kind = "restyle"
        iterations = int(checkpoint.option("opts.n_iters_per_batch") or USUAL_ITERATIONS)
    elif inputs == PSP_INPUTS:
        check_starts_from_average(checkpoint)
        kind = "psp"
        iterations = 1
    else:
        raise checkpoint.error(
            f"its encoder takes {inputs} channels, where pSp's takes 3 and ReStyle's 6"
        )

    generator = read_decoder(checkpoint)
    rows = source.last_index(r"styles\.(\d+)\..*") + 1
    check_rows(checkpoint, rows, generator)

    # The trunk's stages and then the first heads' convolutions halve the input down to one pixel.
    widths, depths = arcface.trunk_sizes(source)
    head_convs = source.last_index(r"styles\.[012]\.convs\.(\d+)\..*") // 2 + 1
    sizes = EncoderSizes(
        variant=variant,
        resolution=2 ** (len(widths) + head_convs),
        inputs=inputs,
        widths=widths,
        depths=depths,
        head_width=source["styles.0.convs.0.bias"].size,
        rows=rows,
        latent=generator.sizes.latent,
        iterations=iterations,
    )
    encoder = Encoder(sizes)
    encoder = fill(encoder, source, encoder_table(encoder))
    return Model(kind, {"encoder": encoder, "generator": generator})


def encoder_table(encoder: Encoder) -> Table:
    """The original has a network for each row of W+. We stack those that read the same level."""
    counts = [level.heads for level in encoder.heads]
    first_rows = list(itertools.accumulate(counts, initial=0))

    def in_each_head(level: int, layer: str) -> list[str]:
        rows = range(first_rows[level], first_rows[level + 1])
        return [f"styles.{row}.{layer}" for row in rows]

    return {
        **arcface.TRUNK,
        "laterals.#": lambda level: f"latlayer{level + 1}",
        "heads.#.first": lambda level: in_each_head(level, "convs.0"),
        "heads.#.convs.#": lambda level, conv: in_each_head(level, f"convs.{2 * conv + 2}"),
        "heads.#.linear": lambda level: in_each_head(level, "linear"),
    }


def read_decoder(checkpoint: Checkpoint) -> Generator:
    """The generator that an encoder's file embeds."""
    source = checkpoint.under("state_dict.decoder.")
    return stylegan2.read_generator(source, checkpoint["latent_avg"])


def check_starts_from_average(checkpoint: Checkpoint) -> None:
    """Refuses a pSp or E2Style encoder whose output is not a step from the average latent in W+.

    ReStyle's files have these options too, but its code ignores them.
    """
    learns_in_w = checkpoint.option("opts.learn_in_w")
    starts_from_zero = checkpoint.option("opts.start_from_latent_avg") is False
    if learns_in_w or starts_from_zero:
        raise checkpoint.error(
            "only encoders that step from the average latent in W+ are supported"
        )


def check_rows(checkpoint: Checkpoint, rows: int, generator: Generator) -> None:
    if rows != generator.sizes.rows:
        raise checkpoint.error(
            f"its encoder makes {rows} styles, but its generator takes {generator.sizes.rows}"
        )
