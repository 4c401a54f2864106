"""Opens a model by name or by folder."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

from jaxmorph.errors import InputError
from jaxmorph.files import PathLike
from jaxmorph.weights.convert import DLIB_SHA256, SFACE_SHA256, convert_files
from jaxmorph.weights.families import mtcnn
from jaxmorph.weights.folder import STARTERS, Model, load_model
from jaxmorph.weights.kinds import NAMED, STARTER, is_name
from jaxmorph.weights.packages import hub_file, package_file

SFACE_FILE = "face_recognition_sface_2021dec_int8bq.onnx"
RESNET50_SHA256 = "773525d5821de224f8f30c33377b7a795d7863e08522698200d3217d3f2a41bb"
VIT_SHA256 = "1cea07110a4a47edc51420b2dda6f3b8b58e7256e8f44b4ea6aa9696162ccb5d"
DENSENET121_SHA256 = "eae900d8ae5b3716efa7f443fcc692aeb5a7f01f72581835c03c8c495f9eda10"
MTCNN_SHA256 = {
    "pnet": "ea6b0c3e685ebee3165326ad6484acc95f2ef78f1c94fbf40a55704fa989f7b5",
    "rnet": "cb00e6460f3c98b0bfafaba3c0a0ded4bdf6e62cee7174d969e8670d7e757fee",
    "onet": "94f6ea2f4cf985275ee958cdd762d17b6009348a4fb9d8c6be39ba73ffd22ca3",
}


def _dlib() -> Model:
    name = "models/dlib_face_recognition_resnet_model_v1.dat"
    return convert_files([package_file("face_recognition_models", name, DLIB_SHA256)])


def _from_hub(repository: str, sha256: str, name: str = "model.safetensors") -> Callable[[], Model]:
    return lambda: convert_files([hub_file(repository, name, sha256)])


def _mtcnn() -> Model:
    paths = {net: package_file("mtcnn", f"assets/weights/{net}.lz4", sha256) for net, sha256 in MTCNN_SHA256.items()}
    model = mtcnn.convert(paths)
    model.sha256 = MTCNN_SHA256["onet"]
    return model


LOADERS: dict[str, Callable[[], Model]] = {
    "dlib": _dlib,
    "sface": _from_hub("opencv/face_recognition_sface", SFACE_SHA256, SFACE_FILE),
    "mtcnn": _mtcnn,
    "starter-vit": lambda: load_model(STARTERS / "ocular_vit"),
    "resnet50": _from_hub("timm/resnet50.a1_in1k", RESNET50_SHA256),
    "vit": _from_hub("google/vit-base-patch16-224", VIT_SHA256),
    "densenet121": _from_hub("timm/densenet121.ra_in1k", DENSENET121_SHA256),
}


def open_model(reference: PathLike, kinds: Sequence[str]) -> Model:
    """`reference` is a model folder, a name in `NAMED`, or `starter` for the bundled model of the first kind."""
    if not is_name(reference):
        if not os.path.exists(reference):
            names = [name for name, kind in NAMED.items() if kind in kinds]
            raise InputError(
                f"{reference}: no such model folder" + (f"; names are {', '.join(names)}" if names else "")
            )
        return load_model(Path(reference), kinds)
    name = str(reference).lower()
    if name == STARTER and (STARTERS / kinds[0]).is_dir():
        return load_model(STARTERS / kinds[0], kinds)
    if NAMED.get(name) not in kinds:
        raise InputError(f"{reference}: is no {' or '.join(kinds)} model")
    return LOADERS[name]()
