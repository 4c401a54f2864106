"""The U-Net that segments irises, for DOOMGAN's Iris Irregularity.

Source: the DOOMGAN paper, section 4. It gives no settings, so all of these are ours.

    python -m jaxmorph.train --config=configs/iris_segmenter.py[:starter|paper|scale|test] \\
        --config.data.root=EYES
"""

import dataclasses

from ml_collections import ConfigDict

from jaxmorph.models.ocular.iris_unet import IrisUNetSizes
from jaxmorph.training.config import base_config, scale_with_devices, shorten_for_tests
from jaxmorph.training.tasks.shared.ocular import add_eye_data


def get_config(preset: str = "starter") -> ConfigDict:
    config = base_config("iris_segmenter", preset)
    config.model = ConfigDict(dataclasses.asdict(IrisUNetSizes()))

    config.epochs = 30.0
    config.batch_size = 16
    config.optimizer.learning_rate = 3e-4
    config.optimizer.decay_share = 0.9

    add_eye_data(config)
    config.augment.shift = 0.1
    config.augment.zoom = 0.15
    config.augment.turn = 10.0
    config.augment.colour = 0.2
    config.augment.mirror = True

    if preset == "scale":
        scale_with_devices(config, batch_per_device=16, warmup_steps=500)
    if preset in ("starter", "test"):
        _starter(config)
    if preset == "test":
        _test(config)
    return config


def _starter(config: ConfigDict) -> None:
    config.model.resolution = 128
    config.model.widths = (8, 16, 24, 32)
    config.model.stride = 2

    config.total_steps = 1500
    config.batch_size = 8
    config.log_every = 150
    config.checkpoint_every = 750

    config.optimizer.name = "muon"
    config.optimizer.learning_rate = 1.5e-2
    config.optimizer.warmup_steps = 20

    config.augment.zoom = 0.3
    config.augment.colour = 0.3
    config.augment.deform = 0.7


def _test(config: ConfigDict) -> None:
    shorten_for_tests(config)
    config.model.resolution = 32
    config.model.widths = (4, 4)
    config.optimizer.name = "adam"
