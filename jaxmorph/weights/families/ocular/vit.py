"""Hugging Face's ViT classifier, without its classes."""

import math

from jaxmorph.models.ocular.vit import Vit, VitSizes
from jaxmorph.weights.folder import Model
from jaxmorph.weights.names import Table, fill
from jaxmorph.weights.readers.checkpoint import Checkpoint

HEAD_WIDTH = 64
TABLE: Table = {
    "patches": "embeddings.patch_embeddings.projection",
    "class_token": "embeddings.cls_token",
    "positions": "embeddings.position_embeddings",
    "blocks.#.attention_norm": "encoder.layer.{}.layernorm_before",
    "blocks.#.qkv": lambda i: [
        f"encoder.layer.{i}.attention.attention.{name}" for name in ("query", "key", "value")
    ],
    "blocks.#.mix": "encoder.layer.{}.attention.output.dense",
    "blocks.#.mlp_norm": "encoder.layer.{}.layernorm_after",
    "blocks.#.expand": "encoder.layer.{}.intermediate.dense",
    "blocks.#.contract": "encoder.layer.{}.output.dense",
    "norm": "layernorm",
}


def recognises(checkpoint: Checkpoint) -> bool:
    return "vit.embeddings.cls_token" in checkpoint


def convert(checkpoint: Checkpoint) -> Model:
    source = checkpoint.under("vit.")
    width, _, _, patch = source["embeddings.patch_embeddings.projection.weight"].shape
    side = patch * math.isqrt(source["embeddings.position_embeddings"].shape[1] - 1)
    depth = source.last_index(r"encoder\.layer\.(\d+)\..*") + 1
    sizes = VitSizes(side, patch, width, depth, heads=max(width // HEAD_WIDTH, 1), embedding=0)
    return Model("ocular_matcher", {"matcher": fill(Vit(sizes), source, TABLE)})
