"""Bookkeeping for commands that work through many files: what is done, what failed, what must not be overwritten."""

import dataclasses
import functools
import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from jaxmorph import files
from jaxmorph.data.tables import write_table
from jaxmorph.errors import InputError
from jaxmorph.imaging.photos import decode_photo, read_notes, write_photo
from jaxmorph.threads import in_threads

STATUS = "status.csv"


@dataclasses.dataclass
class BatchResult:
    folder: Path
    done: int
    failures: dict[str, str]  # the cause, by input

    @property
    def status(self) -> Path:
        return self.folder / STATUS


def write_status(folder: Path, rows: Sequence[dict[str, Any]]) -> BatchResult:
    """Each row names its input as `path`, and has a `reason` if it failed."""
    rows = [{"path": "", "status": "failed" if row.get("reason") else "ok", "reason": ""} | row for row in rows]
    write_table(folder / STATUS, rows)
    failures = {row["path"]: row["reason"] for row in rows if row["reason"]}
    return BatchResult(folder, len(rows) - len(failures), failures)


@dataclasses.dataclass
class Job:
    """One picture to make from some photos."""

    label: str
    name: str
    inputs: Sequence[Path]
    recipe: dict[str, Any]  # all that decides the result, besides the photos
    error: str = ""
    results: dict[str, Any] = dataclasses.field(default_factory=dict)


class Batch:
    """A picture's metadata says what it was made from, so a later run can tell whether it is still right."""

    def __init__(self, folder: Path, jobs: Sequence[Job], lists: Sequence[Path] = (), companion: str = ".png") -> None:
        """`lists` are further inputs. A job is done only if it also has a file with the suffix `companion`."""
        self.folder, self.jobs, self.companion = folder, jobs, companion
        for job, name in zip(
            jobs, files.distinct_names([job.name for job in jobs], [job.label for job in jobs]), strict=True
        ):
            job.name = name
        files.protect_inputs(
            [*lists, *(path for job in jobs for path in job.inputs)], [folder / STATUS, *map(self.picture, jobs)]
        )

    def picture(self, job: Job) -> Path:
        return self.folder / f"{job.name}.png"

    def run(self, work: Callable[[Job, list[bytes]], None], description: str) -> BatchResult:
        """Calls `work`, from several threads, on each job that is left and the contents of its inputs."""

        def attempt(job: Job) -> None:
            try:
                if not job.error and (contents := self._unless_done(job)):
                    work(job, contents)
            except InputError as error:
                job.error = str(error)

        in_threads(attempt, self.jobs, description)
        outputs = ("" if job.error else self.picture(job).name for job in self.jobs)
        rows = [
            {"path": job.label, "reason": job.error, "output": name} | job.results
            for job, name in zip(self.jobs, outputs, strict=True)
        ]
        return write_status(self.folder, rows)

    def _unless_done(self, job: Job) -> list[bytes]:
        contents, picture = list(map(files.read_bytes, job.inputs)), self.picture(job)
        job.recipe = job.recipe | {"sources_sha256": [hashlib.sha256(data).hexdigest() for data in contents]}
        earlier = read_notes(picture)
        if picture.exists() and "recipe" not in earlier:
            raise InputError(f"{picture}: exists, and is no earlier result; give another --out")
        if earlier.get("recipe") == job.recipe and picture.with_suffix(self.companion).exists():
            job.results = earlier["results"]
            return []
        return contents

    def finish(self, job: Job, photo: np.ndarray, description: str, **results: Any) -> None:
        job.results = results
        write_photo(self.picture(job), photo, {"description": description, "recipe": job.recipe, "results": results})


def finder(find: Callable[[np.ndarray, str], Any], remembered: int = 8) -> Callable[[bytes, Path], Any]:
    """Finds the face or eye in a file's contents. Lists tend to name one photo in row after row."""
    return functools.lru_cache(remembered)(lambda data, path: find(decode_photo(data, str(path))[0], str(path)))
