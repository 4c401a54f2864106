"""Turns the public functions' photo arguments into faces or eyes, singly or in pairs."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from jaxmorph.data.index.points import read_points
from jaxmorph.errors import InputError
from jaxmorph.faces.finding.landmarks import Choice, check_choice, find_face
from jaxmorph.faces.finding.marked import marked_face
from jaxmorph.imaging.arrays import Failure, Photo, Photos, is_path, is_single, list_photos, path_of
from jaxmorph.io.claims import claim_file
from jaxmorph.io.files import PathLike
from jaxmorph.io.photos import check_writable
from jaxmorph.io.threads import in_threads
from jaxmorph.progress import note

Found = TypeVar("Found")
Item = TypeVar("Item")


def check_output(out: PathLike | None, a: Photos, b: Photos, overwrite: bool = False) -> None:
    if out is not None:
        if not (is_single(a) and is_single(b)):
            raise InputError(f"{out}: one file takes the result of one pair")
        check_writable(Path(out))
        claim_file(Path(out), overwrite, filter(None, map(path_of, (a, b))))


def choosing(find: Callable[[Any, str], Found], face: Choice) -> Callable[[np.ndarray, str], Found]:
    """`find`, but on the face that `face` chooses."""
    if check_choice(face) is None:
        return find
    return lambda photo, label: find(find_face(photo, label, face), label)


def found_in(
    photo: Photo, find: Callable[[Any, str], Found], pixels: np.ndarray | None = None
) -> Found:
    """What `find` gives for the photo, or for the face that was chosen or marked in it."""
    pixels = photo.read() if pixels is None else pixels
    if photo.landmarks is None:
        return choosing(find, photo.face)(pixels, photo.label)
    if photo.face is not None:
        raise InputError(f"{photo.label}: give it either a face to choose or landmarks")
    return find(marked_face(pixels, given_points(photo), photo.label), photo.label)


def given_points(photo: Photo) -> Any:
    return read_points(Path(photo.landmarks)) if is_path(photo.landmarks) else photo.landmarks


def each_or_failure(
    work: Callable[[Item], Any], items: Sequence[Item], description: str
) -> list[Any]:
    """A result for each item, in order: a `Failure` where its input is bad."""

    def attempt(item: Item) -> Any:
        try:
            return work(item)
        except InputError as error:
            note(f"failed: {error}")
            return Failure(str(error))

    return in_threads(attempt, items, description)


def for_photos(
    work: Callable[[Found], Any],
    find: Callable[[Any, str], Found],
    photos: Photos,
    description: str,
) -> Any:
    """`work` on what `find` gives for each photo: one result or, for batches, a list of results and failures."""

    def one(photo: Photo) -> Any:
        return work(found_in(photo, find))

    listed = list_photos(photos)
    return one(listed[0]) if is_single(photos) else each_or_failure(one, listed, description)


def for_pairs(
    work: Callable[[Found, Found], Any],
    find: Callable[[Any, str], Found],
    photos: dict[str, Photos],
    description: str,
) -> Any:
    """As `for_photos`, for each pair of two named arguments.

    Batches are paired in order. A single photo is paired with each of the other side, and searched once.
    """
    sides = [list_photos(given, name) for name, given in photos.items()]
    singles = [is_single(given) for given in photos.values()]
    if len(sides[0]) != len(sides[1]) and not any(singles):
        raise InputError(f"cannot pair {len(sides[0])} photos with {len(sides[1])}")
    shared = [
        found_in(side[0], find) if single else None
        for side, single in zip(sides, singles, strict=True)
    ]

    def one(index: int) -> Any:
        pair = zip(sides, shared, strict=True)
        return work(*(found_in(side[index], find) if same is None else same for side, same in pair))

    return (
        one(0) if all(singles) else each_or_failure(one, range(max(map(len, sides))), description)
    )
