"""DMFP: learns to tell, from a frozen encoder's features, the live person's share of a morph."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array
from ml_collections import ConfigDict

from jaxmorph.data.index.layouts import Row
from jaxmorph.data.pipeline import DataSet, Example
from jaxmorph.data.sources.morphs import AlignedPhotos
from jaxmorph.errors import InputError
from jaxmorph.io.cache import Cache
from jaxmorph.models.dmfp import FACTORS, Dmfp, DmfpSizes
from jaxmorph.nn.variables import Arrays, arrays, bind, initialize
from jaxmorph.training.distributed.parallel import Metrics, Parallel, Tree
from jaxmorph.training.task import Batch, Task
from jaxmorph.training.tasks.shared.demorphing import FrozenInversion
from jaxmorph.weights.folder import Model
from jaxmorph.weights.kinds import ENCODER_KINDS

KINDS = {"init_from": ("dmfp",), "encoder": ENCODER_KINDS}
TIED_TEMPERATURE = 10.0


@dataclasses.dataclass
class LabelledMorphs:
    rows: list[Row]
    features: Cache
    photos: AlignedPhotos | None = None  # for the validation picture

    def __len__(self) -> int:
        return len(self.rows)

    def __call__(self, index: int, random: np.random.Generator) -> Example:
        row = self.rows[index]
        label = np.abs(np.array(FACTORS) - float(row["factor"])).argmin()
        example = {"morph": self.features[row["document"]], "reference": self.features[row["live"]]}
        if not all(np.isfinite(features).all() for features in example.values()):
            raise InputError(f"{row['document']} or {row['live']}: cannot be read")
        if self.photos is not None:
            example["pictures"] = np.stack([self.photos[row["document"]], self.photos[row["live"]]])
        return example | {"label": np.array(label, np.int32)}


class FactorPrediction(Task):
    kinds = KINDS
    pictures = "Morphs above their live captures"

    def __init__(self, config: ConfigDict, parallel: Parallel, inputs: dict[str, Model]) -> None:
        super().__init__(config, parallel, inputs)
        self.inversion = FrozenInversion(config, inputs)
        if "init_from" in inputs:
            first = inputs["init_from"].part("predictor")
        else:
            sizes = DmfpSizes(
                self.inversion.parts["encoder"].sizes.widths[-1],
                config.model.hidden * config.model.feed_forward,
            )
            first = initialize(Dmfp(sizes), config.seed)
            first = comparing_channels(first) if config.model.tied_start else first
        self.network, self.initial_weights = (
            Dmfp(first.sizes),
            {"params": arrays(first), "buffers": {}},
        )

    def blank_example(self) -> Example:
        sizes = self.inversion.parts["encoder"].sizes
        side = sizes.resolution >> len(sizes.widths)
        features = np.zeros((side, side, sizes.widths[-1]), np.float16)
        return {"morph": features, "reference": features, "label": np.zeros((), np.int32)}

    def open_data(self, entry: str, scratch: Path) -> DataSet:
        morphs = self.inversion.open_morphs(entry, scratch, ["factor"])

        def compute(paths: Sequence[str]) -> np.ndarray:
            photos = morphs.photos.batch(paths)
            return np.where(
                photos.any((1, 2, 3), keepdims=True),
                self.inversion.inverter.features(photos),
                np.nan,
            )

        features = self.inversion.cache(
            scratch, "features", morphs, morphs.paths("document", "live"), compute, np.float16
        )
        train = LabelledMorphs(morphs.train, features)
        validation = LabelledMorphs(morphs.validation, features, morphs.photos)
        return DataSet(train, validation, morphs.fingerprint, morphs.people)

    def train_step(self, state: Tree, frozen: Tree, batch: Batch) -> tuple[Tree, Metrics]:
        def gradient(buffers: Arrays, rows: Batch) -> tuple[Arrays, Arrays, Metrics]:
            def loss(params: Arrays) -> tuple[Array, Metrics]:
                terms = self._terms(params, rows)
                return terms["loss"].mean(), terms

            gradients, terms = self.parallel.grad(loss)(state["params"])
            return gradients, buffers, terms

        return self.update_params(gradient, state, batch)

    def validate(self, state: Tree, frozen: Tree, batch: Batch) -> Batch:
        return self.parallel.per_device(
            lambda rows: self._terms(state["params"], rows) | {"pictures": rows["pictures"]}, batch
        )

    def export(self, state: Tree) -> Model:
        return Model(
            "dmfp", {"predictor": bind(self.network, state["params"]), **self.inversion.parts}
        )

    def _terms(self, params: Arrays, rows: Batch) -> Metrics:
        features = (rows[name].astype(self.dtype) for name in ("morph", "reference"))
        logits = bind(self.network, params)(*features)
        # The classes are ordered, so a label can be spread over its neighbours. The paper's labels are sharp.
        steps = jnp.arange(len(FACTORS)) - rows["label"][:, None]
        labels = jax.nn.softmax(-0.5 * jnp.square(steps / max(self.config.label_spread, 1e-2)))
        missed = jnp.abs(logits.argmax(-1) - rows["label"])
        return {
            "loss": optax.softmax_cross_entropy(logits, labels),
            "exact": 1.0 * (missed == 0),
            "within_a_tenth": 1.0 * (missed <= 1),
        }


def comparing_channels(network: Dmfp) -> Dmfp:
    """Starts queries and keys as the features themselves, so that attention compares the photos from the first step."""
    values, channels = (
        {name: value.copy() for name, value in arrays(network).items()},
        network.sizes.channels,
    )
    for name in ("query", "key_value"):
        values[f"attention.{name}.layers.0.kernel"][:, :channels] = np.eye(channels)
        values[f"attention.{name}.layers.1.kernel"][:] = np.pad([[1.0]], 1)[..., None, None]
    values["attention.temperature"][:] = TIED_TEMPERATURE
    return bind(network, values)
