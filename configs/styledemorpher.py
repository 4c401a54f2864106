"""StyleDemorpher: recovers a morph's accomplice in one step, given a live capture of the criminal.

Source: Ismayilov et al. 2025, sections 3.2 and 3.3.7, and appendix B.

    python -m jaxmorph.train --config=configs/styledemorpher.py[:starter|paper|scale|test]

`data.methods=splice` gives the paper's variant U, and `data.methods=stylegan` its variant S.
"""

from ml_collections import ConfigDict

from jaxmorph.training.config import (
    add_reconstruction_loss,
    base_config,
    scale_with_devices,
    shorten_for_tests,
)


def get_config(preset: str = "starter") -> ConfigDict:
    config = base_config("styledemorpher", preset)
    config.weights.encoder = "weights/restyle-id"  # section 3.2: frozen, and the first weights

    config.epochs = 20.0  # appendix B
    config.batch_size = 6  # appendix B
    config.optimizer.name = "ranger"  # appendix B
    config.optimizer.learning_rate = 1e-5  # appendix B
    config.optimizer.weight_decay = 1e-4  # appendix B
    config.dropout = 0.2  # appendix B: in the map2style heads
    config.batch_statistics = True

    add_reconstruction_loss(config, identity=1.0)  # Eq. 14, with L2 1.0, LPIPS 0.8 and MS-SSIM 0.4
    config.inverse_identity = 0.25  # Eq. 14
    config.reconstructed_target = True  # section 3.2: the target is G(E(I_B)), and not I_B

    # Which morphs of a DemorphDB to use, and how to build one where `data.root` is plain photos.
    config.data.methods = "splice"
    config.data.models = ""  # METHOD=DIR,... for morphers that would use their starter
    config.data.factors = "0.5"  # Eq. 15
    config.data.neighbours = 10  # section 1
    config.data.blended = 0
    config.data.white_balance = True  # section 4: of every image, as it is read

    # The shares of three special kinds of example. The paper has only the first.
    config.data.source_swap = 0.2  # appendix B: the live capture is the morph's own source photo
    config.data.bona_fide = 0.0  # the document is no morph
    config.data.accomplice_live = 0.0  # the accomplice is the one at the gate

    if preset == "scale":
        scale_with_devices(config, batch_per_device=8, warmup_steps=500)
    if preset in ("starter", "test"):
        _starter(config)
    if preset == "test":
        _test(config)
    return config


def _starter(config: ConfigDict) -> None:
    config.weights.encoder = "starter"

    config.total_steps = 100
    config.batch_size = 8
    config.log_every = 10
    config.checkpoint_every = 50

    config.optimizer.name = "muon"
    config.optimizer.learning_rate = 1.5e-3
    config.optimizer.clip_norm = 1.0
    config.optimizer.warmup_steps = 10
    config.optimizer.decay_share = 0.9
    config.dropout = 0.0
    config.batch_statistics = False

    config.inverse_identity = 0.1
    config.reconstructed_target = False  # the starter encoder loses too much of a person

    config.data.methods = "landmark,splice"
    config.data.neighbours = 2
    config.data.white_balance = False
    config.data.bona_fide = 0.1
    config.data.accomplice_live = 0.2
    config.data.validation_images = 32


def _test(config: ConfigDict) -> None:
    shorten_for_tests(config)
    config.optimizer.name = "ranger"
    config.dropout = 0.2
    config.inverse_identity = 0.0
    config.reconstructed_target = True

    config.data.root = "synthetic:16"
    config.data.methods = "landmark"
    config.data.neighbours = 1
    config.data.validation_images = 2
