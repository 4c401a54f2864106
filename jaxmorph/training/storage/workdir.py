"""A run's work directory: its lock, its record of what is being trained, and its copy in a bucket."""

import contextlib
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import fsspec.config
from etils import epath

from jaxmorph.errors import InputError
from jaxmorph.io import claims, files
from jaxmorph.training.config import flatten
from jaxmorph.training.storage import buckets
from jaxmorph.training.storage.checkpoints import latest_step_in

FORMAT_VERSION = 1
RECORD, METRICS, DATA = "config.json", "metrics.jsonl", "data"
# What may differ between hosts. Paths may, because their contents are compared instead.
LOCAL_FIELDS = ("init_from", "weights", "data.root", "data.landmarks", "data.workers")
# What may differ when a run resumes.
FREE_FIELDS = (
    *(
        "total_steps",
        "epochs",
        "total_images",
        "batch_per_device",
        "log_every",
        "checkpoint_every",
        "keep_checkpoints",
    ),
    *("precision", "accumulation", "remat", "shard_state", *LOCAL_FIELDS),
)


def fields_but(config: dict[str, Any], left_out: tuple[str, ...]) -> dict[str, Any]:
    """By dotted name. Leaving out a group leaves out its fields."""
    return {
        name: value
        for name, value in flatten(config)
        if not {name, name.partition(".")[0]} & set(left_out)
    }


def differences(
    old: dict[str, Any], new: dict[str, Any], in_both: bool = False
) -> list[tuple[str, Any, Any]]:
    names = old.keys() & new.keys() if in_both else old.keys() | new.keys()
    values = (
        (name, old.get(name, "not used"), new.get(name, "not used")) for name in sorted(names)
    )
    return [(name, before, now) for name, before, now in values if before != now]


class WorkDirectory:
    """Checkpoints go straight to `root`. The rest is written to `local`, which for a bucket is a staging folder."""

    def __init__(self, location: files.PathLike) -> None:
        self.is_remote = buckets.is_remote(location)
        if self.is_remote and not re.match(r"gs://[^/]", os.fspath(location)):
            raise InputError(f"{location}: a work directory is a local path or gs://BUCKET/RUN")
        if (
            self.is_remote
        ):  # gcsfs would keep listings for ever, and miss what other hosts and TensorStore write
            fsspec.config.conf.setdefault("gcs", {})["use_listings_cache"] = False
        self.root = epath.Path(
            location if self.is_remote else Path(location).expanduser().resolve()
        )
        staging = files.cache_folder() / "staging" / files.fingerprint(str(self.root))[:16]
        self.local = staging if self.is_remote else Path(self.root)
        self._published: dict[Path, tuple[int, int]] = {}
        self._lease: buckets.Lease | None = None

    def check_usable(self) -> None:
        """Refuses a folder that is not new, empty or an earlier run's. Writes nothing."""
        names = self._names()
        if (
            claims.LOCK in names
        ):  # a run that ended before it wrote its record may have prepared data
            names.discard(DATA)
        claims.check_unused(self.root, names, RECORD)
        nearest = next(folder for folder in (self.local, *self.local.parents) if folder.exists())
        if not nearest.is_dir() or not os.access(nearest, os.W_OK):
            raise InputError(
                f"{self.root}: cannot be a work directory, as {nearest} is no folder that you can write to"
            )

    def check_shared(self) -> None:
        """For after the leader has written its record. Each host would otherwise keep a part of each checkpoint."""
        if (
            RECORD not in self._names()
        ):  # listing a folder makes NFS look again, where asking for a file may not
            raise InputError(
                f"{self.root}: is not the folder that process 0 writes to; all hosts must share it"
            )

    def _names(self) -> set[str]:
        with buckets.errors_explained(self.root):
            return {path.name for path in self.root.iterdir()} if self.root.is_dir() else set()

    @contextlib.contextmanager
    def claimed(self) -> Iterator[None]:
        """Keeps other runs out for as long as this process lives, and no longer."""
        self.check_usable()
        self.local.mkdir(parents=True, exist_ok=True)
        with contextlib.ExitStack() as held:
            if self.is_remote:
                lease = buckets.Lease(self.root / claims.LOCK)
                with buckets.errors_explained(self.root):
                    if not lease.take():
                        raise self._in_use()
                    held.callback(lease.release)
                    self._lease = lease
                    self._fetch()
            else:
                held.enter_context(claims.locked(self.local))
            yield

    def check_claim(self) -> None:
        """A run that was frozen for long may find that another has taken its place in a bucket."""
        with buckets.errors_explained(self.root):
            if self._lease and not self._lease.is_held():
                raise self._in_use()

    def _in_use(self) -> InputError:
        return InputError(f"{self.root}: another run is using this folder")

    def _fetch(self) -> None:
        for path in self._own_files():
            path.unlink()
        for name in (RECORD, METRICS):
            if (self.root / name).exists():
                (self.local / name).write_bytes((self.root / name).read_bytes())

    def _own_files(self) -> list[Path]:
        outputs = (path for path in self.local.iterdir() if path.name != DATA)
        return [file for path in outputs for file in (path, *path.rglob("*")) if file.is_file()]

    def publish(self) -> None:
        """Copies what has changed to the bucket, if there is one."""
        self.check_claim()
        for path in self._own_files() if self.is_remote else ():
            status = path.stat()
            if self._published.get(path) != (version := (status.st_mtime_ns, status.st_size)):
                target = self.root / path.relative_to(self.local).as_posix()
                with (
                    path.open("rb") as source,
                    buckets.errors_explained(self.root),
                    target.open("wb") as copy,
                ):
                    shutil.copyfileobj(source, copy)
                self._published[path] = version

    def earlier_record(self) -> dict[str, Any] | None:
        """The record of a run here that got as far as a checkpoint."""
        with buckets.errors_explained(self.root):
            if not (self.root / RECORD).exists():
                return None
            record = files.read_versioned_json(self.root / RECORD, FORMAT_VERSION)
            if "config" not in record:
                raise InputError(f"{self.root}: is a model folder, not a work directory")
            return record if latest_step_in(self.root / "checkpoints") else None

    def batch_size(self) -> int:
        """That of the run that is here, or 0."""
        earlier = self.earlier_record()
        return earlier["config"]["batch_size"] if earlier else 0

    def check_same_run(self, config: dict[str, Any], **contents: dict[str, str]) -> None:
        """Refuses settings, or `contents` (descriptions by name), that differ from those of the run that is here."""
        if (earlier := self.earlier_record()) is None:
            return
        before, now = (fields_but(fields, FREE_FIELDS) for fields in (earlier["config"], config))
        changed = differences(before, now, in_both=True)  # a later release may have added a field
        for group, described in contents.items():
            # Version 0.2 kept no hashes of pictures, and those that a run makes for itself have none.
            changed += differences(earlier.get(group, {}), described, in_both=group == "pictures")
        if changed:
            changes = "; ".join(f"{name} was {old}, is now {new}" for name, old, new in changed)
            raise InputError(
                f"{self.root}: holds a different run ({changes}); give another --workdir"
            )

    def write_record(self, config: dict[str, Any], **contents: dict[str, str]) -> None:
        files.write_json(
            self.local / RECORD, {"format_version": FORMAT_VERSION, "config": config, **contents}
        )
        self.publish()
