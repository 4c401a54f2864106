"""Files of eye landmarks, keyed by the photo's path."""

import json
from pathlib import Path, PurePosixPath

import numpy as np

from jaxmorph.errors import InputError
from jaxmorph.faces.eyes import LABELLED, SIDES
from jaxmorph.io import files

DOOMGAN_GROUPS = ("Eye_landmarks", "Iris_landmarks", "Iris_center")


def read_eye_labels(path: Path, photos: list[str]) -> dict[str, np.ndarray]:
    """For those of `photos` that are labelled: `[19, 2]` for an eye image, or `[2, 19, 2]` for a face's two eyes.

    The file's paths may start anywhere above the data set, as they do in DOOMGAN's.
    """
    wanted, labels = set(photos), {}
    try:
        for key, entry in json.loads(files.read_bytes(path)).items():
            parts = PurePosixPath(key.replace("\\", "/")).parts
            name = next(
                (
                    tail
                    for first in range(len(parts))
                    if (tail := "/".join(parts[first:])) in wanted
                ),
                None,
            )
            if name is None:
                continue
            if DOOMGAN_GROUPS[0] in entry:
                points = np.vstack(
                    [np.reshape(entry.get(group, []), (-1, 2)) for group in DOOMGAN_GROUPS]
                )[:LABELLED]
            else:
                points = np.array([entry[f"image_{side}"] for side in SIDES])
            if (
                points.shape[-2:] == (LABELLED, 2) and np.isfinite(points).all()
            ):  # an incomplete entry is no label
                labels[name] = points.astype(float)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{path}: not a file of eye landmarks ({error})") from error
    if not labels:
        raise InputError(f"{path}: has {LABELLED} points for none of the data set's photos")
    return labels
