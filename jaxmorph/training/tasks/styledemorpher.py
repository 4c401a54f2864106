"""StyleDemorpher (Ismayilov et al. 2025, section 3.2): a ReStyle-ID encoder, retrained to take a person out."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax import Array
from ml_collections import ConfigDict

from jaxmorph.data.index.layouts import Row
from jaxmorph.data.pipeline import DataSet, Example
from jaxmorph.data.sources.morphs import AlignedPhotos
from jaxmorph.errors import InputError
from jaxmorph.imaging.resize import resize_area
from jaxmorph.io.cache import Cache
from jaxmorph.io.photos import to_bytes
from jaxmorph.losses.reconstruction import ReconstructionLoss
from jaxmorph.models.inversion.encoder import Encoder
from jaxmorph.models.inversion.restyle import encoder_input
from jaxmorph.models.stylegan2.generator import Generator
from jaxmorph.nn.layers import Dropout
from jaxmorph.nn.variables import Arrays, Buffer, arrays, bind
from jaxmorph.training.distributed.parallel import Metrics, Parallel, Tree
from jaxmorph.training.task import Batch, Task, blank_photo, split_keys
from jaxmorph.training.tasks.shared.demorphing import FrozenInversion
from jaxmorph.training.tasks.shared.reconstruction import LOSS_KINDS, reconstruction_loss
from jaxmorph.weights.folder import Model

KINDS = {"init_from": ("styledemorpher",), "encoder": ("restyle",), **LOSS_KINDS}


@dataclasses.dataclass
class Attempts:
    """A document and a live capture at the gate, and the person who should come out."""

    rows: list[Row]
    photos: AlignedPhotos
    latents: Cache
    targets: Cache | AlignedPhotos
    source_swap: float = 0.0
    bona_fide: float = 0.0
    accomplice_live: float = 0.0

    def __len__(self) -> int:
        return len(self.rows)

    def __call__(self, index: int, random: np.random.Generator) -> Example:
        row, kind = self.rows[index], random.random()
        if kind < self.bona_fide:
            roles = "criminal", "live", "criminal"
        elif kind < self.bona_fide + self.accomplice_live and row.get("accomplice_live"):
            roles = "document", "accomplice_live", "criminal"
        else:
            roles = (
                "document",
                "criminal" if random.random() < self.source_swap else "live",
                "accomplice",
            )
        document, live, target = (row[role] for role in roles)
        self.photos[target]  # its cached reconstruction is blank if it cannot be read
        return {
            **{
                "document": self.photos[document],
                "live": self.photos[live],
                "target": self.targets[target],
            },
            **{"w": self.latents[document], "is_morph": np.array(document != target, np.float32)},
        }


class Frozen(NamedTuple):
    generator: Generator
    loss: ReconstructionLoss


class StyleDemorpher(Task):
    kinds = KINDS
    pictures = "Morphs, live captures, targets and reconstructions, by StyleDemorpher"

    def __init__(self, config: ConfigDict, parallel: Parallel, inputs: dict[str, Model]) -> None:
        if (
            config.dropout >= 1
            or max(config.data.source_swap, config.data.bona_fide + config.data.accomplice_live) > 1
        ):
            raise InputError(
                "dropout, data.source_swap, and data.bona_fide plus data.accomplice_live are shares of 1"
            )
        super().__init__(config, parallel, inputs)
        self.inversion = FrozenInversion(config, inputs)
        self.size = self.inversion.inverter.photo_size
        first = self.inversion.model.part("demorpher" if "init_from" in inputs else "encoder")
        self.network = Encoder(first.sizes)
        self.initial_weights = {
            "params": arrays(first, nnx.Param),
            "buffers": arrays(first, Buffer),
        }
        self.frozen = Frozen(
            self.inversion.parts["generator"], reconstruction_loss(config, inputs, self.size)
        )

    def blank_example(self) -> Example:
        sizes = self.network.sizes
        photos = dict.fromkeys(("document", "live", "target"), blank_photo(self.size))
        return photos | {
            "w": np.zeros((sizes.rows, sizes.latent), np.float32),
            "is_morph": np.ones((), np.float32),
        }

    def open_data(self, entry: str, scratch: Path) -> DataSet:
        data, inverter = self.config.data, self.inversion.inverter
        people = ["accomplice"] + ["criminal"] * bool(data.bona_fide or data.accomplice_live)
        morphs = self.inversion.open_morphs(
            entry, scratch, people + ["criminal"] * bool(data.source_swap)
        )
        latents = self.inversion.cache(
            scratch,
            "latents",
            morphs,
            morphs.paths("document", *people),
            lambda paths: inverter.latents(morphs.photos.batch(paths)),
            np.float32,
        )

        def reconstruct(paths: Sequence[str]) -> np.ndarray:
            return to_bytes(
                resize_area(
                    inverter.synthesise(np.stack([latents[path] for path in paths])), self.size
                )
            )

        targets: Cache | AlignedPhotos = morphs.photos
        if self.config.reconstructed_target:
            targets = self.inversion.cache(
                scratch, "reconstructions", morphs, morphs.paths(*people), reconstruct, np.uint8
            )
        train = Attempts(
            morphs.train,
            morphs.photos,
            latents,
            targets,
            data.source_swap,
            data.bona_fide,
            data.accomplice_live,
        )
        return DataSet(
            train,
            Attempts(morphs.validation, morphs.photos, latents, targets),
            morphs.fingerprint,
            morphs.people,
        )

    def train_step(self, state: Tree, frozen: Frozen, batch: Batch) -> tuple[Tree, Metrics]:
        def gradient(buffers: Arrays, rows: Batch) -> tuple[Arrays, Arrays, Metrics]:
            def loss(params: Arrays) -> tuple[Array, Any]:
                network = bind(self.network, params | buffers)
                if self.config.batch_statistics:
                    network.train()
                terms, _ = self._demorph(network, frozen, rows, training=True)
                return terms["loss"].mean(), (arrays(network, Buffer), terms)

            gradients, (updated, terms) = self.parallel.grad(loss)(state["params"])
            return gradients, updated, terms

        return self.update_params(gradient, state, batch)

    def validate(self, state: Tree, frozen: Frozen, batch: Batch) -> Batch:
        def demorph(rows: Batch) -> Batch:
            terms, image = self._demorph(
                bind(self.network, state["params"] | state["buffers"]), frozen, rows, training=False
            )
            return terms | {
                "pictures": jnp.stack([rows["document"], rows["live"], rows["target"], image], 1)
            }

        return self.parallel.per_device(demorph, batch)

    def export(self, state: Tree) -> Model:
        network = bind(self.network, state["params"] | state["buffers"])
        return Model("styledemorpher", {"demorpher": network, **self.inversion.parts})

    def _demorph(
        self, network: Encoder, frozen: Frozen, rows: Batch, training: bool
    ) -> tuple[Metrics, Array]:
        dropout_keys, noise_keys, crop_keys = (
            split_keys(rows["key"], 3) if training else (None,) * 3
        )
        dropout = (
            Dropout(self.config.dropout, dropout_keys)
            if self.config.dropout and dropout_keys is not None
            else None
        )
        w = rows["w"] + network(
            encoder_input(network, (rows["document"], rows["live"]), self.dtype), dropout
        )  # Eq. 5, 6
        image = resize_area(frozen.generator(w, noise_keys, self.dtype), self.size)  # Eq. 7
        target = frozen.loss.describe_target(rows["target"], self.dtype, crop_keys)
        live = (
            frozen.loss.describe_target(rows["live"], self.dtype, crop_keys)
            if self.config.inverse_identity
            else None
        )
        terms = frozen.loss(image, target, self.dtype, unwanted=live)
        if live is not None:  # a genuine document should go on looking like the live person
            terms["inverse_identity"] *= rows["is_morph"]
            terms["loss"] += self.config.inverse_identity * terms["inverse_identity"]
        return terms, image
