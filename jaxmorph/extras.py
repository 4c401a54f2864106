"""Large libraries that serve one option each. `setup.cfg` installs them as extras."""

import importlib.util
from typing import NamedTuple

from jaxmorph.errors import InputError


class Extra(NamedTuple):
    module: str
    serves: str


EXTRAS = {
    "hog": Extra("skimage", "the hog-rf detector"),
    "onnx": Extra("onnxruntime", "an ONNX matcher"),
    "tfds": Extra("tensorflow_datasets", "reading or writing TFDS records"),
}


def require_extra(name: str) -> None:
    """Says how to install an extra that is missing. Call it before importing the library."""
    extra = EXTRAS[name]
    if importlib.util.find_spec(extra.module) is None:
        raise InputError(
            f"{extra.serves} needs the {name} extra: "
            f"in jaxmorph's folder, run pip install -e '.[{name}]'"
        )
