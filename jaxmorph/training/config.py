"""The fields that every config has, and the checks on them."""

import dataclasses
import math
from collections.abc import Iterator, Mapping
from typing import Any

from ml_collections import ConfigDict

from jaxmorph.errors import InputError
from jaxmorph.losses.reconstruction import LossSettings

PRESETS = ("starter", "paper", "scale", "test")
AT_LEAST_ONE = (
    "log_every",
    "checkpoint_every",
    "keep_checkpoints",
    "accumulation",
    "data.validation_images",
)


def base_config(task: str, preset: str) -> ConfigDict:
    if preset not in PRESETS:
        raise InputError(f"preset {preset!r}: choose from {', '.join(PRESETS)}")
    return ConfigDict(
        {
            "task": task,
            "preset": preset,
            "seed": 0,
            "total_steps": 0,  # 0: as many as `epochs` or `total_images` take
            "epochs": 0.0,
            "total_images": 0,
            "batch_size": 0,  # over all devices; 0: `batch_per_device` on each
            "batch_per_device": 0,
            "log_every": 50,
            "checkpoint_every": 5000,
            "keep_checkpoints": 3,
            "init_from": "",
            "precision": "auto",
            "accumulation": 1,
            "remat": False,
            "shard_state": False,
            "weights": {},
            "data": {
                "root": "",
                "shares": "",  # one number per entry of `root`; empty: by size
                "workers": -1,  # -1: none when training on the CPU, otherwise by the number of cores
                "validation_images": 256,
            },
            "optimizer": {
                "name": "adam",
                "learning_rate": 1e-4,
                "reference_batch": 0,  # if set, the rate is multiplied by sqrt(batch_size / reference_batch)
                "warmup_steps": 0,
                "decay_share": 0.0,  # the last part of the run, over which the rate falls to zero
                "weight_decay": 0.0,
                "clip_norm": 0.0,
            },
        }
    )


def add_reconstruction_loss(config: ConfigDict, identity: float) -> None:
    """The loss that ReStyle-ID and StyleDemorpher share, and its frozen networks."""
    config.loss = ConfigDict(dataclasses.asdict(LossSettings(identity=identity, mask="parser")))
    config.weights.update(
        matcher="weights/arcface",
        lpips="weights/lpips-alex",
        parser="weights/bisenet",
        detector="mtcnn",
    )
    if config.preset in ("starter", "test"):
        # No real AlexNet, BiSeNet or ArcFace weights come with a package, so dlib's ResNet and an oval stand in.
        config.weights.update(matcher="dlib", lpips="", parser="", detector="")
        config.loss.update(identity=0.35, ms_ssim_scales=4, mask="oval", crop_jitter=0.02)
    if config.preset == "test":
        config.weights.matcher = ""
        config.loss.update(perceptual=0.0, identity=0.0, ms_ssim_scales=1)


def flatten(fields: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in fields.items():
        if isinstance(value, Mapping):
            yield from flatten(value, f"{prefix}{name}.")
        else:
            yield prefix + name, list(value) if isinstance(value, tuple) else value


def check_numbers(config: ConfigDict) -> None:
    for name, value in flatten(config.to_dict()):
        least = 1 if name in AT_LEAST_ONE else -1 if name == "data.workers" else 0
        if isinstance(value, int | float) and not least <= value < math.inf:
            raise InputError(f"{name}={value}: must be {least} or more")


def batch_size_on(config: ConfigDict, devices: int) -> int:
    """The global batch, refused unless every device and micro-batch gets the same number of rows."""
    parts = devices * config.accumulation
    size = config.batch_size or config.batch_per_device * parts
    if not size:
        raise InputError("the run has no batch: set batch_size or batch_per_device")
    if size % parts:
        split = f"{devices} devices" + (
            f" x {config.accumulation} micro-batches" if config.accumulation > 1 else ""
        )
        raise InputError(
            f"batch_size {size} does not divide over {split}; use a multiple of {parts}"
        )
    return size


def data_shares(config: ConfigDict, sizes: list[int]) -> list[float]:
    """The weight of each data set in the mix. By default, it is its size."""
    text = config.data.shares
    try:
        shares = [float(share) for share in text.split(",")] if text else list(map(float, sizes))
    except ValueError:
        shares = []
    if len(shares) != len(sizes) or not all(0 < share < math.inf for share in shares):
        raise InputError(
            f"data.shares={text}: needs {len(sizes)} positive numbers, separated by commas"
        )
    return shares


def count_steps(config: ConfigDict, examples: int) -> int:
    steps = config.total_steps or math.ceil(
        (config.epochs * examples or config.total_images) / config.batch_size
    )
    if not steps:
        raise InputError("the run has no length: set total_steps, epochs or total_images")
    return steps
