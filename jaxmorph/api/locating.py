from collections.abc import Iterable
from typing import Any

import numpy as np

from jaxmorph.faces.eyes import Eye, chosen_points
from jaxmorph.files import PathLike
from jaxmorph.imaging.arrays import Photo, Photos, is_single, list_photos
from jaxmorph.imaging.photos import to_signed
from jaxmorph.methods.table import MORPHERS, open_method
from jaxmorph.threads import in_threads


def find_eye(
    photos: Photos,
    groups: str | Iterable[str] = "eye,iris,center",
    eye: str = "left",
    size: int = 256,
    model: PathLike | None = None,
) -> Any:
    """An `Eye`, or a list for batches: its square `photo` in [-1, 1], and the `landmarks` of `groups` in its pixels."""
    points, finder = chosen_points(groups), open_method(MORPHERS, "ocular-landmark", model, eye=eye, size=size).tool

    def one(photo: Photo) -> Eye:
        found = finder.find(photo.read(), photo.label)
        return Eye(to_signed(found.photo), np.asarray(found.landmarks[points]))

    eyes = in_threads(one, list_photos(photos), "Finding eyes")
    return eyes[0] if is_single(photos) else eyes
