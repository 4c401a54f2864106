"""The U-Net that segments irises for DOOMGAN's Iris Irregularity (section 4). The paper gives no settings.

python -m jaxmorph.train --config=configs/iris_segmenter.py[:starter|paper|scale|test] --config.data.root=EYES
"""

import dataclasses

from ml_collections import ConfigDict

from jaxmorph.models.ocular.iris_unet import IrisUNetSizes
from jaxmorph.training.config import base_config
from jaxmorph.training.tasks.shared.ocular import add_eye_data


def get_config(preset: str = "starter") -> ConfigDict:
    config = base_config("iris_segmenter", preset)
    config.epochs = 30.0
    config.batch_size = 16
    config.optimizer.update(learning_rate=3e-4, decay_share=0.9)
    config.model = ConfigDict(dataclasses.asdict(IrisUNetSizes()))
    add_eye_data(config)
    config.augment.update(shift=0.1, zoom=0.15, turn=10.0, colour=0.2, mirror=True)

    if preset == "scale":
        config.update(batch_size=0, batch_per_device=16)
        config.optimizer.update(reference_batch=16, warmup_steps=500)

    if preset in ("starter", "test"):
        config.model.update(resolution=128, widths=(8, 16, 24, 32), stride=2)
        config.update(total_steps=1500, batch_size=8, log_every=150, checkpoint_every=750)
        config.optimizer.update(name="muon", learning_rate=1.5e-2, warmup_steps=20)
        config.augment.update(zoom=0.3, colour=0.3, deform=0.7)

    if preset == "test":
        config.model.update(resolution=32, widths=(4, 4))
        config.update(total_steps=4, batch_size=4, log_every=1, checkpoint_every=2)
        config.optimizer.name = "adam"
    return config
