"""Photos as callers of the Python API give them: paths or arrays, one or many."""

import dataclasses
import os
from collections.abc import Iterator, Sequence
from typing import Any, NoReturn, Protocol, TypeAlias, cast

import numpy as np

from jaxmorph.errors import InputError
from jaxmorph.imaging.ranges import to_bytes
from jaxmorph.io.files import PathLike
from jaxmorph.io.photos import read_photo

SMALLEST_SIDE = 16
FLOAT_LIMIT = 1.001  # a network's output may pass 1 by its rounding


@dataclasses.dataclass(frozen=True)
class Failure:
    """Stands in a list of results for a photo that could not be used.

    It is false, and has none of a result's attributes, so it cannot pass for one.

    Attributes:
        reason: Names the photo and the cause.
    """

    reason: str

    def __bool__(self) -> bool:
        return False

    def __getattr__(self, name: str) -> NoReturn:
        # While it is being unpickled, it has no reason yet.
        raise AttributeError(f"a Failure has no {name}: {self.__dict__.get('reason')}")


@dataclasses.dataclass(frozen=True, eq=False)
class Photo:
    """A photo, with which face in it is meant. It stands wherever a path or an array does.

    Attributes:
        source: A path, or an `[H, W, 3]` RGB array of uint8 or of floats in [-1, 1].
        label: Names the photo in messages. By default that is its path, or its place in a list.
        face: `central`, `largest`, or the face's number from the left, starting at 1.
        landmarks: dlib's 68 points, or five: the eyes' centres, the nose's tip and the mouth's
            corners. They are (x, y) in the photo's pixels, as an array, a list or a file's path.
            No face is then searched for.
    """

    source: Any
    label: str = ""
    _: dataclasses.KW_ONLY
    face: str | int | None = None
    landmarks: Any = None

    def read(self) -> np.ndarray:
        """Returns `[H, W, 3]` uint8 RGB. An array that could be misread is refused."""
        if is_path(self.source):
            return read_photo(self.source)
        if isinstance(self.source, Failure):
            raise InputError(self.source.reason)
        if not hasattr(self.source, "dtype"):
            raise InputError(
                f"{self.label}: is a {type(self.source).__name__}; give a path or an array"
            )
        pixels = _as_uint8(np.asarray(self.source), self.label)
        return np.ascontiguousarray(pixels)  # dlib and OpenCV take no other order in memory


class PhotoArray(Protocol):
    """A NumPy or JAX array: `[H, W, 3]` RGB, of uint8 or of floats in [-1, 1]."""

    @property
    def dtype(self) -> Any: ...

    @property
    def ndim(self) -> int: ...


OnePhoto: TypeAlias = PathLike | PhotoArray | Photo


class PhotoList(Protocol):
    """A list or tuple of photos, which may be the results of an earlier call.

    `Sequence` would not do, because to a type checker a string is a sequence of paths.
    """

    def __iter__(self) -> Iterator[OnePhoto | Failure]: ...

    def __contains__(self, value: object, /) -> bool: ...

    def count(self, value: Any, /) -> int: ...


# A `[B, H, W, 3]` array is taken as a list too, though a type checker sees one photo in it.
Photos: TypeAlias = OnePhoto | PhotoList


def is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def path_of(photo: Any) -> PathLike | None:
    """Returns the file that a photo argument names, if it names one."""
    source = photo.source if isinstance(photo, Photo) else photo
    return source if is_path(source) else None


def is_single(photos: Photos) -> bool:
    """Says whether the argument is one photo, and not a list or a `[B, H, W, 3]` array."""
    if is_path(photos):
        return True
    is_stack = getattr(photos, "ndim", 0) == 4
    return not (is_stack or isinstance(photos, Sequence))


def list_photos(photos: Photos, name: str = "photo") -> list[Photo]:
    """Makes a labelled `Photo` of each. An array is called after `name` and its index."""
    sources = [photos] if is_single(photos) else list(cast(PhotoList, photos))
    if not sources:
        raise InputError(f"no {name} was given")

    listed = []
    for index, source in enumerate(sources):
        photo = source if isinstance(source, Photo) else Photo(source)
        if not photo.label:
            path = path_of(photo)
            photo = dataclasses.replace(photo, label=str(path) if path else f"{name} {index}")
        listed.append(photo)
    return listed


def _as_uint8(array: np.ndarray, label: str) -> np.ndarray:
    if array.ndim != 3 or array.shape[2] != 3 or min(array.shape[:2]) < SMALLEST_SIDE:
        raise InputError(f"{label}: has shape {array.shape}; a photo is [height, width, 3] RGB")
    if array.dtype == np.uint8:
        return array
    if array.dtype.kind != "f":
        raise InputError(f"{label}: has type {array.dtype}; give uint8, or floats in [-1, 1]")

    # Every face has some dark pixel, so floats with none under 0 are in another range.
    low = array.min()
    high = array.max()
    if not (-FLOAT_LIMIT <= low < 0 and high <= FLOAT_LIMIT):
        raise InputError(
            f"{label}: runs from {low:.3g} to {high:.3g}; give floats in [-1, 1], or uint8"
        )
    return to_bytes(array)
