"""Training the iris segmenter, the U-Net behind DOOMGAN's Iris Irregularity (section 4).

With p the predicted probability of iris at each pixel, and m the labelled mask:

    Dice = (2 sum(p m) + 1) / (sum(p^2 + m^2) + 1)
    L = cross-entropy(p, m) + 1 - Dice
"""

from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array
from ml_collections import ConfigDict

from jaxmorph.data.pipeline import Example, TrainingData
from jaxmorph.data.sources.eyes import Eyes
from jaxmorph.errors import InputError
from jaxmorph.models.ocular.iris_unet import IrisUNet, IrisUNetSizes
from jaxmorph.training.distributed.parallel import Metrics, Parallel, Tree
from jaxmorph.training.task import Batch, blank_photo
from jaxmorph.training.tasks.shared.ocular import as_examples, read_eyes
from jaxmorph.training.tasks.shared.single_network import SingleNetworkTask
from jaxmorph.weights.folder import Model

KINDS = {"init_from": ("iris_segmenter",)}


def eye_with_mask(eyes: Eyes, index: int, random: np.random.Generator) -> Example:
    """An eye `[H, W, 3]` as bytes, and its iris mask `[H, W]` in [0, 1]."""
    mirrored = eyes.mirrors(random)
    rgb_and_mask = eyes.draw(index, mirrored, random, with_mask=True).photo
    return {"image": rgb_and_mask[..., :3], "mask": rgb_and_mask[..., 3] / np.float32(255)}


class IrisSegmenterTask(SingleNetworkTask[IrisUNet]):
    kinds = KINDS
    role = "segmenter"
    pictures = "Eyes, their iris masks, and the predicted masks"

    def __init__(self, config: ConfigDict, parallel: Parallel, inputs: dict[str, Model]) -> None:
        _check_sizes(config.model)
        super().__init__(config, parallel, inputs)
        self.start_from(self.first_network(IrisUNet, IrisUNetSizes))
        self.image_size = self.network.sizes.resolution

    def blank_example(self) -> Example:
        side = self.image_size
        return {"image": blank_photo(side), "mask": np.zeros((side, side), np.float32)}

    def open_data(self, entry: str, scratch: Path) -> TrainingData:
        eyes = read_eyes(self.config, entry, self.image_size, scratch, "mask")
        return as_examples(eyes, eye_with_mask)

    def terms(self, network: IrisUNet, frozen: Tree, rows: Batch, training: bool) -> Metrics:
        mask = rows["mask"]
        logits = network(rows["image"].astype(self.dtype))  # [B, H, W]
        predicted = jax.nn.sigmoid(logits)

        dice = _dice(predicted, mask)
        cross_entropy = optax.sigmoid_binary_cross_entropy(logits, mask).mean((1, 2))
        terms = {"loss": cross_entropy + 1 - dice, "dice": dice}
        if not training:
            views = [rows["image"], _as_picture(mask), _as_picture(predicted)]
            terms["pictures"] = jnp.stack(views, axis=1)
        return terms


def _dice(predicted: Array, mask: Array) -> Array:
    """Two of `[B, H, W]` -> `[B]`. The added ones make it 1 where both masks are empty."""
    overlap = 2 * (predicted * mask).sum((1, 2)) + 1
    total = (jnp.square(predicted) + jnp.square(mask)).sum((1, 2)) + 1
    return overlap / total


def _as_picture(mask: Array) -> Array:
    """`[B, H, W]` in [0, 1] -> `[B, H, W, 3]` in [-1, 1]."""
    return (2 * mask[..., None] - 1).repeat(3, axis=-1)


def _check_sizes(model: ConfigDict) -> None:
    if model.stride and model.widths:
        shrinkage = model.stride * 2 ** (len(model.widths) - 1)
        if model.resolution % shrinkage == 0:
            return
    raise InputError("model.resolution must halve evenly for model.stride and each of model.widths")
