"""DMFP, the de-morphing factor prediction network (the DMFP paper, sections 3.3 and 4.2).

    python -m jaxmorph.train --config=configs/dmfp.py[:starter|paper|scale|test]

`weights.encoder` may be a pSp, E2Style or ReStyle model. `model.feed_forward=False` is the paper's ablation.
"""

from ml_collections import ConfigDict

from jaxmorph.training.config import base_config


def get_config(preset: str = "starter") -> ConfigDict:
    config = base_config("dmfp", preset)
    config.epochs = 300.0
    config.batch_size = 8
    config.label_spread = 0.0  # in classes
    config.optimizer.update(name="adam", learning_rate=1e-5)
    config.model = ConfigDict({"hidden": 5180, "feed_forward": True, "tied_start": False})
    config.weights.encoder = "weights/psp"
    # Which morphs of a DemorphDB to use (empty: all), and how to build one where `data.root` is plain photos.
    config.data.update(
        methods="", factors="0.1,0.2,0.3,0.4,0.5,0.6,0.7,0.8,0.9", neighbours=10, blended=0
    )

    if preset == "scale":
        config.update(batch_size=0, batch_per_device=8)
        config.optimizer.update(reference_batch=8, warmup_steps=500)

    if preset in ("starter", "test"):
        config.weights.encoder = "starter"
        config.model.update(hidden=64, tied_start=True)
        config.update(
            total_steps=600, batch_size=32, log_every=100, checkpoint_every=300, label_spread=0.7
        )
        config.optimizer.update(
            name="muon", learning_rate=1e-2, weight_decay=0.3, warmup_steps=20, decay_share=0.9
        )
        config.data.methods = "landmark,splice"

    if preset == "test":
        config.model.hidden = 8
        config.update(total_steps=4, batch_size=4, log_every=1, checkpoint_every=2)
        config.optimizer.name = "adam"
        config.data.update(
            root="synthetic:16", methods="landmark", neighbours=1, validation_images=2
        )
    return config
