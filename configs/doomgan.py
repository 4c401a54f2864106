"""DOOMGAN (sections 3 and 4), with the released code's networks and the paper's losses.

    python -m jaxmorph.train --config=configs/doomgan.py[:starter|paper|scale|test] --config.data.root=EYES

For Table 4, switch off `landmarks` or any of `loss`: `--config.loss.ms_ssim=False`, `--config.loss.adversarial=0`.
"""

import dataclasses

from ml_collections import ConfigDict

from jaxmorph.losses.weighting import INITIAL
from jaxmorph.models.ocular.doomgan.autoencoder import DoomGanSizes
from jaxmorph.models.ocular.doomgan.critic import CriticSizes
from jaxmorph.training.config import base_config
from jaxmorph.training.tasks.shared.ocular import add_eye_data


def get_config(preset: str = "starter") -> ConfigDict:
    config = base_config("doomgan", preset)
    config.epochs = 501.0
    config.batch_size = 64
    config.landmarks = True
    config.epoch_decay = 0.9998
    config.optimizer.update(learning_rate=2e-4, weight_decay=1e-5)
    config.model = ConfigDict(
        {k: v for k, v in dataclasses.asdict(DoomGanSizes()).items() if k != "landmarks"}
    )
    config.critic = ConfigDict(
        {"widths": CriticSizes().widths, "rate_factor": 0.05, "penalty": 10.0}
    )
    # `adversarial` is a fixed share. Without `pairs`, the identity losses see the reconstruction, as in the release.
    config.loss = ConfigDict(dict.fromkeys(INITIAL, True))
    config.loss.update(adversarial=0.1, pairs=True, l1=False, ms_ssim_scales=5)
    config.weights.update(
        matcher="weights/ocular-arcface", vgg="weights/vgg19", landmarks="weights/ocular-landmarks"
    )
    add_eye_data(config)

    if preset == "scale":
        config.update(batch_size=0, batch_per_device=64)
        config.optimizer.update(reference_batch=64, warmup_steps=500)

    if preset in ("starter", "test"):
        config.weights.update(matcher="starter", vgg="", landmarks="starter")
        config.model.update(
            encoder_widths=(16, 32, 64, 96, 128), generator_widths=(96, 96, 64, 40, 16)
        )
        config.model.update(latent=160, landmark_features=32)
        config.critic.update(widths=(8, 16, 24, 32, 48), rate_factor=0.1)
        # A short run cannot outgrow a critic whose gradient is hundreds of times the other losses'.
        config.loss.update(adversarial=0.002, ms_ssim_scales=4)
        config.update(
            total_steps=200, batch_size=8, log_every=25, checkpoint_every=100, epoch_decay=1.0
        )
        config.optimizer.update(name="muon", learning_rate=6e-3, weight_decay=0.05, clip_norm=1.0)
        config.optimizer.update(warmup_steps=20, decay_share=0.8)
        config.augment.update(shift=0.025, zoom=0.08, turn=4.0, colour=0.15, mirror=True, blend=0.7)

    if preset == "test":
        config.model.update(
            encoder_widths=(4, 4, 4), generator_widths=(4, 4, 4), latent=4, landmark_features=4
        )
        config.critic.widths, config.loss.ms_ssim_scales, config.optimizer.name = (
            (4, 4, 4),
            1,
            "adam",
        )
        config.update(total_steps=4, batch_size=4, log_every=1, checkpoint_every=2)
    return config
