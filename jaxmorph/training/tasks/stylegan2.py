"""Training StyleGAN2 (Karras et al. 2020) with adaptive augmentation (Karras et al. 2020b).

Every step updates the discriminator D and then the generator G, by the non-saturating loss. D sees
every image, real or generated, through a random augmentation A of strength p:

    L_D = softplus(-D(A(x))) + softplus(D(A(G(z))))
    L_G = softplus(-D(A(G(z))))

The two regularisers are lazy: each is a step of its own, taken only now and then. R1 penalises D's
gradient at real images, and the path length penalty evens out how far G's image moves for a step
in W+. What is exported is a moving average of G's weights.
"""

import functools
from collections.abc import Sequence
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax import nnx
from jax import Array
from ml_collections import ConfigDict

from jaxmorph.data.pipeline import Example, TrainingData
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
from jaxmorph.training.task import (
    EXAMPLES_SHOWN,
    Batch,
    Loss,
    Summary,
    Task,
    Update,
    blank_photo,
    split_keys,
)
from jaxmorph.weights.folder import Model
from jaxmorph.weights.networks import make_sizes

KINDS = {"init_from": ("stylegan2",)}
# Each of the four updates draws its own random numbers.
DISCRIMINATOR_STREAM, GENERATOR_STREAM, R1_STREAM, PATH_STREAM = range(4)
PATH_MEAN_RATE = 0.01
EMA_RAMP = 0.05  # early on, the average looks back over this share of the run so far
LARGEST_SAMPLE_SIDE = 256
THUMBNAIL_SIDE = 16
PROJECTIONS = 256


