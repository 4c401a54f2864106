"""StyleDemorpher (Ismayilov et al. 2025, section 3.2 and appendix B): recovers a morph's accomplice in one step.

    python -m jaxmorph.train --config=configs/styledemorpher.py[:starter|paper|scale|test]

`data.methods=splice` gives the paper's variant U, and `data.methods=stylegan` its variant S.
"""

from ml_collections import ConfigDict

from jaxmorph.training.config import add_reconstruction_loss, base_config


def get_config(preset: str = "starter") -> ConfigDict:
    config = base_config("styledemorpher", preset)
    config.epochs = 20.0
    config.batch_size = 6
    config.dropout = 0.2
    config.batch_statistics = True
    config.reconstructed_target = True
    config.inverse_identity = 0.25
    config.optimizer.update(name="ranger", learning_rate=1e-5, weight_decay=1e-4)
    config.weights.encoder = "weights/restyle-id"
    add_reconstruction_loss(config, identity=1.0)
    # Which morphs of a DemorphDB to use, and how to build one where `data.root` is plain photos.
    config.data.update(methods="splice", factors="0.5", neighbours=10, blended=0)
    # Shares of the examples in which the live capture is the morph's own source photo; the document is genuine;
    # the accomplice is the one at the gate. The paper has only the first.
    config.data.update(source_swap=0.2, bona_fide=0.0, accomplice_live=0.0)

    if preset == "scale":
        config.update(batch_size=0, batch_per_device=8)
        config.optimizer.update(reference_batch=6, warmup_steps=500)

    if preset in ("starter", "test"):
        config.weights.encoder = "starter"
        config.update(total_steps=100, batch_size=8, log_every=10, checkpoint_every=50)
        config.update(dropout=0.0, batch_statistics=False, inverse_identity=0.1)
        config.reconstructed_target = (
            False  # the starter encoder's reconstructions lose too much of a person
        )
        config.optimizer.update(
            name="muon", learning_rate=1.5e-3, clip_norm=1.0, warmup_steps=10, decay_share=0.9
        )
        config.data.update(
            methods="landmark,splice",
            neighbours=2,
            bona_fide=0.1,
            accomplice_live=0.2,
            validation_images=32,
        )

    if preset == "test":
        config.update(
            total_steps=4,
            batch_size=4,
            log_every=1,
            checkpoint_every=2,
            dropout=0.2,
            inverse_identity=0.0,
        )
        config.reconstructed_target, config.optimizer.name = True, "ranger"
        config.data.update(
            root="synthetic:16", methods="landmark", neighbours=1, validation_images=2
        )
    return config
