"""The DenseNet single-image morph detector that DOOMGAN's paper tests (section 4), which gives no settings.

    python -m jaxmorph.train --config=configs/mad_densenet.py[:starter|paper|scale|test]

`paper` starts from ImageNet's DenseNet-121 on the model hub. For eyes, set `data.methods=doomgan,ocular-landmark`.
"""

import dataclasses

from ml_collections import ConfigDict

from jaxmorph.models.detectors.densenet import DenseNetSizes
from jaxmorph.training.config import base_config


def get_config(preset: str = "starter") -> ConfigDict:
    config = base_config("mad_densenet", preset)
    config.epochs = 20.0
    config.batch_size = 32
    config.init_from = "densenet121"
    config.optimizer.update(learning_rate=1e-4, weight_decay=0.01, decay_share=0.9)
    config.model = ConfigDict(dataclasses.asdict(DenseNetSizes()))
    config.data.update(
        methods="", eye="left"
    )  # no methods: the data set's own morphs, or else the usual two

    if preset == "scale":
        config.update(batch_size=0, batch_per_device=32)
        config.optimizer.update(reference_batch=32, warmup_steps=200)

    if preset in ("starter", "test"):
        config.model.update(resolution=112, growth=8, depths=(2, 3, 3))
        config.update(
            init_from="", total_steps=300, batch_size=16, log_every=30, checkpoint_every=100
        )
        config.optimizer.update(name="muon", learning_rate=5e-3, warmup_steps=10)

    if preset == "test":
        config.model.update(resolution=16, growth=2, depths=(1, 1))
        config.update(total_steps=4, batch_size=4, log_every=1, checkpoint_every=2)
        config.optimizer.name = "adam"
        config.data.update(root="synthetic:12", methods="landmark", validation_images=4)
    return config
