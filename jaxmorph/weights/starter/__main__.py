"""Bundles a trained model with the package, by default as the starter of its kind.

python -m jaxmorph.weights.starter MODEL_FOLDER [NAME]
"""

import argparse
from pathlib import Path

import numpy as np
from flax import nnx

from jaxmorph.nn.variables import arrays
from jaxmorph.weights.folder import STARTERS, Model, load_model, save_model

CREDIT = (
    "Trained on the Face Research Lab London Set: DeBruine, L. and Jones, B. (2017), "
    "https://doi.org/10.6084/m9.figshare.5047666.v5, CC BY 4.0."
)
TRAINING_ONLY = ("discriminator", "critic")

# The starter that stores a part of each role. Others that embed the same one only refer to it.
OWNERS = {"generator": "stylegan2", "encoder": "restyle", "landmarks": "ocular_landmarks"}


def bundle(folder: Path, name: str | None = None) -> None:
    """Saves the model among the starters, in float16 and without what only training needs."""
    model = load_model(folder)
    for role in TRAINING_ONLY:
        model.parts.pop(role, None)
    model.about["credit"] = CREDIT
    save_model(model, STARTERS / (name or model.kind), np.float16, _shared_parts(model))


def _shared_parts(model: Model) -> dict[str, str]:
    shared = {}
    for role, owner in OWNERS.items():
        if role not in model.parts or model.kind == owner:
            continue
        bundled = load_model(STARTERS / owner).part(role)
        if _hold_the_same_values(model.part(role), bundled):
            shared[role] = owner
    return shared


def _hold_the_same_values(first: nnx.Module, second: nnx.Module) -> bool:
    first_arrays = arrays(first)
    second_arrays = arrays(second)
    if first_arrays.keys() != second_arrays.keys():
        return False
    return all(np.array_equal(value, second_arrays[name]) for name, value in first_arrays.items())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Bundles a trained model as a starter.")
    parser.add_argument("folder", type=Path, help="the model folder")
    parser.add_argument("name", nargs="?", help="the starter's name; by default the model's kind")
    arguments = parser.parse_args()
    bundle(arguments.folder, arguments.name)
