"""The diffusion autoencoder (Preechakul et al. 2022), beneath the `diffae` and `wafusion` morphs.

    python -m jaxmorph.train --config=configs/diffae.py[:starter|paper|scale|test]

The starter preset goes on from the bundled model; `--config.init_from=` starts the same sizes afresh.
"""

import dataclasses

from ml_collections import ConfigDict

from jaxmorph.models.diffae.autoencoder import DiffAeSizes
from jaxmorph.training.config import base_config


def get_config(preset: str = "starter") -> ConfigDict:
    config = base_config("diffae", preset)
    config.total_images = 200_000_000
    config.batch_size = 64
    config.dropout = 0.1
    config.ema_decay = 0.9999
    config.mean_colour = 0.0
    config.optimizer.update(learning_rate=1e-4, clip_norm=1.0)
    config.model = ConfigDict(dataclasses.asdict(DiffAeSizes()))
    config.data.update(blend=0.0, mirror=True)

    if preset == "scale":
        config.update(batch_size=0, batch_per_device=16)
        config.optimizer.update(reference_batch=64, warmup_steps=500)

    if preset == "starter":
        config.init_from = "starter"
        config.model.update(
            dataclasses.asdict(DiffAeSizes((32, 64, 64, 96), (32, 64, 64, 96, 96), 1, 8, 128, 300))
        )
        config.update(total_steps=100, batch_size=8, log_every=10, checkpoint_every=50)
        config.update(dropout=0.0, ema_decay=0.98, mean_colour=1.0)
        config.optimizer.update(learning_rate=1e-4, warmup_steps=20, decay_share=0.8)
        config.data.update(blend=0.9, validation_images=32)

    if preset == "test":
        config.model.update(
            widths=(8, 8), encoder_widths=(8, 8), blocks=1, attention_side=4, latent=8
        )
        config.update(
            total_steps=4,
            batch_size=4,
            log_every=1,
            checkpoint_every=2,
            ema_decay=0.5,
            mean_colour=1.0,
        )
        config.data.update(root="synthetic:16", validation_images=4)
    return config
