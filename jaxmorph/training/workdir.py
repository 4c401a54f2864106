"""A run's work directory: its lock, its record of what is being trained, and its copy in a bucket."""

import contextlib
import hashlib
import os
import re
import shutil
import threading
import time
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import filelock
import fsspec.config
from etils import epath

from jaxmorph import files
from jaxmorph.errors import InputError
from jaxmorph.training.checkpoints import has_checkpoint
from jaxmorph.training.config import flatten

FORMAT_VERSION = 1
RECORD, METRICS = "config.json", "metrics.jsonl"
HEARTBEAT_SECONDS = 10.0
# What may differ when a run resumes. Paths may move, because their contents are compared instead.
FREE_FIELDS = (
    *("total_steps", "epochs", "total_images", "batch_per_device", "log_every", "checkpoint_every", "keep_checkpoints"),
    *("precision", "accumulation", "remat", "shard_state", "init_from", "weights", "data.root", "data.workers"),
    "data.landmarks",
)


def _take_lease(path: epath.Path) -> bool:
    if path.exists() and (seen := path.read_text()):
        time.sleep(2.5 * HEARTBEAT_SECONDS)
        if path.read_text() not in (seen, ""):
            return False
    path.write_text(mine := uuid.uuid4().hex)
    time.sleep(0.2 * HEARTBEAT_SECONDS)  # of two runs that start together, the last to write stays
    return path.read_text() == mine


class WorkDirectory:
    """Checkpoints go straight to `root`. The rest is written to `local`, which for a bucket is a staging folder."""

    def __init__(self, location: files.PathLike) -> None:
        self.is_remote = "://" in os.fspath(location)
        if self.is_remote and not re.match(r"gs://[^/]", os.fspath(location)):
            raise InputError(f"{location}: a work directory is a local path or gs://BUCKET/RUN")
        if self.is_remote:  # gcsfs would keep listings for ever, and miss what other hosts and TensorStore write
            fsspec.config.conf.setdefault("gcs", {})["use_listings_cache"] = False
        self.root = epath.Path(location if self.is_remote else Path(location).expanduser().resolve())
        staging = files.cache_folder() / "staging" / hashlib.sha256(str(self.root).encode()).hexdigest()[:16]
        self.local = staging if self.is_remote else Path(self.root)
        self._published: dict[Path, tuple[int, int]] = {}

    @contextlib.contextmanager
    def claimed(self) -> Iterator[None]:
        """Keeps other runs out for as long as this process lives, and no longer."""
        with self._bucket_errors():
            names = {path.name for path in self.root.iterdir()} if self.root.is_dir() else set()
        if names and not names & {RECORD, ".lock"}:
            raise InputError(f"{self.root}: holds other files; give a new or empty work directory")
        self.local.mkdir(parents=True, exist_ok=True)
        with contextlib.ExitStack() as held:
            try:
                held.enter_context(
                    self._lease() if self.is_remote else filelock.FileLock(self.local / ".lock", timeout=0)
                )
            except TimeoutError as error:
                raise InputError(f"{self.root}: another run is using this work directory") from error
            if self.is_remote:
                self._fetch()
            yield

    @contextlib.contextmanager
    def _bucket_errors(self) -> Iterator[None]:
        """Reports in one line a bucket that is missing, or that these credentials may not use."""
        try:
            yield
        except Exception as error:  # those of gcsfs, aiohttp and google-auth have no other base in common
            if not self.is_remote:
                raise
            cause = "no such bucket" if isinstance(error, FileNotFoundError) else " ".join(str(error).split())
            raise InputError(f"{self.root}: {cause or type(error).__name__}") from error

    @contextlib.contextmanager
    def _lease(self) -> Iterator[None]:
        """Buckets have no locks, so a live run keeps rewriting a file, and one that stands still is abandoned."""
        path, done = self.root / ".lock", threading.Event()
        with self._bucket_errors():
            taken = _take_lease(path)
        if not taken:
            raise TimeoutError

        def beat() -> None:
            while not done.wait(HEARTBEAT_SECONDS):
                with contextlib.suppress(Exception):  # one failed request must not end the heartbeat
                    path.write_text(uuid.uuid4().hex)

        heart = threading.Thread(target=beat, daemon=True)
        heart.start()
        try:
            yield
        finally:
            done.set()
            heart.join()
            with contextlib.suppress(Exception):  # the lease lapses anyway
                path.write_text("")

    def _fetch(self) -> None:
        for path in self._own_files():
            path.unlink()
        for name in (RECORD, METRICS):
            if (self.root / name).exists():
                (self.local / name).write_bytes((self.root / name).read_bytes())

    def _own_files(self) -> list[Path]:
        outputs = (path for path in self.local.iterdir() if path.name != "data")
        return [file for path in outputs for file in (path, *path.rglob("*")) if file.is_file()]

    def publish(self) -> None:
        """Copies what has changed to the bucket, if there is one."""
        for path in self._own_files() if self.is_remote else ():
            status = path.stat()
            if self._published.get(path) != (version := (status.st_mtime_ns, status.st_size)):
                target = self.root / path.relative_to(self.local).as_posix()
                with path.open("rb") as source, target.open("wb") as copy:
                    shutil.copyfileobj(source, copy)
                self._published[path] = version

    def earlier_record(self) -> dict[str, Any] | None:
        """The record of a run here that got as far as a checkpoint."""
        with self._bucket_errors():
            if not (self.root / RECORD).exists():
                return None
        record = files.read_versioned_json(self.root / RECORD, FORMAT_VERSION)
        if "config" not in record:
            raise InputError(f"{self.root}: is a model folder, not a work directory")
        return record if has_checkpoint(self.root / "checkpoints") else None

    def check_same_run(self, config: dict[str, Any], **contents: dict[str, str]) -> None:
        """Refuses settings, or `contents` (descriptions by name), that differ from those of the run that is here."""
        if (earlier := self.earlier_record()) is None:
            return
        before, now = (dict(flatten(fields)) for fields in (earlier["config"], config))
        # A field that a later release added has no earlier value to differ from.
        fixed = [
            name for name in before if name in now and name not in FREE_FIELDS and name.split(".")[0] not in FREE_FIELDS
        ]
        changes = [f"{name} was {before[name]}, is now {now[name]}" for name in fixed if before[name] != now[name]]
        for group, new in contents.items():
            old = earlier[group]
            changes += [
                f"{name} was {old.get(name, 'not used')}, is now {new.get(name, 'not used')}"
                for name in sorted(old | new)
                if old.get(name) != new.get(name)
            ]
        if changes:
            raise InputError(f"{self.root}: holds a different run ({'; '.join(changes)}); give another --workdir")

    def write_record(self, config: dict[str, Any], **contents: dict[str, str]) -> None:
        files.write_json(self.local / RECORD, {"format_version": FORMAT_VERSION, "config": config, **contents})
        self.publish()
