"""DOOMGAN (Algorithm 1): a step of the critic, then one of the autoencoder under six dynamically weighted losses."""

import functools
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax import nnx
from jax import Array
from ml_collections import ConfigDict

from jaxmorph.data.pipeline import DataSet, Example
from jaxmorph.data.sources.eyes import Eyes
from jaxmorph.errors import InputError
from jaxmorph.faces.eye_finder import EyeFinder
from jaxmorph.faces.eyes import LABELLED
from jaxmorph.imaging.resize import resize_area
from jaxmorph.losses import weighting
from jaxmorph.losses.adversarial import gradient_penalty
from jaxmorph.losses.identity import morph_identity
from jaxmorph.losses.ms_ssim import ms_ssim
from jaxmorph.losses.perceptual import feature_error
from jaxmorph.models.auxiliary.vgg import Vgg19
from jaxmorph.models.matchers.base import MatcherNetwork
from jaxmorph.models.ocular.doomgan.autoencoder import DoomGan, DoomGanSizes
from jaxmorph.models.ocular.doomgan.critic import Critic, CriticSizes
from jaxmorph.models.ocular.doomgan.heatmaps import heatmaps
from jaxmorph.nn.layers import Dropout
from jaxmorph.nn.variables import Arrays, Buffer, arrays, bind, initialize
from jaxmorph.training.distributed.parallel import Metrics, Parallel, Tree
from jaxmorph.training.optimization.optimizers import make_optimizer
from jaxmorph.training.task import Batch, Task, blank_photo, split_keys
from jaxmorph.training.tasks.shared.ocular import as_examples, read_eyes
from jaxmorph.training.tasks.shared.reconstruction import check_ms_ssim_scales
from jaxmorph.weights.folder import Model, make_sizes

KINDS = {
    "init_from": ("doomgan",),
    "matcher": ("ocular_matcher",),
    "vgg": ("vgg19",),
    "landmarks": ("ocular_landmarks", "doomgan"),
}
CRITIC_DROPOUT = 0.5


def example(eyes: Eyes, index: int, random: np.random.Generator) -> Example:
    mirrored = eyes.mirrors(random)
    pair = [eyes.draw(each, mirrored, random) for each in (index, eyes.other(index, random))]
    return {
        "images": np.stack([eye.photo for eye in pair]),
        "landmarks": np.stack([eye.landmarks / eyes.size for eye in pair]).astype(np.float32),
    }


class Frozen(NamedTuple):
    matcher: MatcherNetwork | None
    vgg: Vgg19 | None


