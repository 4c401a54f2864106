"""Embeds a data set's photos once, and keeps the embeddings in the cache for as long as the photos are there."""

import contextlib
import importlib.metadata
import os
import sqlite3
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from jaxmorph.data.index.layouts import PhotoFiles, open_photos
from jaxmorph.errors import InputError, is_passing
from jaxmorph.io import claims, files
from jaxmorph.io.photos import read_photo
from jaxmorph.io.threads import in_threads
from jaxmorph.methods.detect.tracing import Enrolled
from jaxmorph.methods.matchers import Matcher

FORMAT_VERSION = 1
STORE = "embeddings.sqlite"


class Entry(NamedTuple):
    path: bytes
    state: str  # what the file system says of the file, so that an untouched one is not read again
    sha256: str
    embedding: bytes  # float32; empty if the photo failed
    cause: str


def enrol(dataset: files.PathLike, matcher: Matcher) -> Enrolled:
    """Only new and changed photos are embedded, and a stopped run goes on where it was."""
    photos = open_photos(dataset)
    if not isinstance(photos, PhotoFiles):
        raise InputError(f"{dataset}: a gallery is a folder or a CSV file")
    root = str(photos.root.resolve())
    subjects = {
        os.path.join(root, row["path"]): row["subject"]
        for row in photos.rows()
        if not row.get("morph_method")
    }
    with _store(store_folder(dataset, matcher)) as store:
        entries = _updated(store, list(subjects), matcher)
    failures = {path: entry.cause for path, entry in entries.items() if not entry.embedding}
    paths = [path for path in subjects if path not in failures]
    if not paths:
        raise InputError(
            f"{dataset}: holds no photo of a face"
            + "".join(f" ({x})" for x in [*failures.values()][:1])
        )
    embeddings = np.frombuffer(
        b"".join(entries[path].embedding for path in paths), np.float32
    ).reshape(len(paths), -1)
    return Enrolled([subjects[path] for path in paths], paths, embeddings, matcher, failures)


def store_folder(dataset: files.PathLike, matcher: Matcher) -> Path:
    place = str(Path(dataset).expanduser().resolve())
    return files.cache_folder() / "galleries" / files.fingerprint((place, matcher.sha256))[:32]


@contextlib.contextmanager
def _store(folder: Path) -> Iterator[sqlite3.Connection]:
    """Another release may find or crop faces otherwise, so its entries are dropped."""
    version = int(
        files.fingerprint((FORMAT_VERSION, importlib.metadata.version("jaxmorph")))[:7], 16
    )
    folder.mkdir(0o700, parents=True, exist_ok=True)  # embeddings are biometric data
    try:
        with (
            claims.locked(folder, wait=True),
            contextlib.closing(
                sqlite3.connect(folder / STORE, check_same_thread=False, isolation_level=None)
            ) as store,
        ):
            store.executescript(
                "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL; PRAGMA secure_delete=ON"
            )
            if store.execute("PRAGMA user_version").fetchone() != (version,):
                store.executescript(
                    "DROP TABLE IF EXISTS entries; CREATE TABLE entries (path PRIMARY KEY, state, sha256, embedding, "
                    f"cause); PRAGMA user_version={version}"
                )
            yield store
    except sqlite3.Error as error:
        raise InputError(
            f"{folder}: {error}; deleting this folder has the gallery embedded again"
        ) from error


def _updated(store: sqlite3.Connection, paths: list[str], matcher: Matcher) -> dict[str, Entry]:
    kept = {os.fsdecode(row[0]): Entry(*row) for row in store.execute("SELECT * FROM entries")}
    by_contents = {
        entry.sha256: entry.embedding for entry in kept.values()
    }  # for photos that were moved or touched
    writing = threading.Lock()

    def embed(path: str) -> Entry:
        entry = Entry(os.fsencode(path), _state(path), "", b"", "")
        try:
            entry = entry._replace(sha256=files.sha256(Path(path)))
            embedding = by_contents.get(entry.sha256)
            if not embedding:
                embedding = (
                    matcher.embed(matcher.find(read_photo(path), path)).astype(np.float32).tobytes()
                )
            entry = entry._replace(embedding=embedding)
        except OSError as error:  # it may be readable next time, so this is not kept
            return entry._replace(cause=f"{path}: {error.strerror}")
        except InputError as error:
            if is_passing(error):
                raise
            entry = entry._replace(cause=str(error).encode(errors="backslashreplace").decode())
        with writing:
            store.execute("REPLACE INTO entries VALUES (?, ?, ?, ?, ?)", entry)
        return entry

    entries = {
        path: kept[path] for path in paths if path in kept and kept[path].state == _state(path)
    }
    stale = [path for path in paths if path not in entries]
    entries.update(zip(stale, in_threads(embed, stale, "Embedding the gallery"), strict=True))
    gone = [
        (entry.path,)
        for path, entry in kept.items()
        if path not in entries or not entries[path].sha256
    ]
    with store:
        store.execute("BEGIN")
        store.executemany("DELETE FROM entries WHERE path = ?", gone)
    return entries


def _state(path: str) -> str:
    try:
        status = os.stat(path)
    except OSError:
        return ""
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
