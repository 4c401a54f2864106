"""Photos as callers of the Python API give them: paths or arrays, one or many."""

import dataclasses
import os
from collections.abc import Iterator, Sequence
from typing import Any, NoReturn, Protocol, TypeAlias, cast

import numpy as np

from jaxmorph.errors import InputError
from jaxmorph.io.files import PathLike
from jaxmorph.io.photos import read_photo, to_bytes

SMALLEST_SIDE = 16


@dataclasses.dataclass(frozen=True)
class Failure:
    """Stands in a list of results for a photo that could not be used. It is false, and has no result's attributes."""

    reason: str

    def __bool__(self) -> bool:
        return False

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(f"a Failure has no {name}: {self.__dict__.get('reason')}")


@dataclasses.dataclass(frozen=True, eq=False)
class Photo:
    """A path or an array, with which face in it is meant.

    `face` is `central`, `largest`, or a number from the left, starting at 1. `landmarks` are dlib's 68 points, or the
    eyes, the nose and the mouth's corners, as (x, y) in the photo's pixels; or a file of them.
    """

    source: Any
    label: str = ""  # names it in messages
    _: dataclasses.KW_ONLY
    face: str | int | None = None
    landmarks: Any = None

    def read(self) -> np.ndarray:
        """uint8 RGB. Floating-point arrays must be in [-1, 1]; anything that could be misread is refused."""
        if is_path(self.source):
            return read_photo(self.source)
        if isinstance(self.source, Failure):
            raise InputError(self.source.reason)
        if not hasattr(self.source, "dtype"):
            raise InputError(
                f"{self.label}: is a {type(self.source).__name__}; give a path or an array"
            )
        array = np.asarray(self.source)
        if array.ndim != 3 or array.shape[2] != 3 or min(array.shape[:2]) < SMALLEST_SIDE:
            raise InputError(
                f"{self.label}: has shape {array.shape}; a photo is [height, width, 3] RGB"
            )
        if array.dtype == np.uint8:
            return np.ascontiguousarray(array)  # dlib and OpenCV take no other order
        if array.dtype.kind != "f":
            raise InputError(
                f"{self.label}: has type {array.dtype}; give uint8, or floats in [-1, 1]"
            )
        low, high = array.min(), array.max()
        if (
            not -1.001 <= low < 0 or not high <= 1.001
        ):  # a face with no dark pixel is in some other range
            raise InputError(
                f"{self.label}: runs from {low:.3g} to {high:.3g}; give floats in [-1, 1], or uint8"
            )
        return np.ascontiguousarray(to_bytes(array))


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


def is_path(value: Any) -> bool:
    return isinstance(value, str | os.PathLike)


def path_of(photo: Any) -> Any:
    """The file that a photo argument names, or None."""
    source = photo.source if isinstance(photo, Photo) else photo
    return source if is_path(source) else None


def is_single(photos: Photos) -> bool:
    return is_path(photos) or not (isinstance(photos, Sequence) or getattr(photos, "ndim", 0) == 4)


def list_photos(photos: Photos, name: str = "photo") -> list[Photo]:
    sources = [photos] if is_single(photos) else list(cast(PhotoList, photos))
    if not sources:
        raise InputError(f"no {name} was given")
    listed = [source if isinstance(source, Photo) else Photo(source) for source in sources]
    return [
        dataclasses.replace(photo, label=photo.label or str(path_of(photo) or f"{name} {index}"))
        for index, photo in enumerate(listed)
    ]
