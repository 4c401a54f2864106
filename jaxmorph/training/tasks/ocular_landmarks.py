"""Training DOOMGAN's landmark generator L_g (section 3.1.1, and section 2 of the supplement).

It predicts 33 points of an eye, in pixels: 19 labelled ones, and 14 that are placed around those.

    L = mean((L_g(image) - points)^2)
"""

import functools
from pathlib import Path

import jax.numpy as jnp
import numpy as np
from jax import Array
from ml_collections import ConfigDict

from jaxmorph.data.pipeline import Example, TrainingData
from jaxmorph.data.sources.eyes import Eyes
from jaxmorph.faces.eye_finder import network_input
from jaxmorph.faces.eyes import LABELLED, extended
from jaxmorph.imaging.warp import rescale_points
from jaxmorph.models.ocular.eye_landmarks import POINTS, EyeLandmarkNet, EyeLandmarkSizes
from jaxmorph.nn.variables import bind
from jaxmorph.training.distributed.parallel import Metrics, Parallel, Tree
from jaxmorph.training.task import Batch, blank_photo
from jaxmorph.training.tasks.shared.ocular import as_examples, read_eyes
from jaxmorph.training.tasks.shared.single_network import SingleNetworkTask
from jaxmorph.weights.folder import Model

KINDS = {"init_from": ("ocular_landmarks",)}
# Eyes reach a smaller network as they will in use: cut out at this side, and then resized.
SMALLEST_CUT = 128
GREEN = (-1.0, 1.0, -1.0)


def eye_with_landmarks(eyes: Eyes, index: int, random: np.random.Generator, side: int) -> Example:
    """An eye `[side, side, 3]` as bytes, and its points `[33, 2]` as (x, y) in its pixels."""
    mirrored = eyes.mirrors(random)
    eye = eyes.draw(index, mirrored, random)
    points = rescale_points(extended(eye.landmarks), side / eyes.size)
    return {"image": network_input(eye.photo, side), "landmarks": points.astype(np.float32)}


class OcularLandmarksTask(SingleNetworkTask[EyeLandmarkNet]):
    kinds = KINDS
    role = "landmarks"
    pictures = "Eyes with their labelled landmarks, above the predicted ones"

    def __init__(self, config: ConfigDict, parallel: Parallel, inputs: dict[str, Model]) -> None:
        super().__init__(config, parallel, inputs)
        network = self.first_network(EyeLandmarkNet, EyeLandmarkSizes)
        self.image_size = network.sizes.resolution

        if "init_from" not in inputs:  # a new network starts with its points in the middle
            middle = np.full(2 * POINTS, self.image_size / 2, np.float32)
            network = bind(network, {"output.bias": middle})
        self.start_from(network)

    def blank_example(self) -> Example:
        return {
            "image": blank_photo(self.image_size),
            "landmarks": np.zeros((POINTS, 2), np.float32),
        }

    def open_data(self, entry: str, scratch: Path) -> TrainingData:
        cut_side = max(self.image_size, SMALLEST_CUT)
        eyes = read_eyes(self.config, entry, cut_side, scratch, "landmarks")
        return as_examples(eyes, functools.partial(eye_with_landmarks, side=self.image_size))

    def terms(self, network: EyeLandmarkNet, frozen: Tree, rows: Batch, training: bool) -> Metrics:
        images = rows["image"]
        predicted = network(images.astype(self.dtype))  # [B, 33, 2]
        squared_errors = jnp.square(predicted - rows["landmarks"])

        terms = {"loss": squared_errors.mean((1, 2))}
        distances = jnp.sqrt(squared_errors[:, :LABELLED].sum(-1))  # [B, 19]
        terms["pixel_error"] = distances.mean(-1)
        if not training:
            views = [_marked(images, rows["landmarks"]), _marked(images, predicted)]
            terms["pictures"] = jnp.stack(views, axis=1)
        return terms


def _marked(images: Array, points: Array) -> Array:
    """The images `[B, H, W, 3]` with a green pixel at each of their points `[B, N, 2]`."""
    y, x = jnp.indices(images.shape[1:3])
    pixels = jnp.stack([x, y], axis=-1)  # [H, W, 2]
    offsets = pixels[:, :, None] - points[:, None, None]  # [B, H, W, N, 2]
    holds_point = (jnp.abs(offsets).max(-1) <= 0.5).any(-1, keepdims=True)
    return jnp.where(holds_point, jnp.array(GREEN), images)
