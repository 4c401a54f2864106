"""DOOMGAN's landmark generator: 19 labelled points of an eye, and 14 around it.

Source: the DOOMGAN paper, section 3.1.1, and section 2 of its supplement. They give the network,
the loss, the optimiser and the shape of its schedule. The numbers and the augmentation are ours.

    python -m jaxmorph.train --config=configs/ocular_landmarks.py[:starter|paper|scale|test] \\
        --config.data.root=EYES
"""

import dataclasses

from ml_collections import ConfigDict

from jaxmorph.models.ocular.eye_landmarks import EyeLandmarkSizes
from jaxmorph.training.config import base_config, scale_with_devices, shorten_for_tests
from jaxmorph.training.tasks.shared.ocular import add_eye_data


def get_config(preset: str = "starter") -> ConfigDict:
    config = base_config("ocular_landmarks", preset)
    config.model = ConfigDict(dataclasses.asdict(EyeLandmarkSizes()))  # section 3.1.1

    config.epochs = 50.0
    config.batch_size = 64
    config.optimizer.name = "adam"  # supplement, section 2
    config.optimizer.learning_rate = 1e-4
    config.optimizer.decay_share = 0.9
    config.optimizer.decay_to = 0.01  # supplement, section 2: exponential. The end point is ours.

    add_eye_data(config)
    config.augment.shift = 0.12
    config.augment.zoom = 0.15
    config.augment.turn = 10.0
    config.augment.colour = 0.2

    if preset == "scale":
        scale_with_devices(config, batch_per_device=64, warmup_steps=500)
    if preset == "starter":
        _starter(config)
    if preset == "test":
        _test(config)
    return config


def _starter(config: ConfigDict) -> None:
    config.model.resolution = 64
    config.model.widths = (16, 32, 48, 64)
    config.model.hidden = 128

    config.total_steps = 2500
    config.batch_size = 32
    config.log_every = 250
    config.checkpoint_every = 1250

    config.optimizer.name = "muon"
    config.optimizer.learning_rate = 1e-2
    config.optimizer.warmup_steps = 50
    config.optimizer.decay_to = 0.0
    config.optimizer.weight_decay = 0.02
    config.optimizer.clip_norm = 10.0

    config.augment.shift = 0.18
    config.augment.zoom = 0.35
    config.augment.turn = 15.0
    config.augment.colour = 0.35
    config.augment.mirror = True
    config.augment.blend = 0.3


def _test(config: ConfigDict) -> None:
    shorten_for_tests(config)
    config.model.resolution = 16
    config.model.widths = (4,)
    config.model.hidden = 8
    config.optimizer.decay_to = 0.0
