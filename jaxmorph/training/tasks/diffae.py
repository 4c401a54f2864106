"""Training the diffusion autoencoder (Preechakul et al. 2022).

The encoder sums a photo x_0 up in a semantic code. Given that code, the U-Net predicts the noise
that was added to the photo at a random step t:

    z_sem = Enc(x_0)
    x_t = sqrt(alpha_bar_t) x_0 + sqrt(1 - alpha_bar_t) noise
    L = |UNet(x_t, t, z_sem) - noise|^2

Both networks learn from this one loss. What is exported is a moving average of their weights.
"""

import dataclasses
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array
from ml_collections import ConfigDict

from jaxmorph.data.pipeline import Example, TrainingData
from jaxmorph.data.sources.photos import open_photo_set
from jaxmorph.errors import InputError
from jaxmorph.models.diffae import diffusion
from jaxmorph.models.diffae.autoencoder import DiffAe, DiffAeSizes
from jaxmorph.nn.layers import Dropout
from jaxmorph.nn.variables import arrays, bind
from jaxmorph.training.distributed.parallel import Metrics, Parallel, Tree
from jaxmorph.training.task import Batch, blank_photo, split_keys
from jaxmorph.training.tasks.shared.single_network import SingleNetworkTask
from jaxmorph.weights.folder import Model

KINDS = {"init_from": ("diffae",)}
# At step t, an error in the noise times `AMPLIFICATION[t]` is the error in the image.
# Without the cap, a few draws of a late step would be the whole gradient.
AMPLIFICATION = np.sqrt(1 / diffusion.ALPHA_BAR - 1).clip(max=20).astype(np.float32)
PICTURED_STEP = 400


class DiffAeTask(SingleNetworkTask[DiffAe]):
    kinds = KINDS
    role = "autoencoder"
    exported = ("ema",)
    pictures = (
        "Photos, noised photos, and reconstructions from those in one step, "
        "by a diffusion autoencoder"
    )

    def __init__(self, config: ConfigDict, parallel: Parallel, inputs: dict[str, Model]) -> None:
        _check_settings(config)
        super().__init__(config, parallel, inputs)

        # `depth` shapes no weight, so the config's value holds for a continued model too.
        first = self.first_network(DiffAe, DiffAeSizes)
        sizes = dataclasses.replace(first.sizes, depth=config.model.depth)
        self.start_from(bind(DiffAe(sizes), arrays(first)))
        self.image_size = sizes.resolution

    def blank_example(self) -> Example:
        return {"image": blank_photo(self.image_size)}

    def open_data(self, entry: str, scratch: Path) -> TrainingData:
        data = self.config.data
        return open_photo_set(entry, self.image_size, scratch, blend=data.blend, mirror=data.mirror)

    def start(self, weights: Tree) -> Tree:
        return super().start(weights) | {"ema": weights["params"]}

    def train_step(self, state: Tree, frozen: Tree, batch: Batch) -> tuple[Tree, Metrics]:
        state, metrics = super().train_step(state, frozen, batch)
        ema = optax.incremental_update(state["params"], state["ema"], 1 - self.config.ema_decay)
        return state | {"ema": ema}, metrics

    def terms(self, network: DiffAe, frozen: Tree, rows: Batch, training: bool) -> Metrics:
        x_0 = rows["image"]  # [B, H, W, 3]
        time_keys, noise_keys, dropout_keys = split_keys(rows["key"], 3)
        t = jax.vmap(lambda key: jax.random.randint(key, (), 0, diffusion.STEPS))(time_keys)
        noise = jax.vmap(lambda key: jax.random.normal(key, x_0.shape[1:]))(noise_keys)
        dropout = None
        if training and self.config.dropout:
            dropout = Dropout(self.config.dropout, dropout_keys)

        z_sem = network.encoder(x_0.astype(self.dtype))  # [B, latent]

        def noise_error(t: Array) -> Array:
            x_t = diffusion.add_noise(x_0, noise, t)
            return network.unet(x_t.astype(self.dtype), t, z_sem, dropout) - noise

        terms = self._losses(noise_error(t), t)
        if not training:
            pictured_t = jnp.full(1, PICTURED_STEP)
            restored = x_0 - AMPLIFICATION[PICTURED_STEP] * noise_error(pictured_t)
            noised = diffusion.add_noise(x_0, noise, pictured_t)
            terms["pictures"] = jnp.stack([x_0, noised, restored], axis=1)
        return terms

    def _losses(self, noise_error: Array, t: Array) -> Metrics:
        """The losses `[B]`, from the error `[B, H, W, 3]` of the noise predicted at steps `[B]`.

        The paper's loss is `noise` alone. It hardly sees a colour cast, which is decided at high
        noise, so `mean_colour` adds the error in the restored image's mean colour.
        """
        noise = jnp.square(noise_error).mean((1, 2, 3))
        colour_cast = noise_error.mean((1, 2)) * jnp.asarray(AMPLIFICATION)[t, None]  # [B, 3]
        mean_colour = jnp.square(colour_cast).mean(-1)
        return {
            "loss": noise + self.config.mean_colour * mean_colour,
            "noise": noise,
            "mean_colour": mean_colour,
        }


def _check_settings(config: ConfigDict) -> None:
    if config.dropout >= 1 or config.ema_decay >= 1:
        raise InputError("dropout and ema_decay must be below 1")

    model = config.model
    if not 1 <= len(model.widths) <= len(model.encoder_widths) or not model.blocks:
        raise InputError(
            "model.widths needs from one level to as many as model.encoder_widths, "
            "each of 1+ blocks"
        )
