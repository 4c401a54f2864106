"""Training ReStyle-ID (Ismayilov et al. 2025, sections 3.1 and 3.3.6).

An encoder E learns to invert a frozen StyleGAN2 generator G in a few iterations. It starts from
the average latent w_0 and its image y_0. Each iteration looks at the photo x beside the current
estimate, and corrects the latent:

    w_{t+1} = w_t + E(x || y_t)                                      (Eq. 2 and 3)
    y_{t+1} = G(w_{t+1})                                             (Eq. 4)
    L = 1.0 L2 + 0.8 LPIPS + 0.1 ID + 0.4 MS-SSIM, of x and y_{t+1}  (Eq. 13)

The loss ignores the background. A step sums the gradients of all iterations, and no gradient
flows from one iteration into the one before.
"""

import dataclasses
from pathlib import Path
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax import nnx
from jax import Array
from ml_collections import ConfigDict

from jaxmorph.data.pipeline import Example, TrainingData
from jaxmorph.data.sources.photos import open_photo_set
from jaxmorph.data.sources.prepared import split_root
from jaxmorph.errors import InputError
from jaxmorph.imaging.resize import resize_area
from jaxmorph.losses.reconstruction import ReconstructionLoss
from jaxmorph.models.inversion import restyle
from jaxmorph.models.inversion.encoder import PYRAMID_ROWS, VARIANTS, Encoder, EncoderSizes
from jaxmorph.models.matchers.arcface import ArcFace
from jaxmorph.models.stylegan2.generator import Generator
from jaxmorph.nn.variables import Arrays, Buffer, arrays, bind, initialize, kernels_as
from jaxmorph.training.distributed.parallel import Metrics, Parallel, Tree, accumulate
from jaxmorph.training.requirements import data_entries, generator_reference
from jaxmorph.training.task import Batch, Task, blank_photo, split_keys
from jaxmorph.training.tasks.shared.reconstruction import LOSS_KINDS, reconstruction_loss
from jaxmorph.weights.folder import Model
from jaxmorph.weights.networks import make_sizes

KINDS = {
    "init_from": ("restyle",),
    "generator": ("stylegan2", "restyle"),
    "trunk": ("arcface",),
    **LOSS_KINDS,
}
# The first convolution, `[3, 3, 6, width]`: three input channels for x, and three for y_t.
STEM = "trunk.stem.layers.0.kernel"
DIFFERENCE_GAIN = 8.0  # x - y_t is much fainter than either image


class Frozen(NamedTuple):
    generator: Generator
    start: restyle.Reconstruction  # w_0 and y_0, as a batch of one
    loss: ReconstructionLoss


class Carry(NamedTuple):
    """What one iteration hands to the next."""

    buffers: Arrays  # the encoder's batch statistics
    estimate: restyle.Reconstruction  # w_t and y_t


class Iterations(NamedTuple):
    """The result of T iterations on B photos."""

    gradients: Arrays  # summed over the iterations
    last: Carry
    terms: Metrics  # each [T, B]
    latents: Array  # [T, B, rows, latent]


