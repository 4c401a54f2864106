"""Hugging Face's ViT classifier, without its classes."""

import math

from jaxmorph.models.ocular.vit import Vit, VitSizes
from jaxmorph.weights.folder import Model
from jaxmorph.weights.names import Table, fill
from jaxmorph.weights.readers.checkpoint import Checkpoint

HEAD_WIDTH = 64  # the tensors do not show the number of heads, and this is ViT-Base's and -Large's


def _queries_keys_and_values(block: int) -> list[str]:
    attention = f"encoder.layer.{block}.attention.attention"
    return [f"{attention}.query", f"{attention}.key", f"{attention}.value"]


TABLE: Table = {
    "patches": "embeddings.patch_embeddings.projection",
    "class_token": "embeddings.cls_token",
    "positions": "embeddings.position_embeddings",
    "blocks.#.attention_norm": "encoder.layer.{}.layernorm_before",
    "blocks.#.qkv": _queries_keys_and_values,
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
    patch_count = source["embeddings.position_embeddings"].shape[1] - 1  # one is the class token's
    sizes = VitSizes(
        resolution=patch * math.isqrt(patch_count),
        patch=patch,
        width=width,
        depth=source.last_index(r"encoder\.layer\.(\d+)\..*") + 1,
        heads=max(width // HEAD_WIDTH, 1),
        embedding=0,
    )
    return Model("ocular_matcher", {"matcher": fill(Vit(sizes), source, TABLE)})
