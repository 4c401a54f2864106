"""The right to write to a file or a folder.

One command uses a folder at a time, and it replaces or deletes only what jaxmorph wrote. A
picture's metadata says that jaxmorph wrote it. Any other file is entered in a ledger with its
hash, so that one which the user has edited since counts as theirs. A folder keeps its own ledger,
and a lone file has one in the cache.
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
LOCK = ".lock"
LEDGER = ".written.jsonl"
PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg")
# What file managers and fresh disks leave in a folder that is otherwise empty.
LITTER = ("thumbs.db", "desktop.ini", "__macosx", "lost+found")


class Claim:
    """The right to write the files under a folder.

    Args:
        folder: Where the files are.
        ledger: The file that lists what jaxmorph wrote there.
        overwrite: Lets the user's own files be replaced. They are still never deleted.
        mark: A picture counts as an earlier result if its notes have this key. Results have a
            `recipe`, while the photos of a prepared data set have only a `description`.
    """

    def __init__(self, folder: Path, ledger: Path, overwrite: bool, mark: str = "recipe") -> None:
        self.folder = folder
        self.overwrite = overwrite
        self._mark = mark
        self._ledger = ledger
        self._ledger_lock = threading.Lock()
        self._hashes = _read_ledger(ledger)
        self.has_ledger = bool(self._hashes)  # the folders of release 0.2 have none

    def is_ours(self, path: Path) -> bool:
        """Says whether jaxmorph wrote the file as it now is."""
        if not path.is_file():
            return False
        hashes = self._hashes.get(self._name(path))
        if hashes:
            return files.sha256(path) in hashes
        if path.suffix.lower() not in PICTURE_SUFFIXES:
            return False

        # Imported here, so that commands which write no picture start without Pillow.
        from jaxmorph.io.photos import read_notes

        return self._mark in read_notes(path)

    def check(self, *paths: Path) -> None:
        """Refuses the first of `paths` that may not be replaced. Call it before the long work."""
        for path in paths:
            if path.is_dir():
                raise InputError(f"{path}: is a folder, where a file is to be written")
            has_contents = path.is_file() and path.stat().st_size > 0
            if self.overwrite or not has_contents or self.is_ours(path):
                continue

            if self._name(path) in self._hashes:
                cause = "was changed after jaxmorph wrote it"
            else:
                cause = "is no earlier result"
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
            # It is entered before the rename, so that a kill leaves no unknown file.
            self._enter(path, files.sha256(draft))

    def adopt(self, paths: Iterable[Path]) -> None:
        """Enters files in the ledger that a release without ledgers is known to have written."""
        for path in paths:
            if path.is_file():
                self._enter(path, files.sha256(path))

    def entered(self) -> list[Path]:
        """Returns the files in the ledger that are still there, whether changed or not."""
        paths = (self.folder / name for name in self._hashes)
        return [path for path in paths if path.is_file()]

    def remove(self, paths: Iterable[Path]) -> int:
        """Deletes those of `paths` that jaxmorph wrote, and returns how many they were."""
        ours = [path for path in dict.fromkeys(paths) if self.is_ours(path)]
        for path in ours:
            path.unlink()
        return len(ours)

    def forget_deleted(self) -> None:
        """Takes deleted files out of the ledger, since their names can be people's."""
        kept = {self._name(path) for path in self.entered()}
        if kept == self._hashes.keys():
            return

        lines: list[str] = []
        for name in sorted(kept):
            lines.extend(_ledger_line(name, sha256) for sha256 in self._hashes[name])
        files.write_text(self._ledger, "".join(lines))

    def _name(self, path: Path) -> str:
        return path.relative_to(self.folder).as_posix()

    def _enter(self, path: Path, sha256: str) -> None:
        name = self._name(path)
        with self._ledger_lock:
            self._hashes.setdefault(name, set()).add(sha256)
            self._ledger.parent.mkdir(parents=True, exist_ok=True)
            with self._ledger.open("a") as ledger:
                ledger.write(_ledger_line(name, sha256))


def claim_file(path: Path, overwrite: bool = False, inputs: Iterable[files.PathLike] = ()) -> Claim:
    """Claims a lone output file. One of `inputs` is refused even with `overwrite`."""
    files.protect_inputs(inputs, [path])

    location = files.fingerprint(str(path.parent.resolve() / path.name))
    ledger = files.cache_folder() / "written" / f"{location}.jsonl"
    claim = Claim(path.parent, ledger, overwrite)
    claim.check(path)
    return claim


@contextlib.contextmanager
def claim_folder(
    folder: Path, overwrite: bool = False, marker: str | None = None
) -> Iterator[Claim]:
    """Claims `folder`, and keeps other commands out of it until the block ends.

    Give a `marker` if the folder is a stored format, such as a prepared data set. It must then be
    new or empty, or hold a file of that name.
    """
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder}: is a file, where a folder is needed")
    if marker and not overwrite:
        check_unused(folder, (path.name for path in folder.glob("*")), marker)

    with locked(folder):
        mark = "description" if marker else "recipe"
        claim = Claim(folder, folder / LEDGER, overwrite, mark)
        yield claim
        claim.forget_deleted()


def check_unused(folder: object, names: Iterable[str], marker: str) -> None:
    """Refuses a folder, on disk or in a bucket, that holds files but none called `marker`."""
    visible = {name for name in names if not name.startswith(".") and name.lower() not in LITTER}
    if visible and marker not in visible:
        raise InputError(f"{folder}: holds other files; give a new or empty folder")


@contextlib.contextmanager
def locked(folder: Path, wait: bool = False) -> Iterator[None]:
    """Holds `folder` until the block ends or the process dies.

    If another process holds it, this waits its turn or, without `wait`, is refused.
    """
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(folder / LOCK).acquire(timeout=-1 if wait else 0)
    except filelock.Timeout as error:
        raise InputError(f"{folder}: another run is using this folder") from error
    with lock:
        yield


def _ledger_line(name: str, sha256: str) -> str:
    return json.dumps({"format_version": FORMAT_VERSION, "name": name, "sha256": sha256}) + "\n"


def _read_ledger(path: Path) -> dict[str, set[str]]:
    """Returns the hashes of every version that jaxmorph wrote of each file, by the file's name."""
    hashes: dict[str, set[str]] = {}
    if not path.is_file():
        return hashes

    for line in path.read_bytes().splitlines():
        # A line that a kill cut short vouches for nothing.
        with contextlib.suppress(ValueError, KeyError, TypeError):
            entry = json.loads(line)
            name = Path(entry["name"])
            is_inside_folder = not name.is_absolute() and ".." not in name.parts
            if entry["format_version"] == FORMAT_VERSION and is_inside_folder:
                hashes.setdefault(entry["name"], set()).add(entry["sha256"])
    return hashes
