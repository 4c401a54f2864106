"""StyleGAN2 as rosinality's port and NVIDIA's ADA code store it."""

import math

import numpy as np

from jaxmorph.models.stylegan2.discriminator import Discriminator, DiscriminatorSizes
from jaxmorph.models.stylegan2.generator import Generator, GeneratorSizes, with_average
from jaxmorph.models.stylegan2.resampling import BLUR_TAPS
from jaxmorph.weights.folder import Model
from jaxmorph.weights.names import Table, fill
from jaxmorph.weights.readers.checkpoint import Checkpoint


def _side(conv: int) -> int:
    """The side of a convolution's output: 4, 8, 8, 16, 16 and so on."""
    return 4 * 2 ** math.ceil(conv / 2)


def _conv(index: int) -> str:
    return "conv1" if index == 0 else f"convs.{index - 1}"


def _to_rgb(level: int) -> str:
    return "to_rgb1" if level == 0 else f"to_rgbs.{level - 1}"


def _ada_conv(index: int) -> str:
    """ADA names a level by its side. Its `conv0` upsamples, and so the first level has none."""
    upsamples = index % 2 == 1
    return f"synthesis.b{_side(index)}.{'conv0' if upsamples else 'conv1'}"


def _ada_to_rgb(level: int) -> str:
    return f"synthesis.b{4 * 2**level}.torgb"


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
    "convs.#": _ada_conv,
    "convs.#.style": lambda i: f"{_ada_conv(i)}.affine",
    "convs.#.noise": lambda i: f"{_ada_conv(i)}.noise_const",
    "to_rgbs.#": _ada_to_rgb,
    "to_rgbs.#.style": lambda i: f"{_ada_to_rgb(i)}.affine",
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


def is_rosinality(checkpoint: Checkpoint) -> bool:
    return checkpoint.has(r"g_ema\.style\..*") or checkpoint.has(r"d\.final_linear\..*")


def convert_rosinality(checkpoint: Checkpoint) -> Model:
    """Takes the averaged generator and the discriminator, whichever the file has."""
    model = Model("stylegan2", {})
    if checkpoint.has(r"g_ema\..*"):
        average = checkpoint.get("latent_avg")
        model.parts["generator"] = read_generator(checkpoint.under("g_ema."), average)
    if checkpoint.has(r"d\..*"):
        model.parts["discriminator"] = _read_discriminator(checkpoint.under("d."))
    return model


def read_generator(checkpoint: Checkpoint, average: np.ndarray | None) -> Generator:
    """A generator in rosinality's names, which the encoders' files use too."""
    # Counted in two ways, so that a level that lacks some of its tensors is still expected.
    levels_with_noise = checkpoint.last_index(r"noises\.noise_(\d+)") // 2 + 1
    levels_with_colours = checkpoint.last_index(r"to_rgbs\.(\d+)\..*") + 2
    levels = range(max(levels_with_noise, levels_with_colours))
    sizes = GeneratorSizes(
        channels=tuple(checkpoint[f"{_conv(2 * level)}.activate.bias"].size for level in levels),
        latent=checkpoint["style.1.bias"].size,
        mapping_layers=checkpoint.last_index(r"style\.(\d+)\..*"),
    )

    table = dict(GENERATOR)
    if not checkpoint.has(r"noises\..*"):
        # The maps are not learned, and the original code also draws those that a file lacks.
        checkpoint.supplied.append("it stores no noise maps, so seeded ones are drawn")
        table["convs.#.noise"] = _drawn_noise
    return _fill_generator(checkpoint, sizes, table, checkpoint["input.input"], average)


def _drawn_noise(conv: int) -> np.ndarray:
    side = _side(conv)
    return np.random.default_rng(conv).standard_normal((side, side), np.float32)


def _read_discriminator(checkpoint: Checkpoint) -> Discriminator:
    _check_blur_filters(checkpoint)

    # Its layers go from the full side down to 4 px, and our sizes go the other way.
    channels = [checkpoint["convs.0.1.bias"].size]
    for block in range(1, checkpoint.last_index(r"convs\.(\d+)\..*") + 1):
        channels.append(checkpoint[f"convs.{block}.conv2.2.bias"].size)
    sizes = DiscriminatorSizes(tuple(reversed(channels)))
    return fill(Discriminator(sizes), checkpoint, DISCRIMINATOR)


def is_ada(checkpoint: Checkpoint) -> bool:
    return checkpoint.has(r"G_ema\.synthesis\.b4\..*")


def convert_ada(checkpoint: Checkpoint) -> Model:
    """Takes the averaged generator alone."""
    source = checkpoint.under("G_ema.")
    if "mapping.embed.weight" in source:
        raise checkpoint.error("class-conditional generators are not supported")

    clamp = source.option("synthesis.b4.conv1.conv_clamp")
    if not clamp:
        clamp = source.option("_init_kwargs.synthesis_kwargs.conv_clamp")

    resolution = source.last_index(r"synthesis\.b(\d+)\..*")
    levels = range(int(math.log2(resolution)) - 1)
    average = source["mapping.w_avg"]
    sizes = GeneratorSizes(
        channels=tuple(source[f"{_ada_conv(2 * level)}.bias"].size for level in levels),
        latent=average.size,
        mapping_layers=source.last_index(r"mapping\.fc(\d+)\..*") + 1,
        clamp=None if clamp is None else float(clamp),
    )
    generator = _fill_generator(source, sizes, ADA_GENERATOR, source["synthesis.b4.const"], average)
    return Model("stylegan2", {"generator": generator})


def _fill_generator(
    checkpoint: Checkpoint,
    sizes: GeneratorSizes,
    table: Table,
    constant: np.ndarray,
    average: np.ndarray | None,
) -> Generator:
    """`constant` is the learned input, channels first. `average` is in W or in W+, if stored."""
    _check_blur_filters(checkpoint)

    w_average = np.zeros((sizes.rows, sizes.latent), np.float32)
    if average is not None:
        if average.shape not in [(sizes.latent,), (1, sizes.latent), w_average.shape]:
            raise checkpoint.error(
                f"the average latent has shape {average.shape}, "
                f"where the generator takes {w_average.shape}"
            )
        w_average = w_average + average

    whole_table: Table = {
        **table,
        "constant": lambda: np.moveaxis(constant, -3, -1),
        "w_average": lambda: w_average,
    }
    generator = fill(Generator(sizes), checkpoint, whole_table)

    if average is None:
        checkpoint.supplied.append(
            "it stores no average latent, so one is estimated from its mapping network"
        )
        return with_average(generator)
    return generator


def _check_blur_filters(checkpoint: Checkpoint) -> None:
    """Our filter is built in, so each stored one must equal it, or 4 times it for upsampling."""
    ours = np.outer(BLUR_TAPS, BLUR_TAPS) / sum(BLUR_TAPS) ** 2
    for match in checkpoint.matches(r"(.*\.(?:kernel|resample_filter))"):
        stored = checkpoint[match[1]].astype(np.float32)
        fits = stored.shape == ours.shape
        if not fits or not any(np.allclose(stored, gain * ours) for gain in (1, 4)):
            raise checkpoint.error(f"{match.string} is not StyleGAN2's [1, 3, 3, 1] blur filter")
