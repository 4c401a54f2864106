"""Looks at pictures once. What is computed from them is kept by their contents, so that a stopped run goes on."""

import functools
import hashlib
import importlib.metadata
import json
import sqlite3
import threading
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from jaxmorph.errors import InputError
from jaxmorph.faces.finding.landmarks import Face, find_face
from jaxmorph.io import files
from jaxmorph.io.photos import read_photo
from jaxmorph.io.threads import in_threads
from jaxmorph.methods.subjects import find_subject

VERSION = importlib.metadata.version("jaxmorph")


class PictureCache:
    def __init__(self, store: Path | None, eye: str) -> None:
        """`eye` is the side that is looked at, or empty for faces."""
        self.eye, self.failures = eye, dict[str, str]()
        self._lock, self._path = threading.Lock(), str(store)
        self._store = sqlite3.connect(
            store or ":memory:", check_same_thread=False, isolation_level=None
        )
        for setting in ("PRAGMA journal_mode=WAL", "PRAGMA synchronous=NORMAL"):
            self._ask(setting)
        self._ask("CREATE TABLE IF NOT EXISTS kept (key PRIMARY KEY, value)")
        if not self._ask("SELECT 1 FROM pragma_table_info('kept') WHERE name = 'pictures'"):
            self._ask("ALTER TABLE kept ADD COLUMN pictures")
        self.faceless = set[str]()  # pictures that were read, and in which nobody was found
        self.digests: dict[str, str] = {}  # of every picture that this run has read
        self.found = functools.lru_cache(8)(self._found)

    def close(self) -> None:
        self._store.close()

    def digest(self, path: str) -> str:
        if path not in self.digests:
            self.digests[path] = hashlib.sha256(files.read_bytes(path)).hexdigest()
        return self.digests[path]

    def forget_others(self, pictures: Collection[str]) -> None:
        """Erases all that was computed from a picture whose digest is not among `pictures`."""
        self._store.create_function(
            "is_known", 1, lambda used: all(each in pictures for each in used.split())
        )
        self._ask("PRAGMA secure_delete=ON")
        self._ask(
            "DELETE FROM kept WHERE CASE WHEN pictures IS NULL THEN 1 ELSE NOT is_known(pictures) END"
        )

    def kept(self, name: object, paths: Sequence[str], compute: Callable[[], Any]) -> Any:
        """`compute`, as JSON gives it back. `name` must say all that it depends on, besides the pictures."""
        digests = list(map(self.digest, paths))
        key = bytes.fromhex(files.fingerprint((VERSION, self.eye, name, *digests)))
        if (stored := self._ask("SELECT value FROM kept WHERE key = ?", key)) is None:
            stored = (json.dumps(compute(), default=lambda array: array.tolist()),)
            self._ask("REPLACE INTO kept VALUES (?, ?, ?)", key, stored[0], " ".join(digests))
        return json.loads(stored[0])

    def measure(
        self,
        name: object,
        groups: Sequence[Sequence[str]],
        function: Callable[..., Any],
        description: str,
        keep: bool = True,
    ) -> list[Any]:
        """`function` of the faces or eyes of each group of pictures. A failure is recorded, and gives None."""

        def one(paths: Sequence[str]) -> Any:
            def compute() -> Any:
                return function(*map(self.found, paths))

            try:
                return (
                    None
                    if not all(paths)
                    else self.kept(name, paths, compute)
                    if keep
                    else compute()
                )
            except InputError as error:
                self.failures[next((path for path in paths if path in str(error)), paths[0])] = str(
                    error
                )
                return None

        distinct = list(dict.fromkeys(map(tuple, groups)))
        results = dict(zip(distinct, in_threads(one, distinct, description), strict=True))
        return [results[tuple(paths)] for paths in groups]

    def _ask(self, statement: str, *values: object) -> Any:
        try:
            with self._lock:
                return self._store.execute(statement, values).fetchone()
        except sqlite3.Error as error:  # a full disk, say
            raise OSError(0, str(error), self._path) from error

    def _found(self, path: str) -> Face | np.ndarray:
        photo = read_photo(path)
        try:
            if self.eye:
                return find_subject(photo, path, self.eye)
            return Face.at(
                photo, self.kept("place", [path], lambda: find_face(photo, path).place), path
            )
        except InputError:
            self.faceless.add(path)
            raise


def numbers(values: Sequence[Any]) -> np.ndarray:
    """Failures become NaN."""
    shape = next((np.shape(value) for value in values if value is not None), ())
    return np.array([np.full(shape, np.nan) if value is None else value for value in values], float)
