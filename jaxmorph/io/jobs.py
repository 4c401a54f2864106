"""Bookkeeping for commands that work through many files: what is done, what failed, what must not be overwritten."""

import dataclasses
import functools
import hashlib
import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from jaxmorph.errors import InputError
from jaxmorph.io import files
from jaxmorph.io.claims import Claim, claim_folder
from jaxmorph.io.photos import decode_photo, read_notes, write_photo
from jaxmorph.io.status import STATUS, BatchResult, write_status
from jaxmorph.io.tables.named import has_columns, read_table
from jaxmorph.io.threads import in_threads
from jaxmorph.progress import note

RELEASED_HEADER = b"path,status,reason,output"  # of a status.csv from before folders had ledgers
SOURCES = "sources_sha256"


@dataclasses.dataclass
class Job:
    """One picture to make from some photos."""

    label: str
    name: str
    inputs: Sequence[Path]
    recipe: dict[str, Any]  # all that decides the result, besides the photos
    error: str = ""
    results: dict[str, Any] = dataclasses.field(default_factory=dict)
    columns: dict[str, str] = dataclasses.field(default_factory=dict)  # for its row in `status.csv`


class JobRunner:
    """A picture's metadata says what it was made from, so a later run can tell whether it is still right.

    Batches may follow one another into a folder. Each keeps the others' pictures, and their rows in `status.csv`.
    """

    claim: Claim  # while it runs

    def __init__(
        self,
        folder: Path,
        jobs: Sequence[Job],
        lists: Sequence[Path] = (),
        companion: str = ".png",
        overwrite: bool = False,
    ) -> None:
        """`lists` are further inputs. A job is done only if it also has a file with the suffix `companion`."""
        self.folder, self.jobs, self.companion, self.overwrite = folder, jobs, companion, overwrite
        self._inputs = [*lists, *(path for job in jobs for path in job.inputs)]
        self._list = _place(lists) if lists else None
        names = files.distinct_names([job.name for job in jobs], [job.label for job in jobs])
        for job, name in zip(jobs, names, strict=True):
            job.name = name
        self._protect_inputs()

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

        with claim_folder(self.folder, self.overwrite) as self.claim:
            earlier = self._make_room()
            write_status(
                self.claim, [self._row(job) | {"status": "pending"} for job in self.jobs], earlier
            )
            in_threads(attempt, self.jobs, description)
            failed = [job for job in self.jobs if job.error]
            if len(failed) < len(
                self.jobs
            ):  # where all fail, a disk is more likely away than every photo withdrawn
                for job in failed:
                    self._remove(self.picture(job))
            return write_status(self.claim, list(map(self._row, self.jobs)), earlier)

    def finish(self, job: Job, photo: np.ndarray, description: str, **results: Any) -> None:
        job.results = results
        notes = {"description": description, "recipe": job.recipe, "results": results}
        write_photo(
            self.picture(job), photo, notes | {"inputs": _place(job.inputs), "list": self._list}
        )

    def _row(self, job: Job) -> dict[str, Any]:
        output = "" if job.error else self.picture(job).name
        return (
            {"path": job.label, "reason": job.error, "output": output} | job.columns | job.results
        )

    def _files(self, picture: Path) -> list[Path]:
        return list(dict.fromkeys([picture, picture.with_suffix(self.companion)]))

    def _remove(self, picture: Path) -> None:
        self.claim.remove(self._files(picture))

    def _protect_inputs(self) -> None:
        outputs = [path for job in self.jobs for path in self._files(self.picture(job))]
        files.protect_inputs(self._inputs, [self.folder / STATUS, *outputs])

    def _make_room(self) -> list[dict[str, str]]:
        """Refuses the user's files, deletes results that this batch outdates, and returns other batches' rows."""
        rows = [row for row in _earlier_rows(self.claim) if row["output"]]
        for job in self.jobs:
            own_name = f"{job.name}-{files.fingerprint([_place(job.inputs), self._list])[:8]}"
            if (self.folder / f"{own_name}.png").exists() or self._is_taken(job):
                job.name = own_name
        self._protect_inputs()
        pictures = list(map(self.picture, self.jobs))
        self.claim.check(
            self.folder / STATUS, *(path for picture in pictures for path in self._files(picture))
        )
        for job, picture in zip(
            self.jobs, pictures, strict=True
        ):  # so that a stopped run leaves no mixture
            if not _has_settings(read_notes(picture), job):
                self._remove(picture)
        names = {picture.name for picture in pictures}
        others = [row for row in rows if row["output"] not in names]
        # The same list again, less some rows. One that shares no row with the last is a new batch under an old name.
        if self._list and len(others) < len(rows):
            self._remove_unlisted([self.folder / row["output"] for row in others])
        return [row for row in others if (self.folder / row["output"]).is_file()]

    def _remove_unlisted(self, pictures: Sequence[Path]) -> None:
        inputs = {path.resolve() for path in self._inputs}
        unlisted = [
            picture
            for picture in pictures
            if read_notes(picture).get("list") == self._list and picture.resolve() not in inputs
        ]
        for picture in unlisted:
            self._remove(picture)
        if unlisted:
            note(
                f"Removed {len(unlisted)} results from {self.folder}, whose rows have left the list"
            )

    def _is_taken(self, job: Job) -> bool:
        """Whether the job's picture is another batch's: of other photos with the same names, or of other settings."""
        notes = read_notes(self.picture(job))
        if "recipe" in notes and SOURCES not in notes["recipe"]:  # a single command's
            return True
        if notes.get("list") not in (None, self._list) and not _has_settings(notes, job):
            return True
        if notes.get("inputs") in (None, _place(job.inputs)):
            return False
        return notes["recipe"][SOURCES] != [
            files.sha256(path) for path in job.inputs if path.is_file()
        ]

    def _unless_done(self, job: Job) -> list[bytes]:
        contents, picture = list(map(files.read_bytes, job.inputs)), self.picture(job)
        job.recipe = job.recipe | {SOURCES: [hashlib.sha256(data).hexdigest() for data in contents]}
        earlier = read_notes(picture)
        if earlier.get("recipe") == _as_stored(job.recipe) and all(
            map(self.claim.is_ours, self._files(picture))
        ):
            job.results = earlier["results"]
            return []
        self._remove(picture)
        return contents


