"""ReStyle-ID (Ismayilov et al. 2025, section 3.1): trains an encoder against a frozen generator."""

import dataclasses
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
from jaxmorph.data.sources.photos import open_photo_set
from jaxmorph.errors import InputError
from jaxmorph.imaging.resize import resize_area
from jaxmorph.losses.reconstruction import ReconstructionLoss
from jaxmorph.models.inversion import restyle
from jaxmorph.models.inversion.encoder import PYRAMID_ROWS, VARIANTS, Encoder, EncoderSizes
from jaxmorph.models.matchers.arcface import ArcFace
from jaxmorph.models.stylegan2.generator import Generator
from jaxmorph.nn.variables import Arrays, Buffer, arrays, bind, initialize, kernels_as
from jaxmorph.training.distributed.parallel import Metrics, Parallel, Tree, accumulate
from jaxmorph.training.requirements import generator_reference
from jaxmorph.training.task import Batch, Task, blank_photo, split_keys
from jaxmorph.training.tasks.shared.reconstruction import LOSS_KINDS, reconstruction_loss
from jaxmorph.weights.folder import Model, make_sizes

KINDS = {
    "init_from": ("restyle",),
    "generator": ("stylegan2", "restyle"),
    "trunk": ("arcface",),
    **LOSS_KINDS,
}
STEM = "trunk.stem.layers.0.kernel"
DIFFERENCE_GAIN = 8.0  # the difference is much fainter than either image


class Frozen(NamedTuple):
    generator: Generator
    start: restyle.Reconstruction
    loss: ReconstructionLoss


