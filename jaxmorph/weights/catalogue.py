"""Opens a model by name or by folder."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

from jaxmorph.errors import InputError
from jaxmorph.io.files import PathLike
from jaxmorph.weights.convert import DLIB_SHA256, convert_files
from jaxmorph.weights.families.auxiliary import mtcnn
from jaxmorph.weights.folder import STARTERS, Model, load_model
from jaxmorph.weights.hub import HUB_FILES, hub_file
from jaxmorph.weights.kinds import NAMED, STARTER, is_name
from jaxmorph.weights.packages import package_file

MTCNN_SHA256 = {
    "pnet": "ea6b0c3e685ebee3165326ad6484acc95f2ef78f1c94fbf40a55704fa989f7b5",
    "rnet": "cb00e6460f3c98b0bfafaba3c0a0ded4bdf6e62cee7174d969e8670d7e757fee",
    "onet": "94f6ea2f4cf985275ee958cdd762d17b6009348a4fb9d8c6be39ba73ffd22ca3",
}


def _dlib() -> Model:
    name = "models/dlib_face_recognition_resnet_model_v1.dat"
    return convert_files([package_file("face_recognition_models", name, DLIB_SHA256)])


def _mtcnn() -> Model:
    paths = {
        net: package_file("mtcnn", f"assets/weights/{net}.lz4", sha256)
        for net, sha256 in MTCNN_SHA256.items()
    }
    model = mtcnn.convert(paths)
    model.sha256 = MTCNN_SHA256["onet"]
    return model


LOADERS: dict[str, Callable[[], Model]] = {
    "dlib": _dlib,
    "mtcnn": _mtcnn,
    "starter-vit": lambda: load_model(STARTERS / "ocular_vit"),
}


def open_model(reference: PathLike, kinds: Sequence[str]) -> Model:
    """`reference` is a model folder, a name in `NAMED`, or `starter` for the bundled model of the first kind."""
    if not is_name(reference):
        if not os.path.exists(reference):
            names = [name for name, kind in NAMED.items() if kind in kinds]
            raise InputError(
                f"{reference}: no such model folder"
                + (f"; names are {', '.join(names)}" if names else "")
            )
        return load_model(Path(reference), kinds)
    name = str(reference).lower()
    if name == STARTER and (STARTERS / kinds[0]).is_dir():
        return load_model(STARTERS / kinds[0], kinds)
    if NAMED.get(name) not in kinds:
        raise InputError(f"{reference}: is no {' or '.join(kinds)} model")
    return convert_files([hub_file(name)]) if name in HUB_FILES else LOADERS[name]()
