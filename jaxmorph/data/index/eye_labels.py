"""Reads a file of eye landmarks, whose keys are the photos' paths."""

import json
from collections.abc import Container, Mapping
from pathlib import Path, PurePosixPath

import numpy as np

from jaxmorph.errors import InputError
from jaxmorph.faces.eyes import LABELLED, SIDES
from jaxmorph.io import files

DOOMGAN_GROUPS = ("Eye_landmarks", "Iris_landmarks", "Iris_center")


def read_eye_labels(path: Path, photos: list[str]) -> dict[str, np.ndarray]:
    """The points of those `photos` that are fully labelled, in pixels.

    They are `[19, 2]` for an eye image, and `[2, 19, 2]` for the two eyes of a face.
    """
    wanted = set(photos)
    labels = {}
    try:
        for key, entry in json.loads(files.read_bytes(path)).items():
            photo = _photo_meant(key, wanted)
            if photo is None:
                continue
            points = _points_of(entry)
            if points.shape[-2:] == (LABELLED, 2) and np.isfinite(points).all():
                labels[photo] = points.astype(float)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{path}: not a file of eye landmarks ({error})") from error

    if not labels:
        raise InputError(f"{path}: has {LABELLED} points for none of the data set's photos")
    return labels


def _photo_meant(key: str, photos: Container[str]) -> str | None:
    """The photo whose path ends the key. DOOMGAN's keys start far above the data set."""
    parts = PurePosixPath(key.replace("\\", "/")).parts
    for first in range(len(parts)):
        ending = "/".join(parts[first:])
        if ending in photos:
            return ending
    return None


def _points_of(entry: Mapping[str, list]) -> np.ndarray:
    if DOOMGAN_GROUPS[0] in entry:
        groups = [np.reshape(entry.get(group, []), (-1, 2)) for group in DOOMGAN_GROUPS]
        return np.vstack(groups)[:LABELLED]
    return np.array([entry[f"image_{side}"] for side in SIDES])
