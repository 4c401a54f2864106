"""Training the DenseNet that detects a morph from a single image (DOOMGAN, section 4).

    L = weight * cross-entropy(DenseNet(image), is_morph)

The data set weights its examples so that morphs and bona fide photos count the same in all.
"""

from pathlib import Path
from typing import Any

import numpy as np
import optax
from ml_collections import ConfigDict

from jaxmorph.data.pipeline import Example, TrainingData
from jaxmorph.data.preparation.detection_sets import open_detection_set
from jaxmorph.data.sources import prepared
from jaxmorph.errors import InputError
from jaxmorph.io import files
from jaxmorph.models.detectors.densenet import DenseNet, DenseNetSizes
from jaxmorph.training.distributed.parallel import Metrics, Parallel, Tree
from jaxmorph.training.task import Batch, blank_photo
from jaxmorph.training.tasks.shared.morph_models import MorphModels
from jaxmorph.training.tasks.shared.single_network import SingleNetworkTask
from jaxmorph.weights.folder import Model
from jaxmorph.weights.kinds import STARTER

KINDS = {"init_from": ("mad_densenet", "densenet")}


class MadDenseNetTask(SingleNetworkTask[DenseNet]):
    kinds = KINDS
    role = "detector"
    pictures = "Bona fide photos and morphs, as the detector sees them"

    def __init__(self, config: ConfigDict, parallel: Parallel, inputs: dict[str, Model]) -> None:
        blocks = len(config.model.depths)
        if not blocks or config.model.resolution % 2 ** (blocks + 1):
            raise InputError(
                "model.resolution must halve evenly once more than model.depths has blocks"
            )
        super().__init__(config, parallel, inputs)
        self.start_from(self.first_network(DenseNet, DenseNetSizes))
        self.image_size = self.network.sizes.resolution
        # What the exported model says of its training data, such as the morphing methods it saw.
        self.about: dict[str, Any] = {}
        self.morph_models = MorphModels(config)

    def blank_example(self) -> Example:
        return {
            "image": blank_photo(self.image_size),
            "is_morph": np.ones((), np.float32),
            "weight": np.ones((), np.float32),
        }

    def open_data(self, entry: str, scratch: Path) -> TrainingData:
        data = self.config.data
        methods = [name for name in data.methods.split(",") if name.strip()]
        with prepared.sharing(scratch):
            photos: str | Path = entry
            if prepared.SYNTHETIC.fullmatch(entry):
                photos = prepared.drawn_in(scratch, entry, None, STARTER, 1)
            folder = scratch / files.safe_name(Path(photos).name)
            models = self.morph_models.given
            found = open_detection_set(photos, methods, self.image_size, folder, data.eye, models)
        self.morph_models.add(entry, found.morph_models)

        about: dict[str, Any] = dict(found.about)
        about["methods"] = sorted({*self.about.get("methods", ()), *about["methods"]})
        self.about = about
        return TrainingData(found.train, found.validation, found.fingerprint, found.people)

    def terms(self, network: DenseNet, frozen: Tree, rows: Batch, training: bool) -> Metrics:
        logits = network(rows["image"].astype(self.dtype))  # [B], positive for a morph
        loss = rows["weight"] * optax.sigmoid_binary_cross_entropy(logits, rows["is_morph"])
        is_wrong = (logits > 0) != (rows["is_morph"] > 0)

        terms = {"loss": loss, "balanced_error": rows["weight"] * is_wrong}
        if not training:
            terms["pictures"] = rows["image"][:, None]
        return terms

    def export(self, state: Tree) -> Model:
        model = super().export(state)
        model.about = self.about | {"morph_models": self.morph_models.used}
        return model
