"""StyleGAN2, the generator beneath the inversions and the learned demorphers.

Sources: Karras et al. 2020, configuration F, and for the adaptive augmentation Karras et al. 2020b.

    python -m jaxmorph.train --config=configs/stylegan2.py[:starter|paper|scale|test]
"""

from ml_collections import ConfigDict

from jaxmorph.training.config import base_config, scale_with_devices, shorten_for_tests


def get_config(preset: str = "starter") -> ConfigDict:
    config = base_config("stylegan2", preset)
    config.model = ConfigDict()
    # One width for each resolution from 4 px up, so their number sets the resolution: 1024 px.
    config.model.channels = (512, 512, 512, 512, 512, 256, 128, 64, 32)
    config.model.latent = 512
    config.model.mapping_layers = 8

    config.total_images = 25_000_000
    config.batch_size = 32
    config.optimizer.learning_rate = 2e-3
    config.style_mixing = 0.9
    config.ema_images = 10_000  # the half-life of the averaged generator

    # The lazy regularisers (appendix B): each takes a step of its own once in `every`.
    config.r1 = ConfigDict()
    config.r1.weight = 10.0
    config.r1.every = 16
    config.path = ConfigDict()
    config.path.weight = 2.0
    config.path.every = 4

    # The augmentation's probability p adapts, to hold the mean sign of real logits at `target`.
    config.augment = ConfigDict()
    config.augment.target = 0.6  # at 0, p stays as it starts
    config.augment.initial_p = 0.0
    config.augment.images = 500_000  # p can move by 1 in this many

    config.data.blend = 0.0  # the share of examples that are blends of two people
    config.data.mirror = True

    if preset == "scale":
        scale_with_devices(config, batch_per_device=4, warmup_steps=0)
    if preset == "starter":
        _starter(config)
    if preset == "test":
        _test(config)
    return config


def _starter(config: ConfigDict) -> None:
    config.model.channels = (64, 64, 64, 32)
    config.model.latent = 64
    config.model.mapping_layers = 2

    config.total_steps = 400
    config.batch_size = 8
    config.log_every = 20
    config.checkpoint_every = 200

    config.ema_images = 200
    config.r1.weight = 0.5
    config.augment.images = 20_000

    config.data.blend = 0.9
    config.data.validation_images = 32


def _test(config: ConfigDict) -> None:
    shorten_for_tests(config)
    config.model.channels = (8, 8, 8)
    config.model.latent = 8
    config.model.mapping_layers = 1
    config.data.root = "synthetic:16"
    config.data.validation_images = 4
