"""Aligns many photos in worker processes, skipping those that are done."""

import hashlib
import json
import os
import threading
import time
from collections.abc import Callable, Container, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import joblib
import numpy as np

from jaxmorph.data.index.layouts import PhotoCollection
from jaxmorph.errors import InputError
from jaxmorph.faces.alignment import align, misalignment, original_transform, resize_square
from jaxmorph.faces.finding.landmarks import find_face
from jaxmorph.imaging.colour import balance_white
from jaxmorph.imaging.warp import scaling
from jaxmorph.io.photos import decode_photo, read_notes, write_photo
from jaxmorph.io.tables.named import Row
from jaxmorph.progress import track

PHOTOS_PER_WORKER = 16  # a worker takes about as long to start as to align this many
PARENT_CHECK_SECONDS = 0.2


class Options(NamedTuple):
    """How photos are prepared. These names are stored in `prepared.json`."""

    size: int
    aligned: bool  # if not, the photos are aligned already, and are only resized
    white_balance: bool


class PhotoOutcome(NamedTuple):
    """What became of one photo: its new columns in the index, or an error."""

    columns: Row
    error: str = ""


def align_all(
    photos: PhotoCollection,
    targets: Mapping[str, Path],
    eye_images: Container[str],
    options: Options,
    workers: int,
    before_replacing: Callable[[], None],
) -> dict[str, PhotoOutcome]:
    """Writes each photo to its target, unless the target was made from the same bytes.

    Args:
        photos: The data set.
        targets: The file to write, by the photo's path in the data set.
        eye_images: The paths of those that show an eye, in which no face is expected.
        options: How to prepare them.
        workers: The number of processes; 0 for as many as are worth starting.
        before_replacing: Is called before a target is written again from a changed photo.
    """
    outcomes: dict[str, PhotoOutcome] = {}

    def unfinished() -> Iterator[tuple]:
        for path, target in track(targets.items(), "Preparing", len(targets)):
            try:
                data = photos.encoded(path)
            except InputError as error:
                outcomes[path] = PhotoOutcome({}, str(error))
                continue

            notes = read_notes(target)
            if notes.get("source_sha256") == hashlib.sha256(data).hexdigest():
                outcomes[path] = _outcome_of(notes)
                continue
            if notes:
                before_replacing()
            yield joblib.delayed(_align_one)(data, path, target, path in eye_images, options)

    if not workers:
        missing = sum(not target.exists() for target in targets.values())
        workers = min(joblib.cpu_count(), 1 + missing // PHOTOS_PER_WORKER)
    pool = joblib.Parallel(workers, initializer=_end_with, initargs=(os.getpid(),))
    outcomes.update(pool(unfinished()))
    return outcomes


def _end_with(parent: int) -> None:
    """Ends this worker when its parent dies, since the folder is then no longer locked."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(PARENT_CHECK_SECONDS)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _outcome_of(notes: Mapping[str, Any]) -> PhotoOutcome:
    transform = json.dumps(notes["transform"])
    return PhotoOutcome({"source_sha256": notes["source_sha256"], "transform": transform})


def _align_one(
    data: bytes, path: str, target: Path, is_eye: bool, options: Options
) -> tuple[str, PhotoOutcome]:
    notes: dict[str, Any] = {"source_sha256": hashlib.sha256(data).hexdigest()}
    try:
        photo, source_notes = decode_photo(data, path)
        if options.aligned:
            face = find_face(photo, path)
            square, transform, landmarks = align(face, options.size)
            transform = original_transform(face, transform)
            notes["landmarks"] = landmarks.round(2).tolist()
        else:
            square = resize_square(photo, options.size, path)
            transform = scaling(options.size / len(photo))
            if not is_eye:
                _check_aligned(photo, path)
    except InputError as error:
        return path, PhotoOutcome({}, str(error))

    if options.white_balance:
        square = balance_white(square)
    # A generated picture goes on saying that it is one.
    notes["description"] = source_notes.get("description", "Aligned face photo")
    notes["transform"] = transform.round(8).tolist()
    write_photo(target, square, notes)
    return path, _outcome_of(notes)


def _check_aligned(photo: np.ndarray, path: str) -> None:
    cause = misalignment(photo)
    if cause:
        raise InputError(f"{path}: {cause}; --no-align is for faces that are FFHQ-aligned already")
