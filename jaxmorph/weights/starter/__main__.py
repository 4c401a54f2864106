"""`python -m jaxmorph.weights.starter MODEL_FOLDER [NAME]` bundles a model, by default as the starter of its kind."""

import sys
from pathlib import Path

import numpy as np

from jaxmorph.nn.variables import arrays
from jaxmorph.weights.folder import STARTERS, load_model, save_model

CREDIT = (
    "Trained on the Face Research Lab London Set: DeBruine, L. and Jones, B. (2017), "
    "https://doi.org/10.6084/m9.figshare.5047666.v5, CC BY 4.0."
)
OWNERS = {"generator": "stylegan2", "encoder": "restyle", "landmarks": "ocular_landmarks"}


def bundle(folder: Path, name: str = "") -> None:
    model = load_model(folder)
    for role in ("discriminator", "critic"):
        model.parts.pop(role, None)
    model.about["credit"] = CREDIT
    shared = {}
    for role, owner in OWNERS.items():
        if role in model.parts and model.kind != owner:
            ours, bundled = (
                arrays(each.part(role)) for each in (model, load_model(STARTERS / owner))
            )
            if ours.keys() == bundled.keys() and all(
                np.array_equal(ours[name], bundled[name]) for name in ours
            ):
                shared[role] = owner
    save_model(model, STARTERS / (name or model.kind), np.float16, shared)


if __name__ == "__main__":
    bundle(Path(sys.argv[1]), *sys.argv[2:3])
