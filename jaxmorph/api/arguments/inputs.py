"""Turns the public functions' photo arguments into faces or eyes, singly or in pairs.

All of them follow one rule. One photo gives one result, and bad input raises `InputError`.
A list gives a list in the same order, with a `Failure` in the place of each bad input.
"""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from jaxmorph.data.index.points import read_points
from jaxmorph.errors import InputError
from jaxmorph.faces.finding.choice import Choice, check_choice
from jaxmorph.faces.finding.landmarks import find_face
from jaxmorph.faces.finding.marked import marked_face
from jaxmorph.imaging.arrays import Failure, Photo, Photos, is_path, is_single, list_photos, path_of
from jaxmorph.io.claims import claim_file
from jaxmorph.io.files import PathLike
from jaxmorph.io.photos import check_writable
from jaxmorph.io.threads import in_threads
from jaxmorph.progress import note

Found = TypeVar("Found")
Item = TypeVar("Item")
Result = TypeVar("Result")

# Finds what a method works on, such as a face, an eye or an embedding. It takes a photo's pixels
# or the `Face` that the user chose in them, and a label that names the photo in errors.
Finder = Callable[[Any, str], Found]


def check_output(out: PathLike | None, a: Photos, b: Photos, overwrite: bool = False) -> None:
    """Refuses, before any work, a picture file that cannot or must not be written."""
    if out is None:
        return
    if not (is_single(a) and is_single(b)):
        raise InputError(f"{out}: one file takes the result of one pair")

    check_writable(Path(out))
    inputs = [path for path in (path_of(a), path_of(b)) if path]
    claim_file(Path(out), overwrite, inputs)


def choosing(find: Finder[Found], face: Choice) -> Finder[Found]:
    """Makes `find` work on the face that `face` chooses among several."""
    if check_choice(face) is None:
        return find

    def find_in_chosen_face(photo: np.ndarray, label: str) -> Found:
        return find(find_face(photo, label, face), label)

    return find_in_chosen_face


def found_in(photo: Photo, find: Finder[Found], pixels: np.ndarray | None = None) -> Found:
    """What `find` gives for the photo, or for the face that was chosen or marked in it.

    A caller that has read the photo already gives its `pixels`.
    """
    if pixels is None:
        pixels = photo.read()
    if photo.landmarks is None:
        return choosing(find, photo.face)(pixels, photo.label)

    if photo.face is not None:
        raise InputError(f"{photo.label}: give it either a face to choose or landmarks")
    face = marked_face(pixels, given_points(photo), photo.label)
    return find(face, photo.label)


def given_points(photo: Photo) -> Any:
    """The photo's landmarks as the user gave them, read from their file if they are in one."""
    if is_path(photo.landmarks):
        return read_points(Path(photo.landmarks))
    return photo.landmarks


def each_or_failure(
    process: Callable[[Item], Result], items: Sequence[Item], description: str
) -> list[Result | Failure]:
    """Processes the items in threads, under a progress bar with that `description`."""

    def attempt(item: Item) -> Result | Failure:
        try:
            return process(item)
        except InputError as error:
            note(f"failed: {error}")
            return Failure(str(error))

    return in_threads(attempt, items, description)


def for_photos(
    process: Callable[[Found], Result], find: Finder[Found], photos: Photos, description: str
) -> Result | list[Result | Failure]:
    """Calls `process` on what `find` gives for one photo, or for each of a list."""

    def process_photo(photo: Photo) -> Result:
        return process(found_in(photo, find))

    listed = list_photos(photos)
    if is_single(photos):
        return process_photo(listed[0])
    return each_or_failure(process_photo, listed, description)


def for_pairs(
    process: Callable[[Found, Found], Result],
    find: Finder[Found],
    photos: dict[str, Photos],
    description: str,
) -> Result | list[Result | Failure]:
    """Calls `process` on what `find` gives for one pair of photos, or for each of many.

    `photos` holds the two arguments, under the names that errors give them. Two lists are paired
    in order, and a single photo is paired with each photo of a list.
    """
    (first_name, first), (second_name, second) = photos.items()
    firsts = list_photos(first, first_name)
    seconds = list_photos(second, second_name)
    both_are_lists = not is_single(first) and not is_single(second)
    if both_are_lists and len(firsts) != len(seconds):
        raise InputError(f"cannot pair {len(firsts)} photos with {len(seconds)}")

    first_at = _by_index(firsts, is_single(first), find)
    second_at = _by_index(seconds, is_single(second), find)

    def process_pair(index: int) -> Result:
        return process(first_at(index), second_at(index))

    if is_single(first) and is_single(second):
        return process_pair(0)
    count = max(len(firsts), len(seconds))
    return each_or_failure(process_pair, range(count), description)


def _by_index(photos: list[Photo], single: bool, find: Finder[Found]) -> Callable[[int], Found]:
    """One side of the pairs. A single photo is searched now, once for all of them."""
    if single:
        found = found_in(photos[0], find)
        return lambda index: found
    return lambda index: found_in(photos[index], find)
