"""Recognises a published checkpoint and turns it into a model."""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from jaxmorph.errors import InputError
from jaxmorph.io import files
from jaxmorph.progress import note
from jaxmorph.weights.families import densenet, diffae, stylegan2
from jaxmorph.weights.families.auxiliary import bisenet, lpips, vgg
from jaxmorph.weights.families.inversion import e2style, restyle
from jaxmorph.weights.families.matchers import arcface, dlib_resnet, facenet, mobilefacenet, sface
from jaxmorph.weights.families.ocular import doomgan, resnet, vit
from jaxmorph.weights.folder import Model, check_sizes
from jaxmorph.weights.hub import HUB_FILES
from jaxmorph.weights.readers.checkpoint import Checkpoint, read_checkpoint

DLIB_SHA256 = "55533b28a95800a551ba546ba62fe69625c7e95a7061c338adffead08719da30"
SFACE_SHA256 = HUB_FILES["sface"].sha256
LFW = {"data": "Labeled Faces in the Wild, near-frontal photos; scripts/verdicts.py"}
# At the stricter rate, dlib would reject a quarter of genuine pairs.
THRESHOLDS = {  # by the file they were measured with
    DLIB_SHA256: {
        "value": 0.536,
        "metric": "distance",
        "crop": "dlib chip",
        "false_match_rate": 0.001,
        **LFW,
    },
    SFACE_SHA256: {
        "value": 0.420,
        "metric": "cosine",
        "crop": "112 px template",
        "false_match_rate": 0.0001,
        **LFW,
    },
}


class Family(NamedTuple):
    recognises: Callable[[Checkpoint], bool]
    convert: Callable[[Checkpoint], Model]


def _restyle(variant: str) -> Family:
    return Family(
        functools.partial(restyle.fits, variant=variant),
        functools.partial(restyle.convert, variant=variant),
    )


FAMILIES = {
    "stylegan2": Family(stylegan2.is_rosinality, stylegan2.convert_rosinality),
    "stylegan2_ada": Family(stylegan2.is_ada, stylegan2.convert_ada),
    "restyle_psp": _restyle("backbone"),
    "restyle_e4e": _restyle("e4e"),
    "pyramid": _restyle("pyramid"),
    "e2style": Family(e2style.recognises, e2style.convert),
    "diffae": Family(diffae.recognises, diffae.convert),
    "arcface": Family(arcface.recognises, arcface.convert),
    "curricularface": Family(arcface.is_curricularface, arcface.convert_curricularface),
    "iresnet": Family(arcface.is_iresnet, arcface.convert_iresnet),
    "mobilefacenet": Family(mobilefacenet.recognises, mobilefacenet.convert),
    "facenet": Family(facenet.recognises, facenet.convert),
    "doomgan": Family(doomgan.recognises, doomgan.convert),
    "ocular_landmarks": Family(doomgan.is_landmark_net, doomgan.convert_landmark_net),
    "resnet": Family(resnet.recognises, resnet.convert),
    "vit": Family(vit.recognises, vit.convert),
    "densenet": Family(densenet.recognises, densenet.convert),
    "vgg19": Family(vgg.recognises, vgg.convert),
    "lpips": Family(lpips.recognises, lpips.convert),
    "bisenet": Family(bisenet.recognises, bisenet.convert),
    "dlib": Family(dlib_resnet.recognises, dlib_resnet.convert),
    "sface": Family(sface.recognises, sface.convert),
}


def convert_files(paths: Sequence[Path], kind: str | None = None) -> Model:
    """The model in `paths`. Its `about["origin"]` names the files and the tensors that were not used."""
    if kind is not None and kind not in FAMILIES:
        raise InputError(f"--kind {kind}: choose from {', '.join(FAMILIES)}")
    checkpoint = read_checkpoint(paths)
    fitting = [name for name, family in FAMILIES.items() if family.recognises(checkpoint)]
    if not fitting:
        first = (
            f"its tensors start with {names[0]!r}"
            if (names := checkpoint.unused())
            else "it holds no tensors"
        )
        raise checkpoint.error(f"not a model that jaxmorph knows: {first}")
    if kind is not None and kind not in fitting:
        raise checkpoint.error(f"holds {' or '.join(fitting)}, not {kind}")
    if kind is None and len(fitting) > 1:
        raise checkpoint.error(
            f"fits more than one kind; give --kind {' or --kind '.join(fitting)}"
        )
    try:
        model = FAMILIES[kind or fitting[0]].convert(checkpoint)
    except InputError:
        raise
    except (
        ValueError,
        IndexError,
        ArithmeticError,
        TypeError,
    ) as error:  # sizes are read from tensors that may have any shape
        raise checkpoint.error(f"its tensors do not fit each other ({error})") from error
    try:
        for network in model.parts.values():
            check_sizes(network.sizes)
    except InputError as error:
        raise checkpoint.error(str(error)) from error
    sources = [{"name": path.name, "sha256": files.sha256(path)} for path in paths]
    model.sha256 = sources[0]["sha256"]
    model.about["origin"] = {"files": sources, "unused_tensors": checkpoint.unused()}
    if checkpoint.supplied:
        model.about["origin"]["supplied"] = checkpoint.supplied
        note(f"{checkpoint.label}: {'; '.join(checkpoint.supplied)}")
    if model.sha256 in THRESHOLDS:
        model.about["threshold"] = THRESHOLDS[model.sha256]
    return model
