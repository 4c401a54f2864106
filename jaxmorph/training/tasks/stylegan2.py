"""StyleGAN2 (Karras et al. 2020) with lazy R1 and path length regularisation, and adaptive augmentation."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax import nnx
from jax import Array
from ml_collections import ConfigDict

from jaxmorph.data.pipeline import DataSet, Example
from jaxmorph.data.sources.photos import open_photo_set
from jaxmorph.errors import InputError
from jaxmorph.imaging.resize import resize_area
from jaxmorph.losses.adversarial import path_lengths, r1_penalty
from jaxmorph.losses.augmentation import augment
from jaxmorph.models.stylegan2.discriminator import Discriminator, DiscriminatorSizes
from jaxmorph.models.stylegan2.generator import Generator, GeneratorSizes, with_average
from jaxmorph.nn.variables import Arrays, Buffer, arrays, bind, initialize
from jaxmorph.training.distributed.parallel import Metrics, Parallel, Tree
from jaxmorph.training.optimization.optimizers import make_optimizer
from jaxmorph.training.requirements import generator_reference
from jaxmorph.training.task import SHOWN, Batch, Task, Update, blank_photo, split_keys
from jaxmorph.weights.folder import Model, make_sizes

KINDS = {"init_from": ("stylegan2",)}
PATH_MEAN_RATE = 0.01
EMA_RAMP = 0.05  # early on, the average looks back over this share of the run so far
SCORED_SIDE, PROJECTIONS = 16, 256


class StyleGAN2(Task):
    kinds = KINDS
    pictures = "Synthetic faces, by StyleGAN2"
    exported = ("ema", "discriminator")

    def __init__(self, config: ConfigDict, parallel: Parallel, inputs: dict[str, Model]) -> None:
        if config.optimizer.name != "adam":
            raise InputError(
                f"optimizer.name={config.optimizer.name}: StyleGAN2 is trained with adam"
            )
        if min(config.r1.every, config.path.every, config.augment.images, config.ema_images) < 1:
            raise InputError(
                "r1.every, path.every, augment.images and ema_images must be 1 or more"
            )
        super().__init__(config, parallel, inputs)
        given = inputs["init_from"].parts if inputs else {}
        generator = given.get("generator") or initialize(
            Generator(make_sizes(GeneratorSizes, config.model)), config.seed
        )
        sizes = DiscriminatorSizes(generator.sizes.channels)
        discriminator = given.get("discriminator") or initialize(
            Discriminator(sizes), config.seed + 1
        )
        if len(discriminator.sizes.channels) != len(sizes.channels):
            raise InputError(
                f"{config.init_from}: its discriminator is not for {generator.sizes.resolution} px images"
            )
        self.generator, self.discriminator = (
            Generator(generator.sizes),
            Discriminator(discriminator.sizes),
        )
        self.image_size = generator.sizes.resolution
        self.frozen = arrays(generator, Buffer)
        self.initial_weights = {
            "generator": arrays(generator, nnx.Param),
            "discriminator": arrays(discriminator),
        }

    def blank_example(self) -> Example:
        return {"image": blank_photo(self.image_size)}

    def open_data(self, entry: str, scratch: Path) -> DataSet:
        data = self.config.data
        return open_photo_set(
            entry,
            self.image_size,
            scratch,
            generator_reference(self.config),
            data.blend,
            data.mirror,
        )

    def optimizer(self, network: str) -> optax.GradientTransformation:
        """A lazy regulariser adds optimiser steps, so the rate and momentum are slowed to match (appendix B)."""
        lazy = self.config.path if network == "generator" else self.config.r1
        ratio = lazy.every / (lazy.every + 1) if lazy.weight else 1.0
        return make_optimizer(self.config, ratio, b1=0.0, b2=0.99**ratio)

    def start(self, weights: Tree) -> Tree:
        return {
            **weights,
            **{
                f"{network}_optimizer": self.optimizer(network).init(params)
                for network, params in weights.items()
            },
            "ema": weights["generator"],
            "images_seen": jnp.zeros(()),
            "path_mean": jnp.zeros(()),
            "augment_p": jnp.float32(self.config.augment.initial_p),
        }

    def updates(self, step: int) -> Sequence[Update]:
        lazy = ((self.r1_step, self.config.r1), (self.path_step, self.config.path))
        return [
            self.train_step,
            *(update for update, rule in lazy if rule.weight and (step - 1) % rule.every == 0),
        ]

    def train_step(self, state: Tree, frozen: Arrays, batch: Batch) -> tuple[Tree, Metrics]:
        def fake(generator: Arrays, keys: Array) -> Array:
            network = bind(self.generator, generator | frozen)
            latent_keys, noise_keys = split_keys(keys, 2)
            return network(self._mixed_latents(network, latent_keys), noise_keys, self.dtype)

        def discriminator_loss(params: Arrays, rows: Batch) -> tuple[Array, Metrics]:
            keys = split_keys(rows["key"], 3)
            real = self._logits(params, rows["image"], keys[0], state)
            forged = self._logits(params, fake(state["generator"], keys[1]), keys[2], state)
            loss = jax.nn.softplus(-real) + jax.nn.softplus(forged)
            return loss, {"discriminator": loss, "real_sign": jnp.sign(real)}

        def generator_loss(params: Arrays, rows: Batch) -> tuple[Array, Metrics]:
            keys = split_keys(rows["key"], 2)
            loss = jax.nn.softplus(
                -self._logits(state["discriminator"], fake(params, keys[0]), keys[1], state)
            )
            return loss, {"loss": loss}

        state, metrics = self.update_network(
            state, "discriminator", self.optimizer("discriminator"), discriminator_loss, batch, 0
        )
        state, more = self.update_network(
            state, "generator", self.optimizer("generator"), generator_loss, batch, 1
        )

        count, rule = len(batch["image"]), self.config.augment
        seen = state["images_seen"] + count
        kept = 0.5 ** (count / jnp.minimum(self.config.ema_images, EMA_RAMP * seen))
        ema = optax.incremental_update(state["generator"], state["ema"], 1 - kept)
        p = state["augment_p"]
        if rule.target:  # a discriminator that is sure of the real images is overfitting
            p = jnp.clip(
                p + jnp.sign(metrics["real_sign"] - rule.target) * count / rule.images, 0, 1
            )
        return state | {"ema": ema, "images_seen": seen, "augment_p": p}, metrics | more | {
            "augment_p": p
        }

    def r1_step(self, state: Tree, frozen: Arrays, batch: Batch) -> tuple[Tree, Metrics]:
        def loss(params: Arrays, rows: Batch) -> tuple[Array, Metrics]:
            penalty = r1_penalty(
                lambda images: self._logits(params, images, rows["key"], state), rows["image"]
            )
            return self.config.r1.weight / 2 * self.config.r1.every * penalty, {"r1": penalty}

        return self.update_network(
            state, "discriminator", self.optimizer("discriminator"), loss, batch, 2
        )

    def path_step(self, state: Tree, frozen: Arrays, batch: Batch) -> tuple[Tree, Metrics]:
        def loss(params: Arrays, rows: Batch) -> tuple[Array, Metrics]:
            network, keys = bind(self.generator, params | frozen), split_keys(rows["key"], 3)
            lengths = path_lengths(
                lambda w: network(w, keys[0], self.dtype),
                self._mixed_latents(network, keys[1]),
                keys[2],
            )
            penalty = jnp.square(lengths - state["path_mean"])
            return self.config.path.weight * self.config.path.every * penalty, {
                "path": penalty,
                "path_length": lengths,
            }

        state, metrics = self.update_network(
            state, "generator", self.optimizer("generator"), loss, batch, 3
        )
        return state | {
            "path_mean": optax.incremental_update(
                metrics["path_length"], state["path_mean"], PATH_MEAN_RATE
            )
        }, metrics

    def validate(self, state: Tree, frozen: Arrays, batch: Batch) -> Batch:
        def sample(rows: Batch) -> Batch:
            network = bind(self.generator, state["ema"] | frozen)
            z = jax.vmap(lambda key: jax.random.normal(key, (network.sizes.latent,)))(rows["key"])
            images = resize_area(
                network(network.map(z), dtype=self.dtype), min(self.image_size, 256)
            )
            return {
                "samples": images,
                "forged": resize_area(images, SCORED_SIDE),
                "real": resize_area(rows["image"], SCORED_SIDE),
            }

        return self.parallel.per_device(sample, batch)

    def summarise(self, outputs: dict[str, np.ndarray]) -> tuple[dict[str, float], np.ndarray]:
        """The score is the sliced Wasserstein distance between thumbnails: coarse, but it needs no trained network."""
        directions = (
            np.random.default_rng(0).standard_normal((3 * SCORED_SIDE**2, PROJECTIONS))
            / (3 * SCORED_SIDE**2) ** 0.5
        )
        real, forged = (
            np.sort(outputs[name].reshape(-1, len(directions)) @ directions, 0)
            for name in ("real", "forged")
        )
        return {"loss": float(np.abs(real - forged).mean())}, outputs["samples"][None, :SHOWN]

    def export(self, state: Tree) -> Model:
        generator = with_average(bind(self.generator, state["ema"] | self.frozen))
        return Model(
            "stylegan2",
            {
                "generator": generator,
                "discriminator": bind(self.discriminator, state["discriminator"]),
            },
        )

    def _logits(self, params: Arrays, images: Array, keys: Array, state: Tree) -> Array:
        if self.config.augment.target or self.config.augment.initial_p:
            images = augment(images, keys, state["augment_p"])
        return bind(self.discriminator, params)(images.astype(self.dtype))

    def _mixed_latents(self, generator: Generator, keys: Array) -> Array:
        """With probability `style_mixing`, the rows past a random one come from a second latent."""

        def draw(key: Array) -> Any:
            z_key, cut_key = jax.random.split(key)
            chance, place = jax.random.uniform(cut_key, (2,))
            cut = jnp.where(
                chance < self.config.style_mixing, 1 + jnp.floor(place * (rows - 1)), rows
            )
            return jax.random.normal(z_key, (2, generator.sizes.latent)), cut

        rows = generator.sizes.rows
        z, cuts = jax.vmap(draw)(keys)
        return jnp.where(
            (jnp.arange(rows) < cuts[:, None])[..., None],
            generator.map(z[:, 0]),
            generator.map(z[:, 1]),
        )