class StyleGan2Task(Task):
    kinds = KINDS
    pictures = "Synthetic faces, by StyleGAN2"
    exported = ("ema", "discriminator")

    def __init__(self, config: ConfigDict, parallel: Parallel, inputs: dict[str, Model]) -> None:
        _check_settings(config)
        super().__init__(config, parallel, inputs)

        generator, discriminator = self._first_networks()
        self.generator = Generator(generator.sizes)
        self.discriminator = Discriminator(discriminator.sizes)
        self.image_size = generator.sizes.resolution
        self.frozen = arrays(generator, Buffer)
        self.initial_weights = {
            "generator": arrays(generator, nnx.Param),
            "discriminator": arrays(discriminator),
        }

    def blank_example(self) -> Example:
        return {"image": blank_photo(self.image_size)}

    def open_data(self, entry: str, scratch: Path) -> TrainingData:
        data = self.config.data
        generator = generator_reference(self.config)
        return open_photo_set(entry, self.image_size, scratch, generator, data.blend, data.mirror)

    def optimizer(self, network: str) -> optax.GradientTransformation:
        """Adam, slowed to make up for the steps that a lazy regulariser adds (appendix B)."""
        regulariser = self.config.path if network == "generator" else self.config.r1
        slowing = regulariser.every / (regulariser.every + 1) if regulariser.weight else 1.0
        return make_optimizer(self.config, slowing, b1=0.0, b2=0.99**slowing)

    def start(self, weights: Tree) -> Tree:
        state = dict(weights)
        for network, params in weights.items():
            state[f"{network}_optimizer"] = self.optimizer(network).init(params)
        return state | {
            "ema": weights["generator"],
            "images_seen": jnp.zeros(()),
            "path_mean": jnp.zeros(()),
            "augment_p": jnp.float32(self.config.augment.initial_p),
        }

    def updates(self, step: int) -> Sequence[Update]:
        def is_due(regulariser: ConfigDict) -> bool:
            return regulariser.weight > 0 and (step - 1) % regulariser.every == 0

        updates: list[Update] = [self.train_step]
        if is_due(self.config.r1):
            updates.append(self.r1_step)
        if is_due(self.config.path):
            updates.append(self.path_step)
        return updates

    def train_step(self, state: Tree, frozen: Arrays, batch: Batch) -> tuple[Tree, Metrics]:
        loss = functools.partial(self._discriminator_loss, state, frozen)
        state, of_discriminator = self._update(
            state, "discriminator", loss, batch, DISCRIMINATOR_STREAM
        )
        loss = functools.partial(self._generator_loss, state, frozen)
        state, of_generator = self._update(state, "generator", loss, batch, GENERATOR_STREAM)

        batch_size = len(batch["image"])
        images_seen = state["images_seen"] + batch_size
        half_life = jnp.minimum(self.config.ema_images, EMA_RAMP * images_seen)
        ema_decay = 0.5 ** (batch_size / half_life)
        ema = optax.incremental_update(state["generator"], state["ema"], 1 - ema_decay)

        p = self._adapted_p(state["augment_p"], of_discriminator["real_sign"], batch_size)
        state = state | {"ema": ema, "images_seen": images_seen, "augment_p": p}
        return state, of_discriminator | of_generator | {"augment_p": p}

    def r1_step(self, state: Tree, frozen: Arrays, batch: Batch) -> tuple[Tree, Metrics]:
        """L = gamma / 2 |grad_x D(A(x))|^2, times the number of steps that this one stands for."""
        r1 = self.config.r1

        def loss(params: Arrays, rows: Batch) -> tuple[Array, Metrics]:
            def logits(images: Array) -> Array:
                return self._logits(params, images, rows["key"], state["augment_p"])

            penalty = r1_penalty(logits, rows["image"])
            return r1.weight / 2 * r1.every * penalty, {"r1": penalty}

        return self._update(state, "discriminator", loss, batch, R1_STREAM)

    def path_step(self, state: Tree, frozen: Arrays, batch: Batch) -> tuple[Tree, Metrics]:
        """L = (|J_w^T y| - a)^2 for a random image y, where a is the running mean (Eq. 4)."""
        path = self.config.path

        def loss(params: Arrays, rows: Batch) -> tuple[Array, Metrics]:
            generator = bind(self.generator, params | frozen)
            noise_keys, latent_keys, direction_keys = split_keys(rows["key"], 3)
            w = self._mixed_latents(generator, latent_keys)

            def synthesise(w: Array) -> Array:
                return generator(w, noise_keys, self.dtype)

            lengths = path_lengths(synthesise, w, direction_keys)
            penalty = jnp.square(lengths - state["path_mean"])
            return path.weight * path.every * penalty, {"path": penalty, "path_length": lengths}

        state, metrics = self._update(state, "generator", loss, batch, PATH_STREAM)
        mean = optax.incremental_update(metrics["path_length"], state["path_mean"], PATH_MEAN_RATE)
        return state | {"path_mean": mean}, metrics

    def validate(self, state: Tree, frozen: Arrays, batch: Batch) -> Batch:
        def sample(rows: Batch) -> Batch:
            generator = bind(self.generator, state["ema"] | frozen)
            z = jax.vmap(lambda key: jax.random.normal(key, (generator.sizes.latent,)))(rows["key"])
            images = generator(generator.map(z), dtype=self.dtype)
            samples = resize_area(images, min(self.image_size, LARGEST_SAMPLE_SIDE))
            return {
                "samples": samples,
                "generated": resize_area(samples, THUMBNAIL_SIDE),
                "real": resize_area(rows["image"], THUMBNAIL_SIDE),
            }

        return self.parallel.per_device(sample, batch)

    def summarise(self, outputs: dict[str, np.ndarray]) -> Summary:
        distance = _sliced_wasserstein_distance(outputs["real"], outputs["generated"])
        return Summary({"loss": distance}, outputs["samples"][None, :EXAMPLES_SHOWN])

    def export(self, state: Tree) -> Model:
        generator = with_average(bind(self.generator, state["ema"] | self.frozen))
        discriminator = bind(self.discriminator, state["discriminator"])
        return Model("stylegan2", {"generator": generator, "discriminator": discriminator})

    def _update(
        self, state: Tree, network: str, loss: Loss, batch: Batch, stream: int
    ) -> tuple[Tree, Metrics]:
        return self.update_network(state, network, self.optimizer(network), loss, batch, stream)

    def _discriminator_loss(
        self, state: Tree, frozen: Arrays, params: Arrays, rows: Batch
    ) -> tuple[Array, Metrics]:
        real_keys, generator_keys, fake_keys = split_keys(rows["key"], 3)
        real_logits = self._logits(params, rows["image"], real_keys, state["augment_p"])
        fakes = self._generate(state["generator"] | frozen, generator_keys)
        fake_logits = self._logits(params, fakes, fake_keys, state["augment_p"])

        loss = jax.nn.softplus(-real_logits) + jax.nn.softplus(fake_logits)
        return loss, {"discriminator": loss, "real_sign": jnp.sign(real_logits)}

    def _generator_loss(
        self, state: Tree, frozen: Arrays, params: Arrays, rows: Batch
    ) -> tuple[Array, Metrics]:
        generator_keys, fake_keys = split_keys(rows["key"], 2)
        fakes = self._generate(params | frozen, generator_keys)
        fake_logits = self._logits(state["discriminator"], fakes, fake_keys, state["augment_p"])

        loss = jax.nn.softplus(-fake_logits)
        return loss, {"loss": loss}

    def _adapted_p(self, p: Array, real_sign: Array, batch_size: int) -> Array:
        """A discriminator that is too sure of the real images is overfitting, so p rises."""
        settings = self.config.augment
        if not settings.target:
            return p
        change = jnp.sign(real_sign - settings.target) * batch_size / settings.images
        return jnp.clip(p + change, 0, 1)

    def _logits(self, params: Arrays, images: Array, keys: Array, p: Array) -> Array:
        """D(A(images)): `[B, H, W, 3]` -> `[B]`."""
        if self.config.augment.target or self.config.augment.initial_p:
            images = augment(images, keys, p)
        return bind(self.discriminator, params)(images.astype(self.dtype))

    def _generate(self, weights: Arrays, keys: Array) -> Array:
        """One random image for each key: `[B]` -> `[B, H, W, 3]`."""
        generator = bind(self.generator, weights)
        latent_keys, noise_keys = split_keys(keys, 2)
        return generator(self._mixed_latents(generator, latent_keys), noise_keys, self.dtype)

    def _mixed_latents(self, generator: Generator, keys: Array) -> Array:
        """One random W+ for each key: `[B]` -> `[B, rows, latent]`.

        With probability `style_mixing`, the rows from a random one on come from a second latent.
        """
        rows = generator.sizes.rows

        def draw(key: Array) -> tuple[Array, Array]:
            z_key, cut_key = jax.random.split(key)
            chance, place = jax.random.uniform(cut_key, (2,))
            is_mixed = chance < self.config.style_mixing
            cut = jnp.where(is_mixed, 1 + jnp.floor(place * (rows - 1)), rows)
            return jax.random.normal(z_key, (2, generator.sizes.latent)), cut

        z, cuts = jax.vmap(draw)(keys)
        is_before_cut = jnp.arange(rows) < cuts[:, None]  # [B, rows]
        return jnp.where(is_before_cut[..., None], generator.map(z[:, 0]), generator.map(z[:, 1]))

    def _first_networks(self) -> tuple[Generator, Discriminator]:
        """Each comes from `init_from` if that holds one, and is random otherwise."""
        config = self.config
        given = self.inputs["init_from"].parts if "init_from" in self.inputs else {}

        generator = given.get("generator")
        if generator is None:
            generator = initialize(Generator(make_sizes(GeneratorSizes, config.model)), config.seed)

        channels = generator.sizes.channels
        discriminator = given.get("discriminator")
        if discriminator is None:
            discriminator = initialize(Discriminator(DiscriminatorSizes(channels)), config.seed + 1)

        if len(discriminator.sizes.channels) != len(channels):
            side = generator.sizes.resolution
            raise InputError(f"{config.init_from}: its discriminator is not for {side} px images")
        return generator, discriminator


def _check_settings(config: ConfigDict) -> None:
    if config.optimizer.name != "adam":
        raise InputError(f"optimizer.name={config.optimizer.name}: StyleGAN2 is trained with adam")
    if min(config.r1.every, config.path.every, config.augment.images, config.ema_images) < 1:
        raise InputError("r1.every, path.every, augment.images and ema_images must be 1 or more")


def _sliced_wasserstein_distance(first: np.ndarray, second: np.ndarray) -> float:
    """Between two sets of images `[N, H, W, 3]`. It is coarse, but needs no trained network."""
    size = first[0].size
    directions = np.random.default_rng(0).standard_normal((size, PROJECTIONS)) / size**0.5

    def sorted_projections(images: np.ndarray) -> np.ndarray:
        return np.sort(images.reshape(-1, size) @ directions, axis=0)

    return float(np.abs(sorted_projections(first) - sorted_projections(second)).mean())
