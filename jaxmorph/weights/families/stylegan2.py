"""StyleGAN2 as rosinality's port and NVIDIA's ADA code store it."""

import numpy as np

from jaxmorph.models.stylegan2.discriminator import Discriminator, DiscriminatorSizes
from jaxmorph.models.stylegan2.generator import Generator, GeneratorSizes, with_average
from jaxmorph.models.stylegan2.resampling import BLUR_TAPS
from jaxmorph.weights.folder import Model
from jaxmorph.weights.names import Table, fill
from jaxmorph.weights.readers.checkpoint import Checkpoint


def _conv(index: int) -> str:
    return f"convs.{index - 1}" if index else "conv1"


def _to_rgb(level: int) -> str:
    return f"to_rgbs.{level - 1}" if level else "to_rgb1"


def _ada_conv(index: int) -> str:
    return f"synthesis.b{4 << (index + 1) // 2}.conv{1 - index % 2}"


GENERATOR: Table = {
    "mapping.#": lambda i: f"style.{i + 1}",
    "convs.#.style": lambda i: f"{_conv(i)}.conv.modulation",
    "convs.#.kernel": lambda i: f"{_conv(i)}.conv.weight",
    "convs.#.bias": lambda i: f"{_conv(i)}.activate.bias",
    "convs.#.noise_strength": lambda i: f"{_conv(i)}.noise.weight",
    "convs.#.noise": "noises.noise_{}",
    "to_rgbs.#.style": lambda i: f"{_to_rgb(i)}.conv.modulation",
    "to_rgbs.#.kernel": lambda i: f"{_to_rgb(i)}.conv.weight",
    "to_rgbs.#.bias": lambda i: f"{_to_rgb(i)}.bias",
}
ADA_GENERATOR: Table = {
    "mapping.#": "mapping.fc{}",
    "convs.#.style": lambda i: f"{_ada_conv(i)}.affine",
    "convs.#.noise": lambda i: f"{_ada_conv(i)}.noise_const",
    "convs.#": _ada_conv,
    "to_rgbs.#.style": lambda i: f"synthesis.b{4 << i}.torgb.affine",
    "to_rgbs.#": lambda i: f"synthesis.b{4 << i}.torgb",
}
DISCRIMINATOR: Table = {
    "from_rgb.kernel": "convs.0.0.weight",
    "from_rgb.bias": "convs.0.1.bias",
    "blocks.#.conv1.kernel": lambda i: f"convs.{i + 1}.conv1.0.weight",
    "blocks.#.conv1.bias": lambda i: f"convs.{i + 1}.conv1.1.bias",
    "blocks.#.conv2.kernel": lambda i: f"convs.{i + 1}.conv2.1.weight",
    "blocks.#.conv2.bias": lambda i: f"convs.{i + 1}.conv2.2.bias",
    "blocks.#.skip.kernel": lambda i: f"convs.{i + 1}.skip.1.weight",
    "final_conv.kernel": "final_conv.0.weight",
    "final_conv.bias": "final_conv.1.bias",
    "hidden": "final_linear.0",
    "logit": "final_linear.1",
}


def _check_blur_filters(checkpoint: Checkpoint) -> None:
    expected = np.outer(BLUR_TAPS, BLUR_TAPS) / 64
    for match in checkpoint.matches(r"(.*\.(?:kernel|resample_filter))"):
        stored = checkpoint[match[1]].astype(np.float32)
        if stored.shape != expected.shape or not any(
            np.allclose(stored, gain * expected) for gain in (1, 4)
        ):
            raise checkpoint.error(f"{match.string} is not StyleGAN2's [1, 3, 3, 1] blur filter")


