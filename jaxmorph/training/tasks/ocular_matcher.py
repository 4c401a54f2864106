"""DOOMGAN's ocular verification systems: a ResNet or a ViT, by the ArcFace loss over the training people's eyes."""

import dataclasses
import functools
from pathlib import Path
from typing import Any

import numpy as np
from flax import nnx
from ml_collections import ConfigDict

from jaxmorph.data.pipeline import DataSet, Example
from jaxmorph.data.sources.eyes import Eyes
from jaxmorph.errors import InputError
from jaxmorph.losses.identity import arcface_loss
from jaxmorph.metrics.rates import ErrorCurve
from jaxmorph.models.ocular.resnet import ResNet, ResNetSizes
from jaxmorph.models.ocular.vit import Vit, VitSizes
from jaxmorph.nn.variables import arrays, bind, initialize, parameter
from jaxmorph.training.distributed.parallel import Metrics, Parallel, Tree
from jaxmorph.training.task import Batch, blank_photo
from jaxmorph.training.tasks.shared.ocular import as_examples, read_eyes
from jaxmorph.training.tasks.shared.single_network import SingleNetworkTask
from jaxmorph.weights.folder import Model, make_sizes

KINDS = {"init_from": ("ocular_matcher",)}
BACKBONES: dict[str, tuple[type, type]] = {"resnet": (ResNet, ResNetSizes), "vit": (Vit, VitSizes)}


class WithCentres(nnx.Module):
    def __init__(self, matcher: Any, classes: int) -> None:
        self.matcher = matcher
        self.centres = parameter(matcher.sizes.embedding, classes, std=0.05)


def example(
    eyes: Eyes, index: int, random: np.random.Generator, classes: dict[tuple[str, str], int]
) -> Example:
    """A mirrored eye is nobody's, so it is a class of its own."""
    entry, mirrored = eyes.entries[index], eyes.mirrors(random)
    label = 2 * classes[entry.subject, entry.side] + mirrored
    return {"image": eyes.draw(index, mirrored, random).photo, "label": np.array(label, np.int32)}


class OcularMatcher(SingleNetworkTask):
    kinds = KINDS
    role = "matcher"
    pictures = "Eyes of the validation people"

    def __init__(self, config: ConfigDict, parallel: Parallel, inputs: dict[str, Model]) -> None:
        if config.backbone not in BACKBONES or not config.embedding:
            raise InputError(
                f"backbone={config.backbone}: choose from {', '.join(BACKBONES)}, with an embedding of 1+"
            )
        super().__init__(config, parallel, inputs)
        self.matcher, self.classes, self.held_out = self._first_matcher(), 0, 0
        self._start_with_centres(2)  # until the data says how many classes there are

    def blank_example(self) -> Example:
        return {"image": blank_photo(self.matcher.crop_size), "label": np.zeros((), np.int32)}

    def open_data(self, entry: str, scratch: Path) -> DataSet:
        """The classes are known only now, and grow with each data set."""
        eyes = read_eyes(self.config, entry, self.matcher.crop_size, scratch)
        train, validation = (
            sorted({(eye.subject, eye.side) for eye in split.entries}) for split in eyes[:2]
        )  # type: ignore[attr-defined]
        classes = {name: self.classes + index for index, name in enumerate(train)}
        classes |= {name: self.held_out + index for index, name in enumerate(validation)}
        self.classes, self.held_out = self.classes + len(train), self.held_out + len(validation)
        self._start_with_centres(2 * self.classes)
        return as_examples(eyes, functools.partial(example, classes=classes))

    def terms(self, network: WithCentres, rows: Batch, training: bool) -> Metrics:
        embeddings = network.matcher(rows["image"].astype(self.dtype))
        if training:
            return arcface_loss(
                embeddings,
                network.centres[...],
                rows["label"],
                self.config.margin,
                self.config.scale,
            )
        return {"embedding": embeddings, "label": rows["label"], "pictures": rows["image"][:, None]}

    def summarise(self, outputs: dict[str, np.ndarray]) -> tuple[dict[str, float], np.ndarray]:
        """Held-out people have no class, so the score is the equal error rate among their eyes."""
        first, second = np.triu_indices(len(outputs["label"]), 1)
        scores = (outputs["embedding"] @ outputs["embedding"].T)[first, second]
        mated = outputs["label"][first] == outputs["label"][second]
        if mated.all() or not mated.any():
            raise InputError(
                "validation needs two images of one eye, and two eyes; raise data.validation_images"
            )
        curve = ErrorCurve.of(scores[~mated], scores[mated])
        return {"loss": curve.equal_error_rate(), "auc": curve.area()}, super().summarise(
            {"pictures": outputs["pictures"]}
        )[1]

    def export(self, state: Tree) -> Model:
        return Model("ocular_matcher", {"matcher": self.trained(state).matcher})

    def _start_with_centres(self, count: int) -> None:
        fresh = initialize(
            WithCentres(type(self.matcher)(self.matcher.sizes), count), self.config.seed
        )
        self.start_from(
            bind(fresh, {f"matcher.{name}": value for name, value in arrays(self.matcher).items()})
        )

    def _first_matcher(self) -> Any:
        """An ImageNet backbone is given an embedding layer. A ResNet also takes the config's resolution."""
        config = self.config
        if not self.inputs:
            network, sizes = BACKBONES[config.backbone]
            return initialize(
                network(
                    make_sizes(sizes, {**config[config.backbone], "embedding": config.embedding})
                ),
                config.seed,
            )
        given = self.inputs["init_from"].part("matcher")
        if given.sizes.embedding:
            return given
        resized: dict = (
            {"resolution": config.resnet.resolution} if isinstance(given, ResNet) else {}
        )
        fresh = type(given)(dataclasses.replace(given.sizes, embedding=config.embedding, **resized))
        return bind(initialize(fresh, config.seed), arrays(given))