class ReStyleID(Task):
    kinds = KINDS
    pictures = "Photos above their reconstructions, by ReStyle-ID"

    def __init__(self, config: ConfigDict, parallel: Parallel, inputs: dict[str, Model]) -> None:
        super().__init__(config, parallel, inputs)
        self.image_size = config.image_size
        if not {"init_from", "generator"} & set(inputs):
            raise InputError("set weights.generator or init_from")
        self.generator = (inputs.get("init_from") or inputs["generator"]).part("generator")
        encoder = self._first_encoder()
        self.encoder = Encoder(
            dataclasses.replace(encoder.sizes, iterations=config.model.iterations)
        )
        self.initial_weights = {
            "params": arrays(encoder, nnx.Param),
            "buffers": arrays(encoder, Buffer),
        }
        self._check()
        loss = reconstruction_loss(config, inputs, self.image_size)
        start = restyle.average_reconstruction(self.generator, self.image_size, self.dtype)
        self.frozen = Frozen(self.generator, start, loss)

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

    def train_step(self, state: Tree, frozen: Frozen, batch: Batch) -> tuple[Tree, Metrics]:
        def gradient(buffers: Arrays, rows: Batch) -> tuple[Arrays, Arrays, Metrics]:
            crop_keys, *noise_keys = split_keys(rows["key"], 1 + self.config.train_iterations)
            images = rows["image"]
            gradients, (buffers, _), (terms, _) = self.iterate(
                state["params"], buffers, frozen, images, images, crop_keys, jnp.stack(noise_keys)
            )
            return gradients, buffers, {name: term[-1] for name, term in terms.items()}

        return self.update_params(gradient, state, batch)

    def iterate(
        self,
        params: Arrays,
        buffers: Arrays,
        frozen: Frozen,
        images: Array,
        targets: Array,
        crop_keys: Array | None,
        noise_keys: Array | None,
    ) -> Any:
        """The gradients summed over the iterations; the last buffers and estimate; each iteration's terms and W+.

        No gradient flows from one iteration into the one before. Without keys, the crop and the noise are fixed.
        """
        target = frozen.loss.describe_target(targets, self.dtype, crop_keys)
        rounded = kernels_as(self.dtype, params)  # once, for all iterations

        def iteration(
            carry: tuple[Arrays, restyle.Reconstruction], keys: tuple[Array, Array | None]
        ) -> Any:
            def loss(params: Arrays) -> tuple[Array, Any]:
                encoder = bind(self.encoder, params | carry[0])
                if self.config.batch_statistics:
                    encoder.train()
                with jax.named_scope("encoder"):
                    w = restyle.refine(encoder, images, carry[1], self.dtype)
                with jax.named_scope("generator"):
                    image = resize_area(frozen.generator(w, keys[1], self.dtype), self.image_size)
                with jax.named_scope("losses"):
                    terms = frozen.loss(image, target, self.dtype)
                if self.config.latent_penalty:
                    terms["latent"] = jnp.square(w - frozen.start.w).mean((1, 2))
                    terms["loss"] += self.config.latent_penalty * terms["latent"]
                return terms["loss"].mean(), (
                    (arrays(encoder, Buffer), restyle.Reconstruction(w, image)),
                    terms,
                )

            gradients, (carry, terms) = self.parallel.grad(loss)(rounded)
            return optax.tree.cast(gradients, jnp.float32), carry, (terms, carry[1].w)

        count = self.config.train_iterations
        return accumulate(
            iteration,
            (buffers, restyle.repeat(frozen.start, len(images))),
            (jnp.arange(count), noise_keys),
            count,
        )

    def validate(self, state: Tree, frozen: Frozen, batch: Batch) -> Batch:
        def reconstruct(images: Array) -> Batch:
            encoder = bind(self.encoder, state["params"] | state["buffers"])
            w = restyle.find_latents(
                encoder,
                frozen.generator,
                frozen.start,
                images,
                encoder.sizes.iterations,
                self.dtype,
            )
            output = resize_area(frozen.generator(w, dtype=self.dtype), self.image_size)
            terms = frozen.loss(output, frozen.loss.describe_target(images, self.dtype), self.dtype)
            return terms | {"pictures": jnp.stack([images, output], 1)}

        return self.parallel.per_device(reconstruct, batch["image"])

    def export(self, state: Tree) -> Model:
        encoder = bind(self.encoder, state["params"] | state["buffers"])
        return Model("restyle", {"encoder": encoder, "generator": self.generator})

    def _first_encoder(self) -> Encoder:
        if "init_from" in self.inputs:
            return self.inputs["init_from"].part("encoder")
        model, sizes = self.config.model, self.generator.sizes
        if model.variant not in VARIANTS:
            raise InputError(f"model.variant={model.variant}: choose from {', '.join(VARIANTS)}")
        if (
            len(model.widths) != len(model.depths)
            or min(*model.widths, *model.depths, model.head_width) < 1
        ):
            raise InputError(
                "model.widths and model.depths need one positive number for each stage"
            )
        if model.resolution % (2 << len(model.widths)) or not model.resolution:
            raise InputError(
                f"model.resolution={model.resolution}: must be a multiple of {2 << len(model.widths)}"
            )
        if model.variant == "pyramid" and (
            len(model.widths) < 3 or sizes.rows <= sum(PYRAMID_ROWS)
        ):
            raise InputError(
                "model.variant=pyramid needs three stages and a generator of 32 px or more"
            )
        encoder = Encoder(
            make_sizes(EncoderSizes, {**model, "rows": sizes.rows, "latent": sizes.latent})
        )
        encoder = initialize(encoder, self.config.seed)
        if "trunk" in self.inputs:
            return with_trunk(encoder, self.inputs["trunk"].part("matcher"), self.config.seed)
        return looking_at_difference(encoder)

    def _check(self) -> None:
        if not self.encoder.sizes.resolution <= self.image_size <= self.generator.sizes.resolution:
            raise InputError(
                f"image_size={self.image_size}: must lie between the encoder's and the generator's"
            )
        if min(self.config.train_iterations, self.encoder.sizes.iterations) < 1:
            raise InputError("train_iterations and model.iterations must be 1 or more")


def with_trunk(encoder: Encoder, arcface: ArcFace, seed: int) -> Encoder:
    """The encoder with ArcFace's trunk. The stem's weights for the second image are unit normal, as in ReStyle."""
    if (arcface.sizes.widths, arcface.sizes.depths) != (encoder.sizes.widths, encoder.sizes.depths):
        raise InputError(
            f"weights.trunk has widths {arcface.sizes.widths} and depths {arcface.sizes.depths}, unlike the model"
        )
    trunk = {f"trunk.{name}": value for name, value in arrays(arcface.trunk).items()}
    stem = trunk[STEM]
    extra = np.random.default_rng(seed).standard_normal(stem.shape, np.float32)
    return bind(encoder, trunk | {STEM: np.concatenate([stem, extra], 2)})


def looking_at_difference(encoder: Encoder) -> Encoder:
    """Starts three stem filters in four on the photo minus its estimate, which is what a step has to remove."""
    stem = arrays(encoder)[STEM].copy()
    chosen = np.arange(stem.shape[-1]) % 4 > 0
    stem[..., chosen] = (
        DIFFERENCE_GAIN * np.concatenate([stem[:, :, :3], -stem[:, :, :3]], 2)[..., chosen]
    )
    return bind(encoder, {STEM: stem})
