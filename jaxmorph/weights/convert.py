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
from jaxmorph.weights.folder import Model
from jaxmorph.weights.hub import HUB_FILES
from jaxmorph.weights.networks import check_sizes
from jaxmorph.weights.readers.checkpoint import Checkpoint, read_checkpoint

DLIB_SHA256 = "55533b28a95800a551ba546ba62fe69625c7e95a7061c338adffead08719da30"
SFACE_SHA256 = HUB_FILES["sface"].sha256

# The matchers' thresholds, by the hash of the file that they were measured with.
LFW = {"data": "Labeled Faces in the Wild, near-frontal photos; scripts/verdicts.py"}
THRESHOLDS = {
    DLIB_SHA256: {
        "value": 0.536,
        "metric": "distance",
        "crop": "dlib chip",
        "false_match_rate": 0.001,  # at SFace's, it would reject a quarter of mated pairs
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
    """One way in which checkpoints are published."""

    recognises: Callable[[Checkpoint], bool]
    convert: Callable[[Checkpoint], Model]


def _restyle(variant: str) -> Family:
    return Family(
        functools.partial(restyle.fits, variant=variant),
        functools.partial(restyle.convert, variant=variant),
    )


# By the name that `--kind` takes.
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
    """The model that the files hold together. `kind` picks a family where more than one fits.

    The model's `about["origin"]` names the files, the tensors that were not used, and anything that
    the files lacked and that was supplied.
    """
    if kind is not None and kind not in FAMILIES:
        raise InputError(f"--kind {kind}: choose from {', '.join(FAMILIES)}")

    checkpoint = read_checkpoint(paths)
    model = _convert(checkpoint, _family_of(checkpoint, kind))

    sources = [{"name": path.name, "sha256": files.sha256(path)} for path in paths]
    model.sha256 = sources[0]["sha256"]
    model.about["origin"] = {"files": sources, "unused_tensors": checkpoint.unused()}
    if checkpoint.supplied:
        model.about["origin"]["supplied"] = checkpoint.supplied
        note(f"{checkpoint.label}: {'; '.join(checkpoint.supplied)}")
    if model.sha256 in THRESHOLDS:
        model.about["threshold"] = THRESHOLDS[model.sha256]
    return model


def _family_of(checkpoint: Checkpoint, kind: str | None) -> Family:
    fitting = [name for name, family in FAMILIES.items() if family.recognises(checkpoint)]
    if not fitting:
        names = checkpoint.unused()
        clue = f"its tensors start with {names[0]!r}" if names else "it holds no tensors"
        raise checkpoint.error(f"not a model that jaxmorph knows: {clue}")

    if kind is not None:
        if kind not in fitting:
            raise checkpoint.error(f"holds {' or '.join(fitting)}, not {kind}")
        return FAMILIES[kind]

    if len(fitting) > 1:
        choices = " or ".join(f"--kind {name}" for name in fitting)
        raise checkpoint.error(f"fits more than one kind; give {choices}")
    return FAMILIES[fitting[0]]


def _convert(checkpoint: Checkpoint, family: Family) -> Model:
    """Converts, and words whatever goes wrong as a fault of the files."""
    try:
        model = family.convert(checkpoint)
    except InputError:
        raise
    except (ValueError, IndexError, ArithmeticError, TypeError) as error:
        # Sizes are read from tensors, and in a foreign file those may have any shape.
        raise checkpoint.error(f"its tensors do not fit each other ({error})") from error

    try:
        for network in model.parts.values():
            check_sizes(network.sizes)
    except InputError as error:
        raise checkpoint.error(str(error)) from error
    return model
