"""StyleGAN2 (Karras et al. 2020, configuration F) with adaptive augmentation (Karras et al. 2020b).

python -m jaxmorph.train --config=configs/stylegan2.py[:starter|paper|scale|test]
"""

from ml_collections import ConfigDict

from jaxmorph.training.config import base_config


def get_config(preset: str = "starter") -> ConfigDict:
    config = base_config("stylegan2", preset)
    config.total_images = 25_000_000
    config.batch_size = 32
    config.data.update(blend=0.0, mirror=True)
    config.style_mixing = 0.9
    config.ema_images = 10_000  # the half-life of the averaged generator
    config.optimizer.learning_rate = 2e-3
    # One width per resolution, from 4 px up: their number sets the resolution.
    config.model = ConfigDict(
        {
            "channels": (512, 512, 512, 512, 512, 256, 128, 64, 32),
            "latent": 512,
            "mapping_layers": 8,
        }
    )
    config.r1 = ConfigDict({"weight": 10.0, "every": 16})
    config.path = ConfigDict({"weight": 2.0, "every": 4})
    # The probability moves by 1 in `images` images, to hold the mean sign of real logits at `target` (0: fixed).
    config.augment = ConfigDict({"target": 0.6, "initial_p": 0.0, "images": 500_000})

    if preset == "scale":
        config.update(batch_size=0, batch_per_device=4)
        config.optimizer.reference_batch = 32

    if preset == "starter":
        config.model.update(channels=(64, 64, 64, 32), latent=64, mapping_layers=2)
        config.update(
            total_steps=400, batch_size=8, log_every=20, checkpoint_every=200, ema_images=200
        )
        config.r1.weight = 0.5
        config.augment.images = 20_000
        config.data.update(blend=0.9, validation_images=32)

    if preset == "test":
        config.model.update(channels=(8, 8, 8), latent=8, mapping_layers=1)
        config.update(total_steps=4, batch_size=4, log_every=1, checkpoint_every=2)
        config.data.update(root="synthetic:16", validation_images=4)
    return config
