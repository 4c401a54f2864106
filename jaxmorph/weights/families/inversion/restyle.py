"""ReStyle and pSp checkpoints: an encoder, its generator and the average latent."""

import itertools

from jaxmorph.models.inversion.encoder import Encoder, EncoderSizes
from jaxmorph.models.stylegan2.generator import Generator
from jaxmorph.weights.families import stylegan2
from jaxmorph.weights.families.matchers import arcface
from jaxmorph.weights.folder import Model
from jaxmorph.weights.names import Table, fill
from jaxmorph.weights.readers.checkpoint import Checkpoint

VARIANTS = {
    "BackboneEncoder": "backbone",
    "ProgressiveBackboneEncoder": "e4e",
    "GradualStyleEncoder": "pyramid",
}


def encoder_table(encoder: Encoder) -> Table:
    ends = list(itertools.accumulate((group.heads for group in encoder.heads), initial=0))

    def each_head(group: int, layer: str) -> list[str]:
        return [f"styles.{row}.{layer}" for row in range(ends[group], ends[group + 1])]

    return {
        **arcface.TRUNK,
        "laterals.#": lambda level: f"latlayer{level + 1}",
        "heads.#.first": lambda group: each_head(group, "convs.0"),
        "heads.#.convs.#": lambda group, layer: each_head(group, f"convs.{2 * layer + 2}"),
        "heads.#.linear": lambda group: each_head(group, "linear"),
    }


def check_starts_from_average(checkpoint: Checkpoint) -> None:
    """pSp and E2Style obey these options. ReStyle stores them too, but always steps from the average in W+."""
    if (
        checkpoint.option("opts.learn_in_w")
        or checkpoint.option("opts.start_from_latent_avg") is False
    ):
        raise checkpoint.error(
            "only encoders that step from the average latent in W+ are supported"
        )


def read_decoder(checkpoint: Checkpoint) -> Generator:
    return stylegan2.read_generator(
        checkpoint.under("state_dict.decoder."), checkpoint["latent_avg"]
    )


def fits(checkpoint: Checkpoint, variant: str) -> bool:
    if not checkpoint.matches(r"state_dict\.encoder\.styles\..*"):
        return False
    if checkpoint.matches(r"state_dict\.encoder\.latlayer.*"):
        return variant == "pyramid"
    return (
        variant != "pyramid"
        and VARIANTS.get(checkpoint.option("opts.encoder_type"), variant) == variant
    )


def convert(checkpoint: Checkpoint, variant: str) -> Model:
    if (stored := checkpoint.option("opts.encoder_type")) not in (None, *VARIANTS):
        raise checkpoint.error(
            f"encoder type {stored} is not supported; these are: {', '.join(VARIANTS)}"
        )
    source = checkpoint.under("state_dict.encoder.")
    if (inputs := source["input_layer.0.weight"].shape[1]) not in (3, 6):
        raise checkpoint.error(
            f"its encoder takes {inputs} channels, where pSp's takes 3 and ReStyle's 6"
        )
    if inputs == 3:
        check_starts_from_average(checkpoint)
    generator = read_decoder(checkpoint)
    if (rows := source.last_index(r"styles\.(\d+)\..*") + 1) != generator.sizes.rows:
        raise checkpoint.error(
            f"its encoder makes {rows} styles, but its generator takes {generator.sizes.rows}"
        )
    widths, depths = arcface.trunk_sizes(source)
    head_convs = source.last_index(r"styles\.[012]\.convs\.(\d+)\..*") // 2 + 1
    sizes = EncoderSizes(
        variant=variant,
        resolution=1 << (len(widths) + head_convs),
        inputs=inputs,
        widths=widths,
        depths=depths,
        head_width=source["styles.0.convs.0.bias"].size,
        rows=rows,
        latent=generator.sizes.latent,
        iterations=int(checkpoint.option("opts.n_iters_per_batch") or 5) if inputs == 6 else 1,
    )
    encoder = Encoder(sizes)
    return Model(
        "restyle" if inputs == 6 else "psp",
        {"encoder": fill(encoder, source, encoder_table(encoder)), "generator": generator},
    )
