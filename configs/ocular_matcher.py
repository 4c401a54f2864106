"""DOOMGAN's ocular verification systems (section 4), trained by the ArcFace loss.

    python -m jaxmorph.train --config=configs/ocular_matcher.py[:starter|paper|scale|test] --config.data.root=EYES

`paper` is OVS-I, from ImageNet's ResNet-50 on the model hub, and with `--config.init_from=vit` it is OVS-II. Without
`init_from`, `backbone` picks which sizes start afresh. The paper gives no settings: margin and scale are ArcFace's.
"""

from ml_collections import ConfigDict

from jaxmorph.training.config import base_config
from jaxmorph.training.tasks.shared.ocular import add_eye_data


def get_config(preset: str = "starter") -> ConfigDict:
    config = base_config("ocular_matcher", preset)
    config.epochs = 30.0
    config.batch_size = 64
    config.init_from = "resnet50"
    config.backbone = "resnet"
    config.embedding = 512
    config.margin, config.scale = 0.5, 64.0
    config.batch_statistics = True
    config.optimizer.update(
        learning_rate=1e-4, weight_decay=0.05, warmup_steps=200, decay_share=0.9
    )
    config.resnet = ConfigDict(
        {"resolution": 256, "widths": (64, 128, 256, 512), "depths": (3, 4, 6, 3)}
    )
    config.vit = ConfigDict(
        {"resolution": 224, "patch": 16, "width": 768, "depth": 12, "heads": 12}
    )
    add_eye_data(config)
    config.augment.update(shift=0.06, zoom=0.12, turn=6.0, colour=0.25, mirror=True)

    if preset == "scale":
        config.update(batch_size=0, batch_per_device=64)
        config.optimizer.reference_batch = 64

    if preset in ("starter", "test"):
        config.update(init_from="", embedding=96, margin=0.25, scale=20.0)
        config.resnet.update(resolution=128, widths=(12, 24, 40, 64), depths=(1, 1, 1, 1))
        config.vit.update(resolution=64, patch=8, width=64, depth=4, heads=4)
        config.update(total_steps=900, batch_size=24, log_every=100, checkpoint_every=300)
        config.optimizer.update(name="muon", learning_rate=8e-3, warmup_steps=30, weight_decay=0.1)

    if preset == "test":
        config.resnet.update(resolution=16, widths=(2,), depths=(1,))
        config.vit.update(resolution=16, width=8, depth=1, heads=2)
        config.update(embedding=8, total_steps=4, batch_size=4, log_every=1, checkpoint_every=2)
        config.optimizer.name = "adam"
    return config
