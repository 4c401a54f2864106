"""Keeps on disk what a frozen network computes from each photo of a data set."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from jaxmorph.io import claims, files
from jaxmorph.progress import track


@dataclasses.dataclass
class Cache:
    path: Path
    rows: dict[str, int]

    def __getitem__(self, photo: str) -> np.ndarray:
        return np.array(_mapped(self.path, self.path.stat().st_ino)[self.rows[photo]])


@functools.lru_cache(8)
def _mapped(path: Path, _: int) -> np.ndarray:
    return np.load(path, mmap_mode="r")


def _is_whole(path: Path) -> bool:
    """A full disk or a broken copy can leave a file empty or short."""
    try:
        np.load(path, mmap_mode="r")
    except (OSError, ValueError, EOFError):
        return False
    return True


def cached(
    path: Path,
    photos: Sequence[str],
    compute: Callable[[Sequence[str]], Any],
    batch: int,
    dtype: type,
) -> Cache:
    """`compute` of each photo, in batches of one size. The name of `path` must tell the model and the data apart."""
    photos = list(photos)
    with claims.locked(path.parent, wait=True):
        if not _is_whole(path):
            with files.staged(path) as draft:
                store = None
                for first in track(
                    range(0, len(photos), batch),
                    f"Caching {path.stem.split('-')[0]}",
                    -(-len(photos) // batch),
                ):
                    part = photos[first : first + batch]
                    values = np.asarray(compute(part + part[:1] * (batch - len(part))))
                    if store is None:
                        store = np.lib.format.open_memmap(
                            draft, "w+", dtype, (len(photos), *values.shape[1:])
                        )
                    store[first : first + batch] = values[: len(part)]
                del store
    return Cache(path, {photo: row for row, photo in enumerate(photos)})
