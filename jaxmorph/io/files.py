"""Atomic writes, fingerprints and file names."""

import collections
import contextlib
import hashlib
import json
import os
import re
import shutil
import uuid
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from jaxmorph.errors import InputError

PathLike = str | os.PathLike[str]
LONGEST_NAME = 100


@contextlib.contextmanager
def staged(target: Path) -> Iterator[Path]:
    """Yields a hidden path to write a file or folder to, which takes `target`'s place only if the block succeeds."""
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{uuid.uuid4().hex}{target.suffix}")
    previous = draft.with_name(draft.name + ".previous")
    try:
        yield draft
        if draft.is_dir() and target.is_dir():  # a rename cannot replace a folder that has contents
            target.rename(previous)
        draft.replace(target)
        shutil.rmtree(previous, ignore_errors=True)
    finally:
        if draft.is_dir():
            shutil.rmtree(draft)
        draft.unlink(missing_ok=True)


def protect_inputs(inputs: Iterable[PathLike], outputs: Iterable[Path]) -> None:
    def identity(path: PathLike) -> tuple[int, int]:  # sees through links and letter case
        status = os.stat(path)
        return status.st_dev, status.st_ino

    sources = {identity(path) for path in inputs if os.path.exists(path)}
    for output in outputs:
        if output.exists() and identity(output) in sources:
            raise InputError(f"{output}: is an input, and would be overwritten; give another --out")


def write_text(path: Path, text: str) -> None:
    with staged(path) as draft:
        draft.write_text(text, "utf-8", "backslashreplace", newline="")


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=2) + "\n")


def read_versioned_json(path: Path, version: int) -> dict[str, Any]:
    """The description of a stored format, refused unless this release can read it."""
    try:
        description = json.loads(path.read_bytes())
        stored = int(description["format_version"])
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path}: damaged, or not written by jaxmorph") from error
    if stored > version:
        raise InputError(
            f"{path}: format version {stored} is newer than this jaxmorph reads ({version}); upgrade"
        )
    return description


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def fingerprint(value: Any) -> str:
    """The hash of numbers, text, bytes, arrays and None, nested in lists, tuples and dicts.

    A `Path` stands for its file's contents. Stored folders hold these hashes, so their form cannot change.
    """
    return hashlib.sha256(repr(_plain(value)).encode()).hexdigest()


def _plain(value: Any) -> Any:
    """Only what `repr` writes in full, and the same in every process."""
    if value is None or type(value) in (bool, int, float, str, bytes):
        return value
    if isinstance(value, Path):
        return sha256(value)
    if isinstance(value, list):
        return [_plain(each) for each in value]
    if isinstance(value, tuple):
        return tuple(_plain(each) for each in value)
    if isinstance(value, dict):
        return {key: _plain(value[key]) for key in sorted(value)}
    if hasattr(value, "tolist"):
        return _plain(value.tolist())
    raise TypeError(f"a {type(value).__name__} has no fingerprint")


def fingerprint_files(paths: Sequence[Path]) -> str:
    """The hash of many files' contents, wherever they lie. A missing file counts as such.

    They are read again only if the file system says that one was touched.
    """

    def state(path: Path) -> tuple[int, ...]:
        status = path.stat()
        return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns

    with ThreadPoolExecutor() as pool:
        states = pool.map(
            lambda path: (str(path.absolute()), path.is_file() and state(path)), paths
        )
        known = cache_folder() / "fingerprints" / fingerprint(list(states))
        if known.is_file() and known.stat().st_size:
            return known.read_text()
        contents = fingerprint(
            list(pool.map(lambda path: sha256(path) if path.is_file() else "", paths))
        )
    with contextlib.suppress(OSError):  # a cache that cannot be written costs only time
        write_text(known, contents)
    return contents


def cache_folder() -> Path:
    return Path(os.environ.get("JAXMORPH_CACHE") or Path.home() / ".cache" / "jaxmorph")


def safe_name(text: str) -> str:
    return re.sub(r'[\\/:*?"<>|\x00-\x1f]', "_", text)[:LONGEST_NAME].lstrip(".") or "photo"


def distinct_names(names: Sequence[str], labels: Sequence[str]) -> list[str]:
    """File names from `names`. Those that would collide, even where case is ignored, get a hash of their label."""
    names = list(map(safe_name, names))
    counts = collections.Counter(name.casefold() for name in names)
    return [
        name
        if counts[name.casefold()] == 1
        else f"{name}-{hashlib.sha256(os.fsencode(label)).hexdigest()[:8]}"
        for name, label in zip(names, labels, strict=True)
    ]


def read_bytes(path: PathLike) -> bytes:
    try:
        return Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
