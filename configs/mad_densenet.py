"""The DenseNet that detects a morph from a single image.

Source: the DOOMGAN paper, section 4. It gives no settings, so all of these are ours.

    python -m jaxmorph.train --config=configs/mad_densenet.py[:starter|paper|scale|test]

For eyes, set `data.methods=doomgan,ocular-landmark`.
"""

import dataclasses

from ml_collections import ConfigDict

from jaxmorph.models.detectors.densenet import DenseNetSizes
from jaxmorph.training.config import base_config, scale_with_devices, shorten_for_tests


def get_config(preset: str = "starter") -> ConfigDict:
    config = base_config("mad_densenet", preset)
    config.init_from = "densenet121"  # ImageNet's, from the model hub
    config.model = ConfigDict(dataclasses.asdict(DenseNetSizes()))

    config.epochs = 20.0
    config.batch_size = 32
    config.optimizer.learning_rate = 1e-4
    config.optimizer.weight_decay = 0.01
    config.optimizer.decay_share = 0.9

    config.data.methods = ""  # by default the data set's own morphs, or else the usual two methods
    config.data.models = ""  # METHOD=DIR,... for morphers that would use their starter
    config.data.eye = "left"  # for the ocular methods

    if preset == "scale":
        scale_with_devices(config, batch_per_device=32, warmup_steps=200)
    if preset in ("starter", "test"):
        _starter(config)
    if preset == "test":
        _test(config)
    return config


def _starter(config: ConfigDict) -> None:
    config.init_from = ""
    config.model.resolution = 112
    config.model.growth = 8
    config.model.depths = (2, 3, 3)

    config.total_steps = 300
    config.batch_size = 16
    config.log_every = 30
    config.checkpoint_every = 100

    config.optimizer.name = "muon"
    config.optimizer.learning_rate = 5e-3
    config.optimizer.warmup_steps = 10


def _test(config: ConfigDict) -> None:
    shorten_for_tests(config)
    config.model.resolution = 16
    config.model.growth = 2
    config.model.depths = (1, 1)
    config.optimizer.name = "adam"

    config.data.root = "synthetic:12"
    config.data.methods = "landmark"
    config.data.validation_images = 4
