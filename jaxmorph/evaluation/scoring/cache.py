"""Computes each thing from a picture once, so that a stopped run goes on from where it was.

Results are stored in SQLite under the contents of their pictures, not under their paths.
"""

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
from jaxmorph.methods.subjects import FaceOrEye, find_subject

VERSION = importlib.metadata.version("jaxmorph")
PICTURES_IN_MEMORY = 8


class PictureCache:
    """The pictures of one run, and what has been computed from them.

    Attributes:
        eye: The side that is looked at, or empty for faces.
        found: Gives the `FaceOrEye` in the picture at a path, or raises `InputError`.
        failures: Why each picture that could not be measured failed, by its path.
        faceless: The pictures that could be read, but in which nobody was found.
        digests: The SHA-256 of every picture that this run has read, by its path.
    """

    def __init__(self, store: Path | None, eye: str) -> None:
        """Without a `store` file, results last only as long as this object."""
        self.eye = eye
        self.found = functools.lru_cache(PICTURES_IN_MEMORY)(self._find)
        self.failures: dict[str, str] = {}
        self.faceless: set[str] = set()
        self.digests: dict[str, str] = {}

        self._path = str(store or ":memory:")
        self._lock = threading.Lock()
        self._database = sqlite3.connect(self._path, check_same_thread=False, isolation_level=None)
        self._query("PRAGMA journal_mode=WAL")
        self._query("PRAGMA synchronous=NORMAL")
        self._query("CREATE TABLE IF NOT EXISTS kept (key PRIMARY KEY, value)")
        # The caches of release 0.2 do not say which pictures a result came from.
        if not self._query("SELECT 1 FROM pragma_table_info('kept') WHERE name = 'pictures'"):
            self._query("ALTER TABLE kept ADD COLUMN pictures")

    def close(self) -> None:
        self._database.close()

    def digest(self, path: str) -> str:
        if path not in self.digests:
            self.digests[path] = hashlib.sha256(files.read_bytes(path)).hexdigest()
        return self.digests[path]

    def cached(self, name: object, paths: Sequence[str], compute: Callable[[], Any]) -> Any:
        """The result of `compute`, as JSON gives it back: arrays and tuples become lists.

        `name` must say all that the result depends on, besides the pictures at `paths`.
        """
        digests = [self.digest(path) for path in paths]
        key = bytes.fromhex(files.fingerprint((VERSION, self.eye, name, *digests)))
        stored = self._query("SELECT value FROM kept WHERE key = ?", key)
        if stored:
            return json.loads(stored[0])

        text = json.dumps(compute(), default=lambda array: array.tolist())
        self._query("REPLACE INTO kept VALUES (?, ?, ?)", key, text, " ".join(digests))
        return json.loads(text)

    def measure(
        self,
        name: object,
        groups: Sequence[Sequence[str]],
        function: Callable[..., Any],
        description: str,
        keep: bool = True,
    ) -> list[Any]:
        """Calls `function` on the faces or eyes of each group of pictures, in threads.

        Args:
            name: All that the results depend on, besides the pictures.
            groups: For each call, the paths of its pictures.
            function: Takes a `FaceOrEye` for each path of a group.
            description: For the progress bar.
            keep: Whether to cache the results.

        Returns:
            A result for each group. It is None if a path is empty or a picture fails, and the
            cause is then entered in `failures`.
        """

        def measure_group(paths: Sequence[str]) -> Any:
            def compute() -> Any:
                return function(*map(self.found, paths))

            if not all(paths):
                return None
            try:
                return self.cached(name, paths, compute) if keep else compute()
            except InputError as error:
                named = [path for path in paths if path in str(error)]
                self.failures[named[0] if named else paths[0]] = str(error)
                return None

        distinct = list(dict.fromkeys(map(tuple, groups)))
        results = dict(zip(distinct, in_threads(measure_group, distinct, description), strict=True))
        return [results[tuple(paths)] for paths in groups]

    def forget_others(self, digests: Collection[str]) -> None:
        """Erases all that was computed from any picture whose digest is not among `digests`."""

        def are_known(pictures: str | None) -> bool:
            return pictures is not None and all(each in digests for each in pictures.split())

        self._database.create_function("are_known", 1, are_known)
        self._query("PRAGMA secure_delete=ON")  # embeddings are personal data
        self._query("DELETE FROM kept WHERE NOT are_known(pictures)")

    def _query(self, statement: str, *values: object) -> tuple | None:
        """The first row of the result, if there is one."""
        try:
            with self._lock:
                return self._database.execute(statement, values).fetchone()
        except sqlite3.Error as error:  # such as a full disk
            raise OSError(0, str(error), self._path) from error

    def _find(self, path: str) -> FaceOrEye:
        photo = read_photo(path)
        try:
            if self.eye:
                return find_subject(photo, path, self.eye)
            place = self.cached("place", [path], lambda: find_face(photo, path).place)
            return Face.at(photo, place, path)
        except InputError:
            self.faceless.add(path)
            raise


def numbers(values: Sequence[Any]) -> np.ndarray:
    """The results of `PictureCache.measure` as one array, with NaN for those that failed."""
    shape = next((np.shape(value) for value in values if value is not None), ())
    failed = np.full(shape, np.nan)
    return np.array([failed if value is None else value for value in values], float)
