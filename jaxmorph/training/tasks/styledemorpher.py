"""Training StyleDemorpher (Ismayilov et al. 2025, sections 3.2 and 3.3.7).

A criminal A shows a document that holds I_AB, a morph of A and an accomplice B. The gate takes a
live capture I_A' of the criminal. From those two photos, the network SD learns to recover B.

SD starts as a copy of the ReStyle-ID encoder E. It moves the morph's latent towards B's, and the
generator G draws the result. E and G stay frozen:

    w_AB = E(I_AB)
    w_B  = w_AB + SD(I_AB || I_A')                               (Eq. 5 and 6)
    I_out = G(w_B)                                               (Eq. 7)

The target is not B's photo but its reconstruction G(E(I_B)), which G is able to draw. The loss
pulls the output towards that target, and pushes it away from the criminal (Eq. 14):

    L = 1.0 L2 + 0.8 LPIPS + 1.0 ID + 0.4 MS-SSIM                of I_out and the target
      + 0.25 max(0, identity similarity)                         of I_out and I_A'

E's latents and the targets never change, so they are computed once and cached on disk.
"""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from ml_collections import ConfigDict

from jaxmorph.data.pipeline import Example, TrainingData
from jaxmorph.data.sources.morphs import AlignedPhotos, Morphs
from jaxmorph.errors import InputError
from jaxmorph.imaging.ranges import to_bytes
from jaxmorph.imaging.resize import resize_area
from jaxmorph.io.cache import Cache
from jaxmorph.io.tables.named import Row
from jaxmorph.losses.reconstruction import ReconstructionLoss
from jaxmorph.models.inversion.encoder import Encoder
from jaxmorph.models.inversion.restyle import encoder_input
from jaxmorph.models.stylegan2.generator import Generator
from jaxmorph.nn.layers import Dropout
from jaxmorph.training.distributed.parallel import Metrics, Parallel, Tree
from jaxmorph.training.task import Batch, blank_photo, split_keys
from jaxmorph.training.tasks.shared.demorphing import FrozenInversion
from jaxmorph.training.tasks.shared.reconstruction import LOSS_KINDS, reconstruction_loss
from jaxmorph.training.tasks.shared.single_network import SingleNetworkTask
from jaxmorph.weights.folder import Model

KINDS = {"init_from": ("styledemorpher",), "encoder": ("restyle",), **LOSS_KINDS}


class Frozen(NamedTuple):
    generator: Generator
    loss: ReconstructionLoss