class ReStyleIdTask(Task):
    kinds = KINDS
    pictures = "Photos above their reconstructions, by ReStyle-ID"

    def __init__(self, config: ConfigDict, parallel: Parallel, inputs: dict[str, Model]) -> None:
        super().__init__(config, parallel, inputs)
        self.image_size = config.image_size

        if "init_from" in inputs:
            self.generator = inputs["init_from"].part("generator")
            first = inputs["init_from"].part("encoder")
        elif "generator" in inputs:
            self.generator = inputs["generator"].part("generator")
            first = _new_encoder(config, self.generator, inputs.get("trunk"))
        else:
            raise InputError("set weights.generator or init_from")

        self.encoder = Encoder(dataclasses.replace(first.sizes, iterations=config.model.iterations))
        self.initial_weights = {
            "params": arrays(first, nnx.Param),
            "buffers": arrays(first, Buffer),
        }
        self._check_settings()

        loss = reconstruction_loss(config, inputs, self.image_size)
        start = restyle.average_reconstruction(self.generator, self.image_size, self.dtype)
        self.frozen = Frozen(self.generator, start, loss)

    def blank_example(self) -> Example:
        return {"image": blank_photo(self.image_size)}

    def open_data(self, entry: str, scratch: Path) -> TrainingData:
        data = self.config.data
        generator = generator_reference(self.config)
        with_test = entry in _entries_with_test(self.config)
        return open_photo_set(
            entry, self.image_size, scratch, generator, data.blend, data.mirror, with_test
        )

    def train_step(self, state: Tree, frozen: Frozen, batch: Batch) -> tuple[Tree, Metrics]:
        def gradient(buffers: Arrays, rows: Batch) -> tuple[Arrays, Arrays, Metrics]:
            crop_keys, *noise_keys = split_keys(rows["key"], 1 + self.config.train_iterations)
            result = self.iterate(
                state["params"],
                buffers,
                frozen,
                images=rows["image"],
                targets=rows["image"],
                crop_keys=crop_keys,
                noise_keys=jnp.stack(noise_keys),
            )
            last_terms = {name: term[-1] for name, term in result.terms.items()}
            return result.gradients, result.last.buffers, last_terms

        return self.update_params(gradient, state, batch)

    def iterate(
        self,
        params: Arrays,
        buffers: Arrays,
        frozen: Frozen,
        images: Array,
        targets: Array,
        crop_keys: Array | None = None,
        noise_keys: Array | None = None,
    ) -> Iterations:
        """Inverts `images` in T iterations, each with the gradient of its distance to `targets`.

        Both are `[B, H, W, 3]` in [-1, 1]. `crop_keys`, `[B]`, move the matcher's crop, and
        `noise_keys`, `[T, B]`, draw the generator's noise. Without keys, those are fixed.
        """
        # Both are done once, for all iterations.
        target = frozen.loss.describe_target(targets, self.dtype, crop_keys)
        rounded_params = kernels_as(self.dtype, params)

        def loss(
            params: Arrays, carry: Carry, keys: Array | None
        ) -> tuple[Array, tuple[Carry, Metrics]]:
            encoder = bind(self.encoder, params | carry.buffers)
            if self.config.batch_statistics:
                encoder.train()

            with jax.named_scope("encoder"):
                w = restyle.refine(encoder, images, carry.estimate, self.dtype)  # Eq. 2 and 3
            with jax.named_scope("generator"):
                image = resize_area(frozen.generator(w, keys, self.dtype), self.image_size)  # Eq. 4
            with jax.named_scope("losses"):
                terms = frozen.loss(image, target, self.dtype)  # Eq. 13

            if self.config.latent_penalty:  # not in the paper: keeps w near the average latent
                terms["latent"] = jnp.square(w - frozen.start.w).mean((1, 2))
                terms["loss"] += self.config.latent_penalty * terms["latent"]

            next_carry = Carry(arrays(encoder, Buffer), restyle.Reconstruction(w, image))
            return terms["loss"].mean(), (next_carry, terms)

        def iteration(
            carry: Carry, inputs: tuple[Array, Array | None]
        ) -> tuple[Arrays, Carry, tuple[Metrics, Array]]:
            _, keys = inputs
            gradient = self.parallel.grad(lambda params: loss(params, carry, keys))
            gradients, (next_carry, terms) = gradient(rounded_params)
            gradients = optax.tree.cast(gradients, jnp.float32)
            return gradients, next_carry, (terms, next_carry.estimate.w)

        count = self.config.train_iterations
        first = Carry(buffers, restyle.repeat(frozen.start, len(images)))
        inputs = (jnp.arange(count), noise_keys)  # without keys, the numbers give the loop's length
        gradients, last, (terms, latents) = accumulate(iteration, first, inputs, count)
        return Iterations(gradients, last, terms, latents)

    def validate(self, state: Tree, frozen: Frozen, batch: Batch) -> Batch:
        """Inverts as the exported model will, in `model.iterations` iterations."""

        def reconstruct(images: Array) -> Batch:
            encoder = self._trained(state)
            iterations = encoder.sizes.iterations
            w = restyle.find_latents(
                encoder, frozen.generator, frozen.start, images, iterations, self.dtype
            )
            reconstructions = resize_area(frozen.generator(w, dtype=self.dtype), self.image_size)

            target = frozen.loss.describe_target(images, self.dtype)
            terms = frozen.loss(reconstructions, target, self.dtype)
            return terms | {"pictures": jnp.stack([images, reconstructions], axis=1)}

        return self.parallel.per_device(reconstruct, batch["image"])

    def export(self, state: Tree) -> Model:
        return Model("restyle", {"encoder": self._trained(state), "generator": self.generator})

    def _trained(self, state: Tree) -> Encoder:
        return bind(self.encoder, state["params"] | state["buffers"])

    def _check_settings(self) -> None:
        if not self.encoder.sizes.resolution <= self.image_size <= self.generator.sizes.resolution:
            raise InputError(
                f"image_size={self.image_size}: must lie between the encoder's and the generator's"
            )
        if min(self.config.train_iterations, self.encoder.sizes.iterations) < 1:
            raise InputError("train_iterations and model.iterations must be 1 or more")
        for entry in _entries_with_test(self.config):
            if entry not in data_entries(self.config):
                raise InputError(f"data.with_test={entry}: is no entry of data.root")


