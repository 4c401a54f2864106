"""DOOMGAN's files: the encoder, generator and landmark encoder, and perhaps the critic and the landmark generator."""

import math
import re

from jaxmorph.models.ocular.doomgan.autoencoder import DoomGan, DoomGanSizes
from jaxmorph.models.ocular.doomgan.critic import Critic, CriticSizes
from jaxmorph.models.ocular.eye_landmarks import EyeLandmarkNet, EyeLandmarkSizes
from jaxmorph.weights.folder import Model
from jaxmorph.weights.names import Table, fill, to_flax
from jaxmorph.weights.readers.checkpoint import Checkpoint

ENCODER_CONVS = (0, 2, 5, 8, 13, 16)
GENERATOR_CONVS = (1, 4, 8, 11, 14, 17)
CRITIC_CONVS = ("model.0.0", "model.1.0", "model.2.0", "model.3.1", "model.4.0")
CRITIC_RESIDUALS = ("model.0.2", "model.1.3", "model.2.3", "model.3.4", "model.4.3")
LANDMARKS: Table = {"convs.#": lambda index: f"conv{index + 1}", "hidden": "fc1", "output": "fc2"}


def _attention(ours: str, theirs: str) -> Table:
    return {ours: theirs} | {
        f"{ours}.{name}": f"{theirs}.{name}" for name in ("query", "key", "value")
    }


def _autoencoder(checkpoint: Checkpoint) -> DoomGan:
    doublings = [checkpoint[f"main.{index}.weight"] for index in GENERATOR_CONVS]  # [in, out, h, w]
    features, coordinates = checkpoint["encoder.0.weight"].shape
    sizes = DoomGanSizes(
        encoder_widths=tuple(len(checkpoint[f"model.{index}.weight"]) for index in ENCODER_CONVS),
        generator_widths=tuple(map(len, doublings)),
        latent=checkpoint["model.19.bias"].size,
        landmarks=coordinates // 2,
        landmark_features=features,
    )
    table: Table = {
        "encoder.stem": "model.0",
        "encoder.early.#": lambda index: f"model.{ENCODER_CONVS[1 + index]}",
        "encoder.residual.convs.#": lambda index: f"model.11.block.{3 * index}",
        **_attention("encoder.attention", "model.12"),
        "encoder.late.#": lambda index: f"model.{ENCODER_CONVS[4 + index]}",
        "encoder.output": "model.19",
        "landmark_encoder.layers.#": lambda index: f"encoder.{2 * index}",
        "generator.input": "fc.0",
        "generator.residual.convs.#": lambda index: f"main.0.block.{3 * index}",
        "generator.doublings.#.kernel": lambda index: to_flax(doublings[index]).mT,
        **_attention("generator.attention", "main.7"),
        "generator.output.kernel": lambda: to_flax(doublings[-1]).mT,
        "generator.output.bias": "main.17.bias",
    }
    return fill(DoomGan(sizes), checkpoint, table)


def _critic(checkpoint: Checkpoint, landmarks: int) -> Critic:
    spectral = {f"convs.{index}": name for index, name in enumerate(CRITIC_CONVS[1:])} | {
        "heads.#": "out_layers.{}"
    }
    fields = {"kernel": "weight_orig", "bias": "bias", "u": "weight_u", "v": "weight_v"}
    table: Table = {
        "stem": CRITIC_CONVS[0],
        "residuals.#.convs.#": lambda stage, index: f"{CRITIC_RESIDUALS[stage]}.block.{3 * index}",
        **_attention("attention", "model.3.0"),
        **{
            f"{ours}.{a}": f"{theirs}.{b}"
            for ours, theirs in spectral.items()
            for a, b in fields.items()
        },
    }
    widths = tuple(checkpoint[f"{name}.bias"].size for name in CRITIC_CONVS)
    return fill(Critic(CriticSizes(widths, landmarks)), checkpoint, table)


def _landmark_net(checkpoint: Checkpoint) -> EyeLandmarkNet:
    widths, (hidden, inputs) = (
        tuple(checkpoint[f"conv{n}.bias"].size for n in (1, 2)),
        checkpoint["fc1.weight"].shape,
    )
    sizes = EyeLandmarkSizes(4 * math.isqrt(inputs // widths[-1]), widths, hidden)
    return fill(EyeLandmarkNet(sizes), checkpoint, LANDMARKS)


def _has_landmark_net(checkpoint: Checkpoint) -> bool:
    return "conv2.weight" in checkpoint and "fc1.weight" in checkpoint


def is_landmark_net(checkpoint: Checkpoint) -> bool:
    return _has_landmark_net(checkpoint) and not recognises(checkpoint)


def convert_landmark_net(checkpoint: Checkpoint) -> Model:
    return Model("ocular_landmarks", {"landmarks": _landmark_net(checkpoint)})


def recognises(checkpoint: Checkpoint) -> bool:
    return bool(checkpoint.matches(r"(model\.12|main\.7|model\.3\.0)\.gamma|encoder\.2\.weight"))


def convert(checkpoint: Checkpoint) -> Model:
    if not all(
        name in checkpoint for name in ("model.0.weight", "fc.0.weight", "encoder.0.weight")
    ):
        raise checkpoint.error(
            "DOOMGAN needs its e_, g_ and le_ files together, and Ocular_LM_Generator.pth to morph"
        )
    if (
        len(epochs := sorted(set(re.findall(r"\b(?:e|g|le|d)_epoch_(\d+)\.pth", checkpoint.label))))
        > 1
    ):
        raise checkpoint.error(
            f"they are of different epochs ({', '.join(epochs)}), which do not work together"
        )
    autoencoder = _autoencoder(checkpoint)
    model = Model("doomgan", {"autoencoder": autoencoder})
    if checkpoint.matches(r"out_layers\..*"):
        model.parts["critic"] = _critic(checkpoint, autoencoder.sizes.landmarks)
    if _has_landmark_net(checkpoint):
        model.parts["landmarks"] = _landmark_net(checkpoint)
    return model
