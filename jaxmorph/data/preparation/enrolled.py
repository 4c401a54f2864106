"""Embeds a gallery's photos once, and keeps the embeddings for as long as the photos are there."""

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
OWNER_ONLY = 0o700  # embeddings are biometric data


class GalleryEntry(NamedTuple):
    """One photo's row in the store."""

    path: bytes  # since a file's name need not be valid text
    state: str  # the file's size and times, so that an untouched one is not read again
    sha256: str  # empty if the file could not be read
    embedding: bytes  # float32; empty if the photo failed
    cause: str  # of the failure


def enrol(dataset: files.PathLike, matcher: Matcher) -> Enrolled:
    """Only new and changed photos are embedded, and a stopped run goes on where it was."""
    subjects = _subjects_by_path(dataset)
    with _opened_store(store_folder(dataset, matcher)) as store:
        entries = _update(store, list(subjects), matcher)

    failures = {path: entry.cause for path, entry in entries.items() if not entry.embedding}
    paths = [path for path in subjects if path not in failures]
    if not paths:
        first_cause = f" ({next(iter(failures.values()))})" if failures else ""
        raise InputError(f"{dataset}: holds no photo of a face{first_cause}")

    joined = b"".join(entries[path].embedding for path in paths)
    embeddings = np.frombuffer(joined, np.float32).reshape(len(paths), -1)
    return Enrolled([subjects[path] for path in paths], paths, embeddings, matcher, failures)


def store_folder(dataset: files.PathLike, matcher: Matcher) -> Path:
    """Each gallery has a folder in the cache for each matcher."""
    place = str(Path(dataset).expanduser().resolve())
    name = files.fingerprint((place, matcher.sha256))[:32]
    return files.cache_folder() / "galleries" / name


def _subjects_by_path(dataset: files.PathLike) -> dict[str, str]:
    """Whose each photo is. A data set's own morphs are nobody's, and are left out."""
    photos = open_photos(dataset)
    if not isinstance(photos, PhotoFiles):
        raise InputError(f"{dataset}: a gallery is a folder or a CSV file")
    root = str(photos.root.resolve())
    bona_fide = (row for row in photos.rows() if not row.get("morph_method"))
    return {os.path.join(root, row["path"]): row["subject"] for row in bona_fide}


@contextlib.contextmanager
def _opened_store(folder: Path) -> Iterator[sqlite3.Connection]:
    """Waits for any other process that is embedding the same gallery."""
    folder.mkdir(OWNER_ONLY, parents=True, exist_ok=True)
    try:
        with claims.locked(folder, wait=True):
            store = sqlite3.connect(folder / STORE, check_same_thread=False, isolation_level=None)
            with contextlib.closing(store):
                _set_up(store)
                yield store
    except sqlite3.Error as error:
        raise InputError(
            f"{folder}: {error}; deleting this folder has the gallery embedded again"
        ) from error


def _set_up(store: sqlite3.Connection) -> None:
    """Another release may find or crop faces otherwise, so its entries are dropped."""
    store.executescript(
        "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL; PRAGMA secure_delete=ON"
    )
    release = files.fingerprint((FORMAT_VERSION, importlib.metadata.version("jaxmorph")))
    version = int(release[:7], 16)  # SQLite has 32 bits for it
    (stored_version,) = store.execute("PRAGMA user_version").fetchone()
    if stored_version != version:
        store.executescript(
            "DROP TABLE IF EXISTS entries;"
            "CREATE TABLE entries (path PRIMARY KEY, state, sha256, embedding, cause);"
            f"PRAGMA user_version={version}"
        )


def _update(
    store: sqlite3.Connection, paths: list[str], matcher: Matcher
) -> dict[str, GalleryEntry]:
    """Brings the store in line with the photos at `paths`, and gives their entries."""
    stored = {
        os.fsdecode(row[0]): GalleryEntry(*row) for row in store.execute("SELECT * FROM entries")
    }
    # A photo that was only moved or touched is recognised by its contents.
    by_contents = {entry.sha256: entry.embedding for entry in stored.values()}
    writing = threading.Lock()

    def embed_and_store(path: str) -> GalleryEntry:
        entry = _new_entry(path, matcher, by_contents)
        if entry.sha256:  # an unreadable file may be readable next time
            with writing:
                store.execute("REPLACE INTO entries VALUES (?, ?, ?, ?, ?)", entry)
        return entry

    entries = {
        path: stored[path]
        for path in paths
        if path in stored and stored[path].state == _state_of(path)
    }
    stale = [path for path in paths if path not in entries]
    embedded = in_threads(embed_and_store, stale, "Embedding the gallery")
    entries.update(zip(stale, embedded, strict=True))

    gone = [path for path in stored if path not in entries or not entries[path].sha256]
    with store:
        store.execute("BEGIN")
        store.executemany(
            "DELETE FROM entries WHERE path = ?", [(stored[path].path,) for path in gone]
        )
    return entries


def _new_entry(path: str, matcher: Matcher, by_contents: dict[str, bytes]) -> GalleryEntry:
    entry = GalleryEntry(os.fsencode(path), _state_of(path), sha256="", embedding=b"", cause="")
    try:
        entry = entry._replace(sha256=files.sha256(Path(path)))
        embedding = by_contents.get(entry.sha256)
        if not embedding:
            face = matcher.find(read_photo(path), path)
            embedding = matcher.embed(face).astype(np.float32).tobytes()
    except OSError as error:
        return entry._replace(sha256="", cause=f"{path}: {error.strerror}")
    except InputError as error:
        if is_passing(error):
            raise
        # SQLite takes only valid text, and the message names the file.
        return entry._replace(cause=str(error).encode(errors="backslashreplace").decode())
    return entry._replace(embedding=embedding)


def _state_of(path: str) -> str:
    try:
        status = os.stat(path)
    except OSError:
        return ""
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