def _entries_with_test(config: ConfigDict) -> list[str]:
    listed = config.data.get("with_test", "")
    return split_root(listed) if listed else []


def _new_encoder(config: ConfigDict, generator: Generator, trunk: Model | None) -> Encoder:
    """An untrained encoder of the sizes `config.model`, which writes the generator's W+."""
    _check_encoder_sizes(config.model, generator)
    fields = {**config.model, "rows": generator.sizes.rows, "latent": generator.sizes.latent}
    encoder = initialize(Encoder(make_sizes(EncoderSizes, fields)), config.seed)

    if trunk is None:
        return _with_difference_filters(encoder)
    return _with_arcface_trunk(encoder, trunk.part("matcher"), config.seed)


def _check_encoder_sizes(model: ConfigDict, generator: Generator) -> None:
    if model.variant not in VARIANTS:
        raise InputError(f"model.variant={model.variant}: choose from {', '.join(VARIANTS)}")

    stages = len(model.widths)
    if stages != len(model.depths) or min(*model.widths, *model.depths, model.head_width) < 1:
        raise InputError("model.widths and model.depths need one positive number for each stage")

    multiple = 2 ** (stages + 1)
    if not model.resolution or model.resolution % multiple:
        raise InputError(f"model.resolution={model.resolution}: must be a multiple of {multiple}")

    if model.variant == "pyramid" and (stages < 3 or generator.sizes.rows <= sum(PYRAMID_ROWS)):
        raise InputError(
            "model.variant=pyramid needs three stages and a generator of 32 px or more"
        )


def _with_arcface_trunk(encoder: Encoder, arcface: ArcFace, seed: int) -> Encoder:
    """The encoder with ArcFace's trunk. As in ReStyle, the weights for y_t are unit normal."""
    sizes = arcface.sizes
    if sizes.widths != encoder.sizes.widths or sizes.depths != encoder.sizes.depths:
        raise InputError(
            f"weights.trunk has widths {sizes.widths} and depths {sizes.depths}, unlike the model"
        )

    trunk = {f"trunk.{name}": value for name, value in arrays(arcface.trunk).items()}
    for_photo = trunk[STEM]
    for_estimate = np.random.default_rng(seed).standard_normal(for_photo.shape, np.float32)
    trunk[STEM] = np.concatenate([for_photo, for_estimate], axis=2)
    return bind(encoder, trunk)


def _with_difference_filters(encoder: Encoder) -> Encoder:
    """Starts three stem filters in four on x - y_t, which is what an iteration has to remove."""
    stem = arrays(encoder)[STEM]
    for_photo = stem[:, :, :3]
    on_difference = DIFFERENCE_GAIN * np.concatenate([for_photo, -for_photo], axis=2)

    is_changed = np.arange(stem.shape[-1]) % 4 > 0
    return bind(encoder, {STEM: np.where(is_changed, on_difference, stem)})