class DoomGanTask(Task):
    kinds = KINDS
    pictures = "Eyes, their reconstructions, their morphs and the other people's eyes, by DOOMGAN"
    exported = ("autoencoder", "critic", "spectra")

    def __init__(self, config: ConfigDict, parallel: Parallel, inputs: dict[str, Model]) -> None:
        super().__init__(config, parallel, inputs)
        self.balanced = [name for name in weighting.INITIAL if config.loss[name]]
        self._check()
        given = inputs["init_from"].parts if "init_from" in inputs else {}
        sizes = make_sizes(DoomGanSizes, {**config.model, "landmarks": LABELLED * config.landmarks})
        autoencoder = given.get("autoencoder") or initialize(DoomGan(sizes), config.seed)
        critic_sizes = CriticSizes(tuple(config.critic.widths), autoencoder.sizes.landmarks)
        critic = given.get("critic") or initialize(Critic(critic_sizes), config.seed + 1)
        self.autoencoder, self.critic = DoomGan(autoencoder.sizes), Critic(critic.sizes)
        self.side, self.examples = autoencoder.sizes.resolution, 0
        if config.loss.ms_ssim:
            check_ms_ssim_scales(config.loss.ms_ssim_scales, self.side)
        self.landmark_net = given.get("landmarks") or inputs["landmarks"].part("landmarks")
        parts = (("matcher", "matcher"), ("vgg", "features"))
        self.frozen = Frozen(
            *(inputs[name].part(role) if name in inputs else None for name, role in parts)
        )
        self.initial_weights = {
            "autoencoder": arrays(autoencoder),
            "critic": arrays(critic, nnx.Param),
            "spectra": arrays(critic, Buffer),
        }

    def blank_example(self) -> Example:
        return {
            "images": np.stack([blank_photo(self.side)] * 2),
            "landmarks": np.zeros((2, LABELLED, 2), np.float32),
        }

    def open_data(self, entry: str, scratch: Path) -> DataSet:
        eyes = read_eyes(
            self.config,
            entry,
            self.side,
            scratch,
            "landmarks",
            EyeFinder(self.landmark_net).landmarks,
        )
        self.examples += len(eyes.train)
        return as_examples(eyes, example)

    def optimizer(self, network: str) -> optax.GradientTransformation:
        config = self.config
        momentum: dict = {"b1": 0.5} if config.optimizer.name == "adam" else {}
        if network == "critic":
            optimizer = make_optimizer(config, config.critic.rate_factor, "adam", b1=0.5)
        else:
            optimizer = optax.partition(
                {
                    0: make_optimizer(config, **momentum),
                    1: make_optimizer(config, 0.5, weight_decay=0.0),
                },
                lambda params: {name: int(name.startswith("landmark_encoder")) for name in params},
            )
        epoch = max(self.examples // config.batch_size, 1)
        return optax.chain(
            optimizer, optax.scale_by_schedule(lambda count: config.epoch_decay ** (count // epoch))
        )

    def start(self, weights: Tree) -> Tree:
        optimizers = {
            f"{name}_optimizer": self.optimizer(name).init(weights[name])
            for name in ("autoencoder", "critic")
        }
        return weights | optimizers | {"loss_weights": weighting.initial_weights(self.balanced)}

    def train_step(self, state: Tree, frozen: Frozen, batch: Batch) -> tuple[Tree, Metrics]:
        metrics: Metrics = {}
        if self.config.loss.adversarial:
            critic = bind(self.critic, state["critic"] | state["spectra"])
            critic.power_iteration()
            state = state | {"spectra": arrays(critic, Buffer)}
            loss = functools.partial(self._critic_loss, state)
            state, metrics = self.update_network(
                state, "critic", self.optimizer("critic"), loss, batch, 0
            )
        loss = functools.partial(self._autoencoder_loss, state, frozen)
        state, more = self.update_network(
            state, "autoencoder", self.optimizer("autoencoder"), loss, batch, 1
        )
        weights = weighting.adjusted(state["loss_weights"], more)
        return state | {"loss_weights": weights}, metrics | more | {
            f"{name}_weight": w for name, w in weights.items()
        }

    def validate(self, state: Tree, frozen: Frozen, batch: Batch) -> Batch:
        """The weights move, so checkpoints are compared by SSIM."""

        def show(rows: Batch) -> Batch:
            image, morph = self._decoded(state["autoencoder"], rows, with_morph=True)
            own, other = rows["images"].swapaxes(0, 1)
            ssim = ms_ssim((image + 1) / 2, (own + 1) / 2, scales=1)
            terms = self._terms(frozen, rows, image, morph) | {"loss": 1 - ssim, "ssim": ssim}
            return terms | {"pictures": jnp.stack([own, image, morph, other], 1)}

        return self.parallel.per_device(show, batch)

    def export(self, state: Tree) -> Model:
        parts = {
            "autoencoder": bind(self.autoencoder, state["autoencoder"]),
            "landmarks": self.landmark_net,
        }
        return Model(
            "doomgan", parts | {"critic": bind(self.critic, state["critic"] | state["spectra"])}
        )

    def _decoded(self, params: Arrays, rows: Batch, with_morph: bool) -> tuple[Array, Array]:
        """Each row's first eye, and its even mix with the second or else the same again."""
        network, count = bind(self.autoencoder, params), len(rows["images"])
        images, landmarks = (
            jnp.concatenate(rows[name].swapaxes(0, 1)[: 1 + with_morph])
            for name in ("images", "landmarks")
        )
        codes = network.encode(images.astype(self.dtype), landmarks)
        if with_morph:
            codes = codes.at[count:].set((codes[:count] + codes[count:]) / 2)
        decoded = network.generator(codes.astype(self.dtype))
        return decoded[:count], decoded[-count:]

    def _score(self, params: Arrays, state: Tree, rows: Batch, images: Array, keys: Array) -> Array:
        maps = heatmaps(rows["landmarks"][:, 0], self.side, self.autoencoder.sizes.heatmap_sigma)
        return bind(self.critic, params | state["spectra"])(
            images.astype(self.dtype), maps, Dropout(CRITIC_DROPOUT, keys)
        )

    def _critic_loss(self, state: Tree, params: Arrays, rows: Batch) -> tuple[Array, Metrics]:
        """Eq. 6, with the gradient penalty on the score that is trained."""
        score, keys = (
            functools.partial(self._score, params, state, rows),
            split_keys(rows["key"], 4),
        )
        real, fake = (
            rows["images"][:, 0],
            self._decoded(state["autoencoder"], rows, self._needs_morph)[0],
        )
        between = fake + jax.vmap(jax.random.uniform)(keys[0])[:, None, None, None] * (real - fake)
        penalty = gradient_penalty(lambda images: score(images, keys[1]), between)
        distance = score(real, keys[2]) - score(fake, keys[3])
        return self.config.critic.penalty * penalty - distance, {
            "wasserstein": distance,
            "gradient_penalty": penalty,
        }

    def _autoencoder_loss(
        self, state: Tree, frozen: Frozen, params: Arrays, rows: Batch
    ) -> tuple[Array, Metrics]:
        """Eq. 12. The adversarial loss is signed, so its share is fixed and the others divide the rest."""
        image, morph = self._decoded(params, rows, self._needs_morph)
        terms, share = self._terms(frozen, rows, image, morph), self.config.loss.adversarial
        loss = (1 - share) * sum(
            weight * terms[name] for name, weight in state["loss_weights"].items()
        )
        if share:
            terms["adversarial"] = -self._score(state["critic"], state, rows, image, rows["key"])
            loss += share * terms["adversarial"]
        return loss, terms | {"loss": loss}

    def _terms(self, frozen: Frozen, rows: Batch, image: Array, morph: Array) -> Metrics:
        settings, (own, other) = self.config.loss, rows["images"].swapaxes(0, 1)

        def seen(images: Array) -> Any:
            assert frozen.matcher is not None
            return frozen.matcher.features(
                resize_area(images, frozen.matcher.crop_size).astype(self.dtype)
            )

        terms = {}
        if settings.reconstruction:  # Eq. 9
            terms["reconstruction"] = (jnp.abs if settings.l1 else jnp.square)(image - own).mean(
                (1, 2, 3)
            )
        if settings.ms_ssim:  # Eq. 7
            terms["ms_ssim"] = 1 - ms_ssim(
                (image + 1) / 2, (own + 1) / 2, scales=settings.ms_ssim_scales
            )
        if settings.perceptual:  # Eq. 8
            maps = (
                seen(x)[0] if frozen.vgg is None else frozen.vgg(x.astype(self.dtype))
                for x in (image, own)
            )
            terms["perceptual"] = feature_error(*maps)
        if settings.identity or settings.identity_difference:  # Eq. 10 and 11
            identity = morph_identity(
                *(seen(x)[1] for x in (morph, own, other if settings.pairs else own))
            )
            terms |= {name: term for name, term in identity.items() if settings[name]}
        return terms

    @property
    def _needs_morph(self) -> bool:
        return self.config.loss.pairs and (
            self.config.loss.identity or self.config.loss.identity_difference
        )

    def _check(self) -> None:
        config, loss = self.config, self.config.loss
        if not self.balanced or loss.adversarial >= 1:
            raise InputError(
                "loss.adversarial must be below 1, and one of the other losses must be on"
            )
        if "matcher" not in self.inputs and (
            loss.identity
            or loss.identity_difference
            or (loss.perceptual and "vgg" not in self.inputs)
        ):
            raise InputError(
                "the identity losses need weights.matcher, and the perceptual loss that or weights.vgg"
            )
        if "landmarks" not in self.inputs and "landmarks" not in getattr(
            self.inputs.get("init_from"), "parts", ()
        ):
            raise InputError("set weights.landmarks: the model embeds that network, to morph with")
        if (
            min(
                map(
                    len,
                    (
                        config.model.encoder_widths,
                        config.model.generator_widths,
                        config.critic.widths,
                    ),
                )
            )
            < 3
        ):
            raise InputError(
                "model.encoder_widths, model.generator_widths and critic.widths need three widths or more"
            )
