"""ReStyle-ID (Ismayilov et al. 2025, section 3.1 and appendix B): an encoder that inverts StyleGAN2 and keeps identity.

python -m jaxmorph.train --config=configs/restyle_id.py[:starter|paper|scale|test]
"""

from ml_collections import ConfigDict

from jaxmorph.training.config import add_reconstruction_loss, base_config


def get_config(preset: str = "starter") -> ConfigDict:
    config = base_config("restyle_id", preset)
    config.epochs = 18.0
    config.batch_size = 6
    config.image_size = 256
    config.train_iterations = 5
    config.batch_statistics = True
    config.latent_penalty = 0.0
    config.optimizer.update(name="ranger", learning_rate=1e-4)
    config.model = ConfigDict(
        {
            "variant": "backbone",
            "resolution": 256,
            "widths": (64, 128, 256, 512),
            "depths": (3, 4, 14, 3),
            "head_width": 512,
            "head_slope": 0.01,
            "equalised": True,
            "iterations": 5,
        }
    )
    config.data.update(blend=0.0, mirror=True)
    config.weights.update(generator="weights/stylegan2-ffhq", trunk="weights/arcface")
    add_reconstruction_loss(config, identity=0.1)

    if preset == "scale":
        config.update(batch_size=0, batch_per_device=8)
        config.optimizer.update(reference_batch=6, warmup_steps=500)

    if preset in ("starter", "test"):
        config.weights.update(generator="starter", trunk="")
        config.model.update(resolution=64, widths=(24, 48, 96), depths=(1, 2, 2), head_width=64)
        config.model.update(head_slope=0.3, equalised=False)
        config.update(
            total_steps=100, batch_size=4, image_size=128, train_iterations=3, latent_penalty=0.01
        )
        config.batch_statistics = False  # over a batch of four, they are mostly noise
        config.update(log_every=10, checkpoint_every=50)
        config.optimizer.update(name="muon", learning_rate=5e-3, weight_decay=0.05, clip_norm=1.0)
        config.optimizer.update(warmup_steps=10, decay_share=0.9)
        config.data.update(blend=0.9, validation_images=16)

    if preset == "test":
        config.update(train_iterations=2, batch_statistics=True)
        config.model.update(
            resolution=16, widths=(8, 16), depths=(1, 1), head_width=8, iterations=2
        )
        config.update(total_steps=4, image_size=32, log_every=1, checkpoint_every=2)
        config.optimizer.update(name="ranger", warmup_steps=0, decay_share=0.0)
        config.data.update(root="synthetic:16", validation_images=4)
    return config
