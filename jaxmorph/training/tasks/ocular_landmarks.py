"""DOOMGAN's landmark generator (supplement, section 2): 33 points by mean squared error."""

import functools
from pathlib import Path

import jax.numpy as jnp
import numpy as np
from jax import Array
from ml_collections import ConfigDict

from jaxmorph.data.pipeline import DataSet, Example
from jaxmorph.data.sources.eyes import Eyes
from jaxmorph.faces.eye_finder import network_input
from jaxmorph.faces.eyes import LABELLED, extended
from jaxmorph.imaging.warp import rescale_points
from jaxmorph.models.ocular.eye_landmarks import POINTS, EyeLandmarkNet, EyeLandmarkSizes
from jaxmorph.nn.variables import bind
from jaxmorph.training.distributed.parallel import Metrics, Parallel
from jaxmorph.training.task import Batch, blank_photo
from jaxmorph.training.tasks.shared.ocular import as_examples, read_eyes
from jaxmorph.training.tasks.shared.single_network import SingleNetworkTask
from jaxmorph.weights.folder import Model

KINDS = {"init_from": ("ocular_landmarks",)}
SMALLEST_CUT = 128  # eyes reach a smaller network as users' do: cut larger, then resized


def example(eyes: Eyes, index: int, random: np.random.Generator, side: int) -> Example:
    eye = eyes.draw(index, eyes.mirrors(random), random)
    points = rescale_points(extended(eye.landmarks), side / eyes.size)
    return {"image": network_input(eye.photo, side), "landmarks": points.astype(np.float32)}


def marked(images: Array, points: Array) -> Array:
    pixels = jnp.stack(jnp.indices(images.shape[1:3])[::-1], -1)
    near = (jnp.abs(pixels[:, :, None] - points[:, None, None]).max(-1) <= 0.5).any(
        -1, keepdims=True
    )
    return jnp.where(near, jnp.array([-1.0, 1.0, -1.0]), images)


class OcularLandmarks(SingleNetworkTask):
    kinds = KINDS
    role = "landmarks"
    pictures = "Eyes with their labelled landmarks, above the predicted ones"

    def __init__(self, config: ConfigDict, parallel: Parallel, inputs: dict[str, Model]) -> None:
        super().__init__(config, parallel, inputs)
        network = self.first_network(EyeLandmarkNet, EyeLandmarkSizes)
        self.side = network.sizes.resolution
        middle = {"output.bias": np.full(2 * POINTS, self.side / 2, np.float32)}
        self.start_from(network if inputs else bind(network, middle))

    def blank_example(self) -> Example:
        return {"image": blank_photo(self.side), "landmarks": np.zeros((POINTS, 2), np.float32)}

    def open_data(self, entry: str, scratch: Path) -> DataSet:
        eyes = read_eyes(self.config, entry, max(self.side, SMALLEST_CUT), scratch, "landmarks")
        return as_examples(eyes, functools.partial(example, side=self.side))

    def terms(self, network: EyeLandmarkNet, rows: Batch, training: bool) -> Metrics:
        points = network(rows["image"].astype(self.dtype))
        squares = jnp.square(points - rows["landmarks"])
        terms = {
            "loss": squares.mean((1, 2)),
            "pixel_error": jnp.sqrt(squares[:, :LABELLED].sum(-1)).mean(-1),
        }
        if not training:
            terms["pictures"] = jnp.stack(
                [marked(rows["image"], each) for each in (rows["landmarks"], points)], 1
            )
        return terms