def forget_results(folder: Path, pictures: set[str]) -> None:
    """Deletes a batch folder's results that were made from any picture whose hash is not in `pictures`.

    The hashes of those that stay are added to it, since later results may be made from them.
    """
    with claim_folder(folder) as claim:
        rows = _earlier_rows(claim)
        for path in folder.glob("*.png"):
            sources = read_notes(path).get("recipe", {}).get(SOURCES, ())
            if pictures.issuperset(sources):
                pictures.add(files.sha256(path))
            else:
                claim.remove([path])
        left = [row for row in rows if not row["output"] or (folder / row["output"]).is_file()]
        if len(left) < len(rows):
            write_status(claim, left)


def _earlier_rows(claim: Claim) -> list[dict[str, str]]:
    status = claim.folder / STATUS
    if (
        not claim.has_ledger
        and status.is_file()
        and status.read_bytes().startswith(RELEASED_HEADER)
    ):
        results = [path for path in claim.folder.glob("*.png") if "recipe" in read_notes(path)]
        latents = [
            path.with_suffix(".npy")
            for path in results
            if "iterations" in read_notes(path)["recipe"]
        ]
        claim.adopt([status, *latents])
    if not claim.is_ours(status) or not has_columns(status, ["path", "output"]):
        return []
    return [
        row
        for row in read_table(status, ["path"], gaps=True)
        if row["output"] == Path(row["output"]).name
    ]


def _place(paths: Sequence[Path]) -> str:
    """Tells apart where inputs lie, without putting their paths into a picture."""
    return files.fingerprint([str(path.resolve()) for path in paths])[:16]


def _has_settings(notes: dict[str, Any], job: Job) -> bool:
    return notes.get("recipe", {}) | {SOURCES: None} == _as_stored(job.recipe) | {SOURCES: None}


def _as_stored(recipe: dict[str, Any]) -> dict[str, Any]:
    return json.loads(json.dumps(recipe))


def cached_finder(
    find: Callable[[np.ndarray, str], Any], remembered: int = 8
) -> Callable[[bytes, Path], Any]:
    """Finds the face or eye in a file's contents. Lists tend to name one photo in row after row."""
    return functools.lru_cache(remembered)(
        lambda data, path: find(decode_photo(data, str(path))[0], str(path))
    )
