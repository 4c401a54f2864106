from collections.abc import Iterable
from typing import Any

import numpy as np

from jaxmorph.api.arguments.inputs import for_photos
from jaxmorph.faces.eyes import Eye, chosen_points
from jaxmorph.imaging.arrays import Photos
from jaxmorph.io.files import PathLike
from jaxmorph.io.photos import to_signed
from jaxmorph.methods.table import MORPHERS, open_method


def find_eye(
    photos: Photos,
    groups: str | Iterable[str] = "eye,iris,center",
    eye: str = "left",
    size: int = 256,
    model: PathLike | None = None,
) -> Any:
    """An `Eye`, or a list for batches: its square `photo` in [-1, 1], and the `landmarks` of `groups` in its pixels."""
    points, finder = (
        chosen_points(groups),
        open_method(MORPHERS, "ocular-landmark", model, eye=eye, size=size).method,
    )

    def one(found: Eye) -> Eye:
        return Eye(to_signed(found.photo), np.asarray(found.landmarks[points]))

    return for_photos(one, finder.find, photos, "Finding eyes")
