"""Turns the public functions' photo arguments into faces or eyes, singly or in pairs."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from jaxmorph.errors import InputError
from jaxmorph.files import PathLike, protect_inputs
from jaxmorph.imaging.arrays import Photo, Photos, is_path, is_single, list_photos
from jaxmorph.imaging.photos import check_writable
from jaxmorph.threads import in_threads

Found = TypeVar("Found")


def check_output(out: PathLike | None, a: Photos, b: Photos) -> None:
    if out is not None:
        if not (is_single(a) and is_single(b)):
            raise InputError(f"{out}: one file takes the result of one pair")
        check_writable(Path(out))
        protect_inputs(filter(is_path, (a, b)), [Path(out)])


def for_photos(
    work: Callable[[Found], Any], find: Callable[[np.ndarray, str], Found], photos: Photos, description: str
) -> Any:
    """`work` on what `find` gives for each photo: one result, or a list for batches."""
    results = in_threads(lambda photo: work(find(photo.read(), photo.label)), list_photos(photos), description)
    return results[0] if is_single(photos) else results


def for_pairs(
    work: Callable[[Found, Found], Any],
    find: Callable[[np.ndarray, str], Found],
    photos: dict[str, Photos],
    description: str,
) -> Any:
    """`work` on what `find` gives for each pair of two named arguments: one result, or a list for batches.

    Batches are paired in order. A single photo is paired with each of the other side, and searched once.
    """
    sides = [list_photos(given, name) for name, given in photos.items()]
    singles = [is_single(given) for given in photos.values()]
    if len(sides[0]) != len(sides[1]) and not any(singles):
        raise InputError(f"cannot pair {len(sides[0])} photos with {len(sides[1])}")

    def found(photo: Photo) -> Found:
        return find(photo.read(), photo.label)

    shared = [found(side[0]) if single else None for side, single in zip(sides, singles, strict=True)]

    def one(index: int) -> Any:
        return work(*(found(side[index]) if same is None else same for side, same in zip(sides, shared, strict=True)))

    results = in_threads(one, range(max(map(len, sides))), description)
    return results[0] if all(singles) else results
