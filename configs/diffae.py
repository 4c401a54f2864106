"""The diffusion autoencoder beneath the `diffae` and `wafusion` morphs.

Source: Preechakul et al. 2022, and its released settings for FFHQ at 256 px.

    python -m jaxmorph.train --config=configs/diffae.py[:starter|paper|scale|test]

The starter preset goes on from the bundled model. `--config.init_from=` starts its sizes afresh.
"""

import dataclasses

from ml_collections import ConfigDict

from jaxmorph.models.diffae.autoencoder import DiffAeSizes
from jaxmorph.training.config import base_config, scale_with_devices, shorten_for_tests


def get_config(preset: str = "starter") -> ConfigDict:
    config = base_config("diffae", preset)
    config.model = ConfigDict(dataclasses.asdict(DiffAeSizes()))  # the released sizes

    config.total_images = 200_000_000
    config.batch_size = 64
    config.optimizer.learning_rate = 1e-4
    config.optimizer.clip_norm = 1.0
    config.dropout = 0.1
    config.ema_decay = 0.9999
    config.mean_colour = 0.0  # the weight of a loss on colour casts, which is not in the paper

    config.data.blend = 0.0  # the share of examples that are blends of two people
    config.data.mirror = True

    if preset == "scale":
        scale_with_devices(config, batch_per_device=16, warmup_steps=500)
    if preset == "starter":
        _starter(config)
    if preset == "test":
        _test(config)
    return config


def _starter(config: ConfigDict) -> None:
    config.init_from = "starter"
    config.model.widths = (32, 64, 64, 96)
    config.model.encoder_widths = (32, 64, 64, 96, 96)
    config.model.blocks = 1
    config.model.attention_side = 8
    config.model.latent = 128
    config.model.depth = 300

    config.total_steps = 100
    config.batch_size = 8
    config.log_every = 10
    config.checkpoint_every = 50

    config.optimizer.warmup_steps = 20
    config.optimizer.decay_share = 0.8
    config.dropout = 0.0
    config.ema_decay = 0.98
    config.mean_colour = 1.0

    config.data.blend = 0.9
    config.data.validation_images = 32


def _test(config: ConfigDict) -> None:
    shorten_for_tests(config)
    config.model.widths = (8, 8)
    config.model.encoder_widths = (8, 8)
    config.model.blocks = 1
    config.model.attention_side = 4
    config.model.latent = 8

    config.ema_decay = 0.5
    config.mean_colour = 1.0
    config.data.root = "synthetic:16"
    config.data.validation_images = 4