class StyleDemorpherTask(SingleNetworkTask[Encoder]):
    kinds = KINDS
    role = "demorpher"
    pictures = "Morphs, live captures, targets and reconstructions, by StyleDemorpher"

    def __init__(self, config: ConfigDict, parallel: Parallel, inputs: dict[str, Model]) -> None:
        _check_settings(config)
        super().__init__(config, parallel, inputs)
        self.inversion = FrozenInversion(config, inputs)
        self.image_size = self.inversion.inverter.photo_size
        self.white_balance = config.data.get("white_balance", False)

        if "init_from" in inputs:
            self.start_from(inputs["init_from"].part(self.role))
        else:
            self.start_from(self.inversion.encoder)

        loss = reconstruction_loss(config, inputs, self.image_size)
        self.frozen = Frozen(self.inversion.generator, loss)

    def terms(self, network: Encoder, frozen: Frozen, rows: Batch, training: bool) -> Metrics:
        """Eq. 14 and its terms, each `[B]`. `blank_example` gives the shapes of `rows`."""
        dropout = None
        noise_keys = None
        crop_keys = None
        if training:
            dropout_keys, noise_keys, crop_keys = split_keys(rows["key"], 3)
            if self.config.dropout:
                dropout = Dropout(self.config.dropout, dropout_keys)

        both_photos = encoder_input(network, (rows["document"], rows["live"]), self.dtype)
        w = rows["w"] + network(both_photos, dropout)  # Eq. 5 and 6: [B, rows, latent]
        output = frozen.generator(w, noise_keys, self.dtype)  # Eq. 7
        output = resize_area(output, self.image_size)

        target = frozen.loss.describe_target(rows["target"], self.dtype, crop_keys)
        if self.config.inverse_identity:
            live = frozen.loss.describe_target(rows["live"], self.dtype, crop_keys)
            terms = frozen.loss(output, target, self.dtype, unwanted=live)
            # A bona fide document should go on looking like the person at the gate.
            terms["inverse_identity"] *= rows["is_morph"]
            terms["loss"] += self.config.inverse_identity * terms["inverse_identity"]
        else:
            terms = frozen.loss(output, target, self.dtype)

        if not training:
            views = [rows["document"], rows["live"], rows["target"], output]
            terms["pictures"] = jnp.stack(views, axis=1)
        return terms

    def export(self, state: Tree) -> Model:
        model = self.inversion.exported_with(self.role, self.trained(state))
        model.about["white_balance"] = self.white_balance  # so that `demorph` does the same
        return model

    def blank_example(self) -> Example:
        sizes = self.network.sizes
        return {
            "document": blank_photo(self.image_size),  # I_AB
            "live": blank_photo(self.image_size),  # I_A'
            "target": blank_photo(self.image_size),  # G(E(I_B))
            "w": np.zeros((sizes.rows, sizes.latent), np.float32),  # w_AB
            "is_morph": np.ones((), np.float32),
        }

    def open_data(self, entry: str, scratch: Path) -> TrainingData:
        data = self.config.data

        # The columns of the morph list whose photos can be a target, and all that must be filled.
        target_columns = ["accomplice"]
        if data.bona_fide or data.accomplice_live:
            target_columns.append("criminal")
        needed_columns = [*target_columns, "criminal"] if data.source_swap else target_columns
        morphs = self.inversion.open_morphs(entry, scratch, needed_columns)
        morphs.photos.white_balance = self.white_balance

        latents = self._cache_latents(morphs, morphs.paths("document", *target_columns), scratch)
        targets: Cache | AlignedPhotos = morphs.photos
        if self.config.reconstructed_target:
            paths = morphs.paths(*target_columns)
            targets = self._cache_reconstructions(morphs, paths, latents, scratch)

        validation = Attempts(morphs.validation, morphs.photos, latents, targets)
        train = dataclasses.replace(
            validation,
            rows=morphs.train,
            source_swap=data.source_swap,
            bona_fide=data.bona_fide,
            accomplice_live=data.accomplice_live,
        )
        return TrainingData(train, validation, morphs.fingerprint, morphs.people)

    def _cache_latents(self, morphs: Morphs, paths: Sequence[str], scratch: Path) -> Cache:
        """E(I) of each photo: `[rows, latent]`."""

        def invert(paths: Sequence[str]) -> np.ndarray:
            return np.asarray(self.inversion.inverter.latents(morphs.photos.batch(paths)))

        return self.inversion.cache(scratch, "latents", morphs, paths, invert, np.float32)

    def _cache_reconstructions(
        self, morphs: Morphs, paths: Sequence[str], latents: Cache, scratch: Path
    ) -> Cache:
        """G(E(I)) of each photo: `[H, W, 3]` as bytes."""

        def reconstruct(paths: Sequence[str]) -> np.ndarray:
            w = np.stack([latents[path] for path in paths])
            images = self.inversion.inverter.synthesise(w)
            return to_bytes(resize_area(images, self.image_size))

        return self.inversion.cache(
            scratch, "reconstructions", morphs, paths, reconstruct, np.uint8
        )


class AttemptPaths(NamedTuple):
    """The paths of one example's photos."""

    document: str
    live: str
    target: str


@dataclasses.dataclass
class Attempts:
    """The examples: a document and a live capture at the gate, and the person to recover.

    Each row of the morph list gives one of four kinds of attempt, drawn at random:

        kind              document  live  target
        the usual one     I_AB      I_A'  I_B
        source_swap       I_AB      I_A   I_B     the morph's own source photo (appendix B)
        bona_fide         I_A       I_A'  I_A     not in the paper
        accomplice_live   I_AB      I_B'  I_A     not in the paper

    `bona_fide` and `accomplice_live` are shares of all attempts, and `source_swap` of the rest.
    """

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
        attempt = self._draw(self.rows[index], random)
        return {
            "target": self._read_target(attempt.target),
            "document": self.photos[attempt.document],
            "live": self.photos[attempt.live],
            "w": self.latents[attempt.document],
            "is_morph": np.array(attempt.document != attempt.target, np.float32),
        }

    def _draw(self, row: Row, random: np.random.Generator) -> AttemptPaths:
        chance = random.random()
        if chance < self.bona_fide:
            return AttemptPaths(row["criminal"], row["live"], target=row["criminal"])
        if chance < self.bona_fide + self.accomplice_live and row.get("accomplice_live"):
            return AttemptPaths(row["document"], row["accomplice_live"], target=row["criminal"])
        if random.random() < self.source_swap:
            return AttemptPaths(row["document"], row["criminal"], target=row["accomplice"])
        return AttemptPaths(row["document"], row["live"], target=row["accomplice"])

    def _read_target(self, path: str) -> np.ndarray:
        # The photo is read even where its reconstruction is wanted. If it is unreadable, the cache
        # holds that of a blank image, and the error makes the pipeline replace this example.
        photo = self.photos[path]
        return photo if self.targets is self.photos else self.targets[path]


def _check_settings(config: ConfigDict) -> None:
    data = config.data
    if config.dropout >= 1 or data.source_swap > 1 or data.bona_fide + data.accomplice_live > 1:
        raise InputError(
            "dropout, data.source_swap, and data.bona_fide plus data.accomplice_live "
            "are shares of 1"
        )
