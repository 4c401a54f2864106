"""Keeps on disk what a frozen network computes from each photo of a data set."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from jaxmorph.io import claims, files
from jaxmorph.progress import track

Compute = Callable[[Sequence[str]], ArrayLike]  # from B photos' paths to `[B, ...]` values


@dataclasses.dataclass
class Cache:
    """A `.npy` file with a row for each photo. It holds no open file, so workers can share it."""

    path: Path
    rows: dict[str, int]  # by the photo's path

    def __getitem__(self, photo: str) -> np.ndarray:
        values = _memory_map(self.path, self.path.stat().st_ino)
        return np.array(values[self.rows[photo]])


def cached(path: Path, photos: Sequence[str], compute: Compute, batch: int, dtype: type) -> Cache:
    """Opens the cache at `path`, and first fills it with `compute` of each photo if need be.

    An existing file is trusted, so the name of `path` must tell both the model and the data apart.
    """
    with claims.locked(path.parent, wait=True):
        if not _is_whole(path):
            description = f"Caching {path.stem.split('-')[0]}"
            with files.staged(path) as draft:
                _fill(draft, list(photos), compute, batch, dtype, description)
    return Cache(path, {photo: row for row, photo in enumerate(photos)})


def _fill(
    path: Path, photos: list[str], compute: Compute, batch: int, dtype: type, description: str
) -> None:
    store = None
    starts = range(0, len(photos), batch)
    for start in track(starts, description, len(starts)):
        part = photos[start : start + batch]
        # Batches of one size are compiled once, so the last is padded.
        padding = [part[0]] * (batch - len(part))
        values = np.asarray(compute(part + padding))

        if store is None:
            shape = (len(photos), *values.shape[1:])
            store = np.lib.format.open_memmap(path, "w+", dtype, shape)
        store[start : start + batch] = values[: len(part)]


@functools.lru_cache(8)
def _memory_map(path: Path, inode: int) -> np.ndarray:
    """The `inode` is part of the key, so that a file that was replaced is mapped anew."""
    return np.load(path, mmap_mode="r")


def _is_whole(path: Path) -> bool:
    """A full disk or a broken copy can leave a file empty or short."""
    try:
        np.load(path, mmap_mode="r")
    except (OSError, ValueError, EOFError):
        return False
    return True
