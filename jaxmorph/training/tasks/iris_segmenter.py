"""The iris segmenter: a U-Net, by cross-entropy and the Dice loss."""

from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import optax
from ml_collections import ConfigDict

from jaxmorph.data.pipeline import DataSet, Example
from jaxmorph.data.sources.eyes import Eyes
from jaxmorph.errors import InputError
from jaxmorph.models.ocular.iris_unet import IrisUNet, IrisUNetSizes
from jaxmorph.training.distributed.parallel import Metrics, Parallel
from jaxmorph.training.task import Batch, blank_photo
from jaxmorph.training.tasks.shared.ocular import as_examples, read_eyes
from jaxmorph.training.tasks.shared.single_network import SingleNetworkTask
from jaxmorph.weights.folder import Model

KINDS = {"init_from": ("iris_segmenter",)}


def example(eyes: Eyes, index: int, random: np.random.Generator) -> Example:
    photo = eyes.draw(index, eyes.mirrors(random), random, with_mask=True).photo
    return {"image": photo[..., :3], "mask": photo[..., 3] / np.float32(255)}


class IrisSegmenter(SingleNetworkTask):
    kinds = KINDS
    role = "segmenter"
    pictures = "Eyes, their iris masks, and the predicted masks"

    def __init__(self, config: ConfigDict, parallel: Parallel, inputs: dict[str, Model]) -> None:
        model = config.model
        if not (model.stride and model.widths) or model.resolution % (
            model.stride << len(model.widths) - 1
        ):
            raise InputError(
                "model.resolution must halve evenly for model.stride and each of model.widths"
            )
        super().__init__(config, parallel, inputs)
        self.start_from(self.first_network(IrisUNet, IrisUNetSizes))

    def blank_example(self) -> Example:
        side = self.network.sizes.resolution
        return {"image": blank_photo(side), "mask": np.zeros((side, side), np.float32)}

    def open_data(self, entry: str, scratch: Path) -> DataSet:
        return as_examples(
            read_eyes(self.config, entry, self.network.sizes.resolution, scratch, "mask"), example
        )

    def terms(self, network: IrisUNet, rows: Batch, training: bool) -> Metrics:
        logits, mask = network(rows["image"].astype(self.dtype)), rows["mask"]
        found = jax.nn.sigmoid(logits)
        dice = (2 * (found * mask).sum((1, 2)) + 1) / (
            (jnp.square(found) + jnp.square(mask)).sum((1, 2)) + 1
        )
        terms = {
            "loss": optax.sigmoid_binary_cross_entropy(logits, mask).mean((1, 2)) + 1 - dice,
            "dice": dice,
        }
        if not training:
            masks = ((2 * each[..., None] - 1).repeat(3, -1) for each in (mask, found))
            terms["pictures"] = jnp.stack([rows["image"], *masks], 1)
        return terms
