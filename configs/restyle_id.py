"""ReStyle-ID: an encoder that inverts StyleGAN2 and keeps the person's identity.

Source: Ismayilov et al. 2025, sections 3.1 and 3.3.6, and appendix B.

    python -m jaxmorph.train --config=configs/restyle_id.py[:starter|paper|scale|test]
"""

from ml_collections import ConfigDict

from jaxmorph.training.config import (
    add_reconstruction_loss,
    base_config,
    scale_with_devices,
    shorten_for_tests,
)


def get_config(preset: str = "starter") -> ConfigDict:
    config = base_config("restyle_id", preset)
    config.weights.generator = "weights/stylegan2-ffhq"  # section 3.1: frozen
    config.weights.trunk = "weights/arcface"  # the trunk's first weights, as in ReStyle

    config.model = ConfigDict()  # figure 2, with ReStyle's sizes
    config.model.variant = "backbone"
    config.model.resolution = 256  # appendix B
    config.model.widths = (64, 128, 256, 512)
    config.model.depths = (3, 4, 14, 3)
    config.model.head_width = 512
    config.model.head_slope = 0.01
    config.model.equalised = True
    config.model.iterations = 5  # N in section 3.1, when the model is used
    config.train_iterations = 5  # and in training

    config.epochs = 18.0  # appendix B
    config.batch_size = 6  # appendix B
    config.optimizer.name = "ranger"  # appendix B
    config.optimizer.learning_rate = 1e-4  # appendix B
    config.batch_statistics = True

    add_reconstruction_loss(config, identity=0.1)  # Eq. 13, with L2 1.0, LPIPS 0.8 and MS-SSIM 0.4
    config.image_size = 256  # appendix B: the side at which the losses compare images
    config.latent_penalty = 0.0  # not in the paper

    # The entries of `data.root` whose test people are trained on too, as FFHQ's in section 5.1.1.
    config.data.with_test = ""
    config.data.blend = 0.0  # the share of examples that are blends of two people
    config.data.mirror = True

    if preset == "scale":
        scale_with_devices(config, batch_per_device=8, warmup_steps=500)
    if preset in ("starter", "test"):
        _starter(config)
    if preset == "test":
        _test(config)
    return config


def _starter(config: ConfigDict) -> None:
    config.weights.generator = "starter"
    config.weights.trunk = ""

    config.model.resolution = 64
    config.model.widths = (24, 48, 96)
    config.model.depths = (1, 2, 2)
    config.model.head_width = 64
    config.model.head_slope = 0.3
    config.model.equalised = False
    config.train_iterations = 3

    config.total_steps = 100
    config.batch_size = 4
    config.log_every = 10
    config.checkpoint_every = 50

    config.optimizer.name = "muon"
    config.optimizer.learning_rate = 5e-3
    config.optimizer.weight_decay = 0.05
    config.optimizer.clip_norm = 1.0
    config.optimizer.warmup_steps = 10
    config.optimizer.decay_share = 0.9
    config.batch_statistics = False  # over a batch of four, they are mostly noise

    config.image_size = 128
    config.latent_penalty = 0.01
    config.data.blend = 0.9
    config.data.validation_images = 16


def _test(config: ConfigDict) -> None:
    shorten_for_tests(config)
    config.model.resolution = 16
    config.model.widths = (8, 16)
    config.model.depths = (1, 1)
    config.model.head_width = 8
    config.model.iterations = 2
    config.train_iterations = 2

    config.optimizer.name = "ranger"
    config.optimizer.warmup_steps = 0
    config.optimizer.decay_share = 0.0
    config.batch_statistics = True

    config.image_size = 32
    config.data.root = "synthetic:16"
    config.data.validation_images = 4