def _fill_generator(
    checkpoint: Checkpoint,
    sizes: GeneratorSizes,
    table: Table,
    constant: np.ndarray,
    average: np.ndarray | None,
) -> Generator:
    _check_blur_filters(checkpoint)
    rows = np.zeros((sizes.rows, sizes.latent), np.float32)
    if average is not None and average.shape not in (
        (sizes.latent,),
        (1, sizes.latent),
        rows.shape,
    ):
        raise checkpoint.error(
            f"the average latent has shape {average.shape}, where the generator takes {rows.shape}"
        )
    computed = {
        "constant": lambda: np.moveaxis(constant, -3, -1),
        "w_average": lambda: rows + (0 if average is None else average),
    }
    generator = fill(Generator(sizes), checkpoint, {**computed, **table})
    if average is not None:
        return generator
    checkpoint.supplied.append(
        "it stores no average latent, so one is estimated from its mapping network"
    )
    return with_average(generator)


def _drawn_noise(index: int) -> np.ndarray:
    side = 4 << (index + 1) // 2
    return np.random.default_rng(index).standard_normal((side, side), np.float32)


def read_generator(checkpoint: Checkpoint, average: np.ndarray | None) -> Generator:
    levels = checkpoint.last_index(r"noises\.noise_(\d+)") // 2 + 1
    levels = max(levels, checkpoint.last_index(r"to_rgbs\.(\d+)\..*") + 2)
    sizes = GeneratorSizes(
        channels=tuple(
            checkpoint[f"{_conv(2 * level)}.activate.bias"].size for level in range(levels)
        ),
        latent=checkpoint["style.1.bias"].size,
        mapping_layers=checkpoint.last_index(r"style\.(\d+)\..*"),
    )
    table = GENERATOR
    if not checkpoint.matches(
        r"noises\..*"
    ):  # the maps are not learned, and the original draws those that it lacks
        checkpoint.supplied.append("it stores no noise maps, so seeded ones are drawn")
        table = {**GENERATOR, "convs.#.noise": _drawn_noise}
    return _fill_generator(checkpoint, sizes, table, checkpoint["input.input"], average)


def read_discriminator(checkpoint: Checkpoint) -> Discriminator:
    _check_blur_filters(checkpoint)
    blocks = range(checkpoint.last_index(r"convs\.(\d+)\..*"), 0, -1)
    channels = (
        *(checkpoint[f"convs.{block}.conv2.2.bias"].size for block in blocks),
        checkpoint["convs.0.1.bias"].size,
    )
    return fill(Discriminator(DiscriminatorSizes(channels)), checkpoint, DISCRIMINATOR)


def is_rosinality(checkpoint: Checkpoint) -> bool:
    return bool(checkpoint.matches(r"g_ema\.style\..*|d\.final_linear\..*"))


def convert_rosinality(checkpoint: Checkpoint) -> Model:
    parts: dict[str, Generator | Discriminator] = {}
    if checkpoint.matches(r"g_ema\..*"):
        parts["generator"] = read_generator(
            checkpoint.under("g_ema."), checkpoint.get("latent_avg")
        )
    if checkpoint.matches(r"d\..*"):
        parts["discriminator"] = read_discriminator(checkpoint.under("d."))
    return Model("stylegan2", dict(parts))


def is_ada(checkpoint: Checkpoint) -> bool:
    return bool(checkpoint.matches(r"G_ema\.synthesis\.b4\..*"))


def convert_ada(checkpoint: Checkpoint) -> Model:
    source = checkpoint.under("G_ema.")
    if "mapping.embed.weight" in source:
        raise checkpoint.error("class-conditional generators are not supported")
    levels = source.last_index(r"synthesis\.b(\d+)\..*").bit_length() - 2
    clamp = source.option("synthesis.b4.conv1.conv_clamp") or source.option(
        "_init_kwargs.synthesis_kwargs.conv_clamp"
    )
    sizes = GeneratorSizes(
        channels=tuple(source[f"{_ada_conv(2 * level)}.bias"].size for level in range(levels)),
        latent=source["mapping.w_avg"].size,
        mapping_layers=source.last_index(r"mapping\.fc(\d+)\..*") + 1,
        clamp=clamp and float(clamp),
    )
    generator = _fill_generator(
        source, sizes, ADA_GENERATOR, source["synthesis.b4.const"], source["mapping.w_avg"]
    )
    return Model("stylegan2", {"generator": generator})
