"""DOOMGAN's landmark generator (section 3.1.1): 19 labelled points of an eye, and 14 around it.

    python -m jaxmorph.train --config=configs/ocular_landmarks.py[:starter|paper|scale|test] --config.data.root=EYES

The paper gives the network, the loss and Adam. The rate, the batch, the length and the augmentation are ours.
"""

import dataclasses

from ml_collections import ConfigDict

from jaxmorph.models.ocular.eye_landmarks import EyeLandmarkSizes
from jaxmorph.training.config import base_config
from jaxmorph.training.tasks.shared.ocular import add_eye_data


def get_config(preset: str = "starter") -> ConfigDict:
    config = base_config("ocular_landmarks", preset)
    config.epochs = 50.0
    config.batch_size = 64
    config.optimizer.update(learning_rate=1e-4, decay_share=0.9)
    config.model = ConfigDict(dataclasses.asdict(EyeLandmarkSizes()))
    add_eye_data(config)
    config.augment.update(shift=0.12, zoom=0.15, turn=10.0, colour=0.2)

    if preset == "scale":
        config.update(batch_size=0, batch_per_device=64)
        config.optimizer.update(reference_batch=64, warmup_steps=500)

    if preset == "starter":
        config.model.update(resolution=64, widths=(16, 32, 48, 64), hidden=128)
        config.update(total_steps=2500, batch_size=32, log_every=250, checkpoint_every=1250)
        config.optimizer.update(
            name="muon", learning_rate=1e-2, warmup_steps=50, weight_decay=0.02, clip_norm=10.0
        )
        config.augment.update(shift=0.18, zoom=0.35, turn=15.0, colour=0.35, mirror=True, blend=0.3)

    if preset == "test":
        config.model.update(resolution=16, widths=(4,), hidden=8)
        config.update(total_steps=4, batch_size=4, log_every=1, checkpoint_every=2)
    return config
