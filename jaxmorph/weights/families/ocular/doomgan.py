"""DOOMGAN's files, which hold one network each.

The encoder (`e_`), generator (`g_`) and landmark encoder (`le_`) are always converted together. The
critic (`d_`) and the landmark generator may come with them, and the last may also come alone.
"""

import math
import re

import numpy as np

from jaxmorph.models.ocular.doomgan.autoencoder import DoomGan, DoomGanSizes
from jaxmorph.models.ocular.doomgan.critic import Critic, CriticSizes
from jaxmorph.models.ocular.eye_landmarks import EyeLandmarkNet, EyeLandmarkSizes
from jaxmorph.weights.folder import Model
from jaxmorph.weights.names import Table, fill, nested, to_flax
from jaxmorph.weights.readers.checkpoint import Checkpoint

ENCODER_CONVS = ("model.0", "model.2", "model.5", "model.8", "model.13", "model.16")
GENERATOR_CONVS = ("main.1", "main.4", "main.8", "main.11", "main.14", "main.17")
CRITIC_CONVS = ("model.0.0", "model.1.0", "model.2.0", "model.3.1", "model.4.0")

RESIDUAL = {"convs.0": "block.0", "convs.1": "block.3"}
ATTENTION = {"query": "query", "key": "key", "value": "value", "gamma": "gamma"}
SPECTRAL_CONV = {"kernel": "weight_orig", "bias": "bias", "u": "weight_u", "v": "weight_v"}

# The generator's transposed convolutions have a layout of their own; see `_autoencoder`.
AUTOENCODER: Table = {
    "encoder.stem": ENCODER_CONVS[0],
    "encoder.early.#": lambda index: ENCODER_CONVS[1 + index],
    **nested("encoder.residual", "model.11", RESIDUAL),
    **nested("encoder.attention", "model.12", ATTENTION),
    "encoder.late.#": lambda index: ENCODER_CONVS[4 + index],
    "encoder.output": "model.19",
    "landmark_encoder.layers.0": "encoder.0",
    "landmark_encoder.layers.1": "encoder.2",
    "generator.input": "fc.0",
    **nested("generator.residual", "main.0", RESIDUAL),
    **nested("generator.attention", "main.7", ATTENTION),
    "generator.output.bias": "main.17.bias",
}
CRITIC: Table = {
    "stem": CRITIC_CONVS[0],
    **nested("convs.0", CRITIC_CONVS[1], SPECTRAL_CONV),
    **nested("convs.1", CRITIC_CONVS[2], SPECTRAL_CONV),
    **nested("convs.2", CRITIC_CONVS[3], SPECTRAL_CONV),
    **nested("convs.3", CRITIC_CONVS[4], SPECTRAL_CONV),
    **nested("residuals.0", "model.0.2", RESIDUAL),
    **nested("residuals.1", "model.1.3", RESIDUAL),
    **nested("residuals.2", "model.2.3", RESIDUAL),
    **nested("residuals.3", "model.3.4", RESIDUAL),
    **nested("residuals.4", "model.4.3", RESIDUAL),
    **nested("attention", "model.3.0", ATTENTION),
    **nested("heads.#", "out_layers.{}", SPECTRAL_CONV),
}
LANDMARK_NET: Table = {"convs.0": "conv1", "convs.1": "conv2", "hidden": "fc1", "output": "fc2"}

# A tensor that only the e_, g_, le_ and d_ file has.
TELLING_TENSORS = ("model.12.gamma", "main.7.gamma", "encoder.2.weight", "model.3.0.gamma")


def recognises(checkpoint: Checkpoint) -> bool:
    """Any one of the files counts, so that `convert` can ask for the others."""
    return any(name in checkpoint for name in TELLING_TENSORS)


def convert(checkpoint: Checkpoint) -> Model:
    first_layers = ("model.0.weight", "fc.0.weight", "encoder.0.weight")
    if not all(name in checkpoint for name in first_layers):
        raise checkpoint.error(
            "DOOMGAN needs its e_, g_ and le_ files together, and Ocular_LM_Generator.pth to morph"
        )

    epochs = sorted(set(re.findall(r"\b(?:e|g|le|d)_epoch_(\d+)\.pth", checkpoint.label)))
    if len(epochs) > 1:
        raise checkpoint.error(
            f"they are of different epochs ({', '.join(epochs)}), which do not work together"
        )

    autoencoder = _autoencoder(checkpoint)
    model = Model("doomgan", {"autoencoder": autoencoder})
    if checkpoint.has(r"out_layers\..*"):
        model.parts["critic"] = _critic(checkpoint, autoencoder.sizes.landmarks)
    if _has_landmark_net(checkpoint):
        model.parts["landmarks"] = _landmark_net(checkpoint)
    return model


def is_landmark_net(checkpoint: Checkpoint) -> bool:
    return _has_landmark_net(checkpoint) and not recognises(checkpoint)


def convert_landmark_net(checkpoint: Checkpoint) -> Model:
    return Model("ocular_landmarks", {"landmarks": _landmark_net(checkpoint)})


def _autoencoder(checkpoint: Checkpoint) -> DoomGan:
    # PyTorch's transposed convolutions are [in, out, h, w], and its others [out, in, h, w].
    doublings = [checkpoint[f"{name}.weight"] for name in GENERATOR_CONVS]

    def doubling_kernel(index: int) -> np.ndarray:
        return to_flax(doublings[index]).mT

    landmark_features, coordinates = checkpoint["encoder.0.weight"].shape
    sizes = DoomGanSizes(
        encoder_widths=tuple(len(checkpoint[f"{name}.weight"]) for name in ENCODER_CONVS),
        generator_widths=tuple(len(kernel) for kernel in doublings),
        latent=checkpoint["model.19.bias"].size,
        landmarks=coordinates // 2,
        landmark_features=landmark_features,
    )
    table: Table = {
        **AUTOENCODER,
        "generator.doublings.#.kernel": doubling_kernel,
        "generator.output.kernel": lambda: doubling_kernel(-1),
    }
    return fill(DoomGan(sizes), checkpoint, table)


def _critic(checkpoint: Checkpoint, landmarks: int) -> Critic:
    widths = tuple(checkpoint[f"{name}.bias"].size for name in CRITIC_CONVS)
    return fill(Critic(CriticSizes(widths, landmarks)), checkpoint, CRITIC)


def _has_landmark_net(checkpoint: Checkpoint) -> bool:
    return "conv2.weight" in checkpoint and "fc1.weight" in checkpoint


def _landmark_net(checkpoint: Checkpoint) -> EyeLandmarkNet:
    widths = (checkpoint["conv1.bias"].size, checkpoint["conv2.bias"].size)
    hidden, flat_width = checkpoint["fc1.weight"].shape
    last_side = math.isqrt(flat_width // widths[-1])
    sizes = EyeLandmarkSizes(resolution=last_side * 2 ** len(widths), widths=widths, hidden=hidden)
    return fill(EyeLandmarkNet(sizes), checkpoint, LANDMARK_NET)
