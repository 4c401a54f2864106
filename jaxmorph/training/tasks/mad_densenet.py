"""The learned single-image detector: a DenseNet, by cross-entropy in which both classes weigh the same."""

from pathlib import Path

import numpy as np
import optax
from ml_collections import ConfigDict

from jaxmorph.data.pipeline import DataSet, Example
from jaxmorph.data.preparation.detection_sets import open_detection_set
from jaxmorph.data.sources import prepared as sources
from jaxmorph.errors import InputError
from jaxmorph.io import files
from jaxmorph.models.detectors.densenet import DenseNet, DenseNetSizes
from jaxmorph.training.distributed.parallel import Metrics, Parallel, Tree
from jaxmorph.training.task import Batch, blank_photo
from jaxmorph.training.tasks.shared.single_network import SingleNetworkTask
from jaxmorph.weights.folder import Model
from jaxmorph.weights.kinds import STARTER

KINDS = {"init_from": ("mad_densenet", "densenet")}


class MadDenseNet(SingleNetworkTask):
    kinds = KINDS
    role = "detector"
    pictures = "Genuine photos and morphs, as the detector sees them"

    def __init__(self, config: ConfigDict, parallel: Parallel, inputs: dict[str, Model]) -> None:
        if not config.model.depths or config.model.resolution % (2 << len(config.model.depths)):
            raise InputError(
                "model.resolution must halve evenly once more than model.depths has blocks"
            )
        super().__init__(config, parallel, inputs)
        self.start_from(self.first_network(DenseNet, DenseNetSizes))
        self.about: dict = {}

    def blank_example(self) -> Example:
        one = np.ones((), np.float32)
        return {"image": blank_photo(self.network.sizes.resolution), "is_morph": one, "weight": one}

    def open_data(self, entry: str, scratch: Path) -> DataSet:
        data = self.config.data
        with sources.sharing(scratch):
            dataset = (
                sources.drawn_in(scratch, entry, None, STARTER, 1)
                if sources.SYNTHETIC.fullmatch(entry)
                else entry
            )
            methods = [name for name in data.methods.split(",") if name.strip()]
            own = scratch / files.safe_name(Path(dataset).name)
            found = open_detection_set(
                dataset, methods, self.network.sizes.resolution, own, data.eye
            )
        self.about = found.about | {
            "methods": sorted({*self.about.get("methods", ()), *found.about["methods"]})
        }  # type: ignore[misc]
        return DataSet(found.train, found.validation, found.fingerprint, found.people)

    def terms(self, network: DenseNet, rows: Batch, training: bool) -> Metrics:
        logits = network(rows["image"].astype(self.dtype))
        terms = {
            "loss": rows["weight"] * optax.sigmoid_binary_cross_entropy(logits, rows["is_morph"]),
            "balanced_error": rows["weight"] * ((logits > 0) != (rows["is_morph"] > 0)),
        }
        return terms if training else terms | {"pictures": rows["image"][:, None]}

    def export(self, state: Tree) -> Model:
        model = super().export(state)
        model.about = dict(self.about)
        return model
