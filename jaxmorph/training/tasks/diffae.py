"""The diffusion autoencoder: both networks learn by predicting noise, and an average of their weights is kept."""

import dataclasses
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array
from ml_collections import ConfigDict

from jaxmorph.data.pipeline import DataSet, Example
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
# An error in the noise, times this, is one in the image. Past the cap, a few draws would be the whole gradient.
AMPLIFICATION = np.sqrt(1 / diffusion.ALPHA_BAR - 1).clip(max=20).astype(np.float32)
SHOWN_STEP = 400


class DiffusionAutoencoder(SingleNetworkTask):
    kinds = KINDS
    role = "autoencoder"
    exported = ("ema",)
    pictures = "Photos, noised photos, and reconstructions from those in one step, by a diffusion autoencoder"

    def __init__(self, config: ConfigDict, parallel: Parallel, inputs: dict[str, Model]) -> None:
        if config.dropout >= 1 or config.ema_decay >= 1:
            raise InputError("dropout and ema_decay must be below 1")
        if (
            not 1 <= len(config.model.widths) <= len(config.model.encoder_widths)
            or not config.model.blocks
        ):
            raise InputError(
                "model.widths needs from one level to as many as model.encoder_widths, each of 1+ blocks"
            )
        super().__init__(config, parallel, inputs)
        first = self.first_network(DiffAe, DiffAeSizes)
        self.start_from(
            bind(DiffAe(dataclasses.replace(first.sizes, depth=config.model.depth)), arrays(first))
        )
        self.image_size = self.network.sizes.resolution

    def blank_example(self) -> Example:
        return {"image": blank_photo(self.image_size)}

    def open_data(self, entry: str, scratch: Path) -> DataSet:
        data = self.config.data
        return open_photo_set(entry, self.image_size, scratch, blend=data.blend, mirror=data.mirror)

    def start(self, weights: Tree) -> Tree:
        return super().start(weights) | {"ema": weights["params"]}

    def train_step(self, state: Tree, frozen: Tree, batch: Batch) -> tuple[Tree, Metrics]:
        state, metrics = super().train_step(state, frozen, batch)
        ema = optax.incremental_update(state["params"], state["ema"], 1 - self.config.ema_decay)
        return state | {"ema": ema}, metrics

    def terms(self, network: DiffAe, rows: Batch, training: bool) -> Metrics:
        images, (time_keys, noise_keys, dropout_keys) = rows["image"], split_keys(rows["key"], 3)
        t = jax.vmap(lambda key: jax.random.randint(key, (), 0, diffusion.STEPS))(time_keys)
        noise = jax.vmap(lambda key: jax.random.normal(key, images.shape[1:]))(noise_keys)
        dropout = (
            Dropout(self.config.dropout, dropout_keys) if training and self.config.dropout else None
        )
        z_sem = network.encoder(images.astype(self.dtype))

        def error_at(t: Array) -> Array:
            return (
                network.unet(
                    diffusion.add_noise(images, noise, t).astype(self.dtype), t, z_sem, dropout
                )
                - noise
            )

        terms = self.errors(error_at(t), t)
        if not training:
            t = jnp.full(1, SHOWN_STEP)
            restored = images - AMPLIFICATION[SHOWN_STEP] * error_at(t)
            terms["pictures"] = jnp.stack(
                [images, diffusion.add_noise(images, noise, t), restored], 1
            )
        return terms

    def errors(self, error: Array, t: Array) -> Metrics:
        """The paper's loss is `noise` alone, which hardly sees a colour cast: that is decided at high noise."""
        noise = jnp.square(error).mean((1, 2, 3))
        colour = jnp.square(error.mean((1, 2)) * jnp.asarray(AMPLIFICATION)[t, None]).mean(-1)
        return {
            "loss": noise + self.config.mean_colour * colour,
            "noise": noise,
            "mean_colour": colour,
        }
