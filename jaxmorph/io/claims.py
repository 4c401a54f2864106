"""The right to write. One command uses a folder at a time, and it replaces or deletes only what jaxmorph wrote.

A picture's metadata says that jaxmorph wrote it. Any other file is entered in a ledger with its hash, so one that the
user has edited since counts as theirs. A folder keeps its own ledger; that of lone files is in the cache.
"""

import contextlib
import json
import threading
from collections.abc import Iterable, Iterator
from pathlib import Path

import filelock

from jaxmorph.errors import InputError
from jaxmorph.io import files

FORMAT_VERSION = 1
LOCK, LEDGER = ".lock", ".written.jsonl"
PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg")
LITTER = (
    "thumbs.db",
    "desktop.ini",
    "__macosx",
    "lost+found",
)  # what file managers and fresh disks leave


class Claim:
    """The files under `folder`. With `overwrite`, the user's own may be replaced too, but they are never deleted."""

    def __init__(self, folder: Path, ledger: Path, overwrite: bool, mark: str = "recipe") -> None:
        """A picture is an earlier result if its notes hold `mark`. A data set's photo has no recipe."""
        self.folder, self.overwrite, self._mark = folder, overwrite, mark
        self._ledger, self._appending = ledger, threading.Lock()
        self._hashes = _read_ledger(ledger)
        self.has_ledger = bool(self._hashes)  # folders of release 0.2 have none

    def is_ours(self, path: Path) -> bool:
        if not path.is_file():
            return False
        if hashes := self._hashes.get(self._name(path)):
            return files.sha256(path) in hashes
        if path.suffix.lower() not in PICTURE_SUFFIXES:
            return False
        from jaxmorph.io.photos import (
            read_notes,  # commands that write no picture start without Pillow
        )

        return self._mark in read_notes(path)

    def check(self, *paths: Path) -> None:
        """Refuses the first of `paths` that may not be replaced. Call it before the long work."""
        for path in paths:
            if path.is_dir():
                raise InputError(f"{path}: is a folder, where a file is to be written")
            if (
                self.overwrite
                or not path.is_file()
                or not path.stat().st_size
                or self.is_ours(path)
            ):
                continue
            cause = (
                "was changed after jaxmorph wrote it"
                if self._name(path) in self._hashes
                else "is no earlier result"
            )
            raise InputError(
                f"{path}: exists, and {cause}; give another --out, or --overwrite to replace it"
            )

    @contextlib.contextmanager
    def writing(self, path: Path) -> Iterator[Path]:
        """Yields a hidden path to write to, which takes `path`'s place if the block succeeds."""
        self.check(path)
        with files.staged(path) as draft:
            yield draft
            self.check(path)
            self._enter(
                path, files.sha256(draft)
            )  # before the rename, so that a kill leaves no unknown file

    def adopt(self, paths: Iterable[Path]) -> None:
        """Enters files that the caller knows for those of a release without ledgers."""
        for path in filter(Path.is_file, paths):
            self._enter(path, files.sha256(path))

    def entered(self) -> list[Path]:
        """The files in the ledger that are still there, changed or not."""
        return [path for name in self._hashes if (path := self.folder / name).is_file()]

    def remove(self, paths: Iterable[Path]) -> int:
        """Deletes those of `paths` that jaxmorph wrote, and counts them."""
        ours = [path for path in dict.fromkeys(paths) if self.is_ours(path)]
        for path in ours:
            path.unlink()
        return len(ours)

    def _name(self, path: Path) -> str:
        return path.relative_to(self.folder).as_posix()

    def _enter(self, path: Path, sha256: str) -> None:
        with self._appending:
            self._hashes.setdefault(self._name(path), set()).add(sha256)
            self._ledger.parent.mkdir(parents=True, exist_ok=True)
            with self._ledger.open("a") as ledger:
                ledger.write(_line(self._name(path), sha256))

    def _forget_deleted(self) -> None:
        """Names can be people's, so they leave with their files."""
        kept = {self._name(path) for path in self.entered()}
        if kept != self._hashes.keys():
            lines = (_line(name, sha256) for name in sorted(kept) for sha256 in self._hashes[name])
            files.write_text(self._ledger, "".join(lines))


def _line(name: str, sha256: str) -> str:
    return json.dumps({"format_version": FORMAT_VERSION, "name": name, "sha256": sha256}) + "\n"


def _read_ledger(path: Path) -> dict[str, set[str]]:
    hashes: dict[str, set[str]] = {}
    for line in path.read_bytes().splitlines() if path.is_file() else ():
        with contextlib.suppress(
            ValueError, KeyError, TypeError
        ):  # a line that a kill cut short vouches for nothing
            entry = json.loads(line)
            name = Path(entry["name"])
            if (
                entry["format_version"] == FORMAT_VERSION
                and not name.is_absolute()
                and ".." not in name.parts
            ):
                hashes.setdefault(entry["name"], set()).add(entry["sha256"])
    return hashes


def claim_file(path: Path, overwrite: bool = False, inputs: Iterable[files.PathLike] = ()) -> Claim:
    """Refuses a lone output that may not be replaced. One of `inputs` never may."""
    files.protect_inputs(inputs, [path])
    place = files.fingerprint(str(path.parent.resolve() / path.name))
    claim = Claim(path.parent, files.cache_folder() / "written" / f"{place}.jsonl", overwrite)
    claim.check(path)
    return claim


@contextlib.contextmanager
def claim_folder(
    folder: Path, overwrite: bool = False, marker: str | None = None
) -> Iterator[Claim]:
    """Keeps other commands out of `folder`.

    With a `marker`, the folder is a stored format: it must be new or empty, or hold a file of that name.
    """
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder}: is a file, where a folder is needed")
    if marker and not overwrite:
        check_unused(folder, (path.name for path in folder.glob("*")), marker)
    with locked(folder):
        claim = Claim(folder, folder / LEDGER, overwrite, "description" if marker else "recipe")
        yield claim
        claim._forget_deleted()


def check_unused(folder: object, names: Iterable[str], marker: str) -> None:
    """Refuses a folder, here or in a bucket, whose `names` are the user's and do not include `marker`."""
    visible = {name for name in names if not name.startswith(".") and name.lower() not in LITTER}
    if visible and marker not in visible:
        raise InputError(f"{folder}: holds other files; give a new or empty folder")


@contextlib.contextmanager
def locked(folder: Path, wait: bool = False) -> Iterator[None]:
    """Holds `folder` for as long as this process lives, and no longer. Others are refused, unless they `wait`."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        held = filelock.FileLock(folder / LOCK).acquire(timeout=-1 if wait else 0)
    except filelock.Timeout as error:
        raise InputError(f"{folder}: another run is using this folder") from error
    with held:
        yield
