"""Aligns a data set once, into a prepared folder."""

import contextlib
import hashlib
import json
import os
import threading
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import joblib
import numpy as np

from jaxmorph.data.index.layouts import (
    INDEX,
    PREPARED,
    UNREADABLE,
    PhotoFiles,
    Photos,
    Row,
    open_photos,
)
from jaxmorph.data.index.morph_list import MORPHS, ListedPhotos, is_morph_list
from jaxmorph.data.index.splits import assign_splits
from jaxmorph.data.preparation import stale
from jaxmorph.errors import InputError
from jaxmorph.faces.alignment import align, misalignment, original_transform, resize_square
from jaxmorph.faces.finding.landmarks import Face, find_face
from jaxmorph.imaging.warp import scaling
from jaxmorph.io import files
from jaxmorph.io.claims import Claim, claim_folder
from jaxmorph.io.photos import balance_white, decode_photo, read_notes, write_photo
from jaxmorph.io.status import STATUS, BatchResult, write_status
from jaxmorph.io.tables.named import write_table
from jaxmorph.progress import track

FORMAT_VERSION = 1
RECORDS = "records"
SIZES = range(16, 4097)
PHOTOS_PER_WORKER = 16  # a worker takes about as long to start as to align this many


def read_description(folder: Path) -> dict[str, Any] | None:
    """A prepared folder's `size`, whether it was `aligned` here, and whether it is `complete`."""
    return (
        files.read_versioned_json(folder / PREPARED, FORMAT_VERSION)
        if (folder / PREPARED).is_file()
        else None
    )


def read_face(path: Path) -> Face:
    photo, notes = decode_photo(files.read_bytes(path), str(path))
    return (
        Face.prepared(photo, np.array(notes["landmarks"]))
        if "landmarks" in notes
        else find_face(photo, str(path))
    )


@contextlib.contextmanager
def claimed(folder: Path, options: dict[str, Any], overwrite: bool = False) -> Iterator[Claim]:
    """`folder` must be new, empty or prepared with the same options before."""
    with claim_folder(folder, overwrite, PREPARED) as claim:
        earlier = read_description(folder)
        if earlier is None:
            files.write_json(
                folder / PREPARED, {"format_version": FORMAT_VERSION, **options, "complete": False}
            )
        elif changed := [
            f"{name} {earlier.get(name)}" for name in options if earlier.get(name) != options[name]
        ]:
            raise InputError(
                f"{folder}: was prepared with {', '.join(changed)}; give the same options or a new folder"
            )
        elif not claim.has_ledger:
            claim.adopt(folder / name for name in (INDEX, STATUS, MORPHS))
        claim.check(folder / INDEX, folder / STATUS)
        yield claim


def finish(claim: Claim, rows: Sequence[Row]) -> None:
    with claim.writing(claim.folder / INDEX) as draft:
        write_table(draft, rows)
    _mark(claim.folder, complete=True)


def _mark(folder: Path, complete: bool) -> None:
    description = read_description(folder) or {}
    if description.get("complete") != complete:
        files.write_json(folder / PREPARED, description | {"complete": complete})


@contextlib.contextmanager
def preparing(
    dataset: files.PathLike,
    folder: Path,
    size: int = 256,
    aligned: bool = True,
    white_balance: bool = False,
    workers: int = 0,
    overwrite: bool = False,
) -> Iterator[tuple[Claim, BatchResult]]:
    """Aligns the photos, and holds the folder while the caller builds on them. Then all that is stale is deleted.

    Photos that an earlier call finished, and whose bytes have not changed, are skipped.
    """
    if size not in SIZES:
        raise InputError(f"size {size}: must be from {SIZES[0]} to {SIZES[-1]} px")
    source = Path(dataset).resolve()
    if folder.resolve() == (source.parent if source.is_file() else source):
        raise InputError(f"{folder}: is the data set's own folder; give another")
    photos = ListedPhotos(source) if is_morph_list(source) else open_photos(dataset)
    rows = _distinct(photos, dataset)
    assign_splits(
        [row["subject"] for row in rows], [row.get("split", "") for row in rows], str(dataset)
    )
    _protect_sources(photos, rows, folder)
    options = {"size": size, "aligned": aligned, "white_balance": white_balance}
    with claimed(folder, options, overwrite) as claim:
        result = _align_into(claim, photos, rows, options, workers, str(dataset))
        yield claim, result
        stale.remove_unlisted(claim)


def _protect_sources(photos: Photos, rows: Sequence[Row], folder: Path) -> None:
    if isinstance(photos, PhotoFiles | ListedPhotos):
        root = photos.root if isinstance(photos, PhotoFiles) else photos.table.parent
        made = [(folder / name).resolve() for name in stale.PICTURE_FOLDERS]
        for parent in {(root / row["path"]).parent for row in rows}:
            if parent.resolve() in made:
                raise InputError(
                    f"{parent}: holds inputs, which would be overwritten; give another --out"
                )


def _align_into(
    claim: Claim,
    photos: Photos,
    rows: Sequence[Row],
    options: dict[str, Any],
    workers: int,
    label: str,
) -> BatchResult:
    folder, paths = claim.folder, [row["path"] for row in rows]
    stems = files.distinct_names([Path(path).stem for path in paths], paths)
    names = {path: f"images/{stem}.png" for path, stem in zip(paths, stems, strict=True)}
    claim.check(*(folder / name for name in names.values()))
    eyes = {row["path"] for row in rows if row.get("side")}
    targets = {path: folder.resolve() / name for path, name in names.items()}
    outcomes = _prepare_all(photos, targets, eyes, options, workers)
    statuses = [{"path": path, "reason": outcomes[path].get("error", "")} for path in paths]
    result = write_status(claim, [*statuses, *_passed_over(photos)])
    if not result.done:
        raise InputError(
            f"{label}: none of its {len(rows)} photos can be used; the first: {result.failures[paths[0]]}"
        )
    names = {path: name for path, name in names.items() if path not in result.failures}
    usable = (row for row in rows if row["path"] in names)
    index = [
        row | {"path": names[row["path"]], "source": row["path"]} | outcomes[row["path"]]
        for row in usable
    ]
    if isinstance(photos, ListedPhotos):
        with claim.writing(folder / MORPHS) as draft:
            write_table(draft, photos.renamed(names))
    else:
        stale.drop_outdated_morphs(claim, index)
    finish(claim, index)
    return result


def _passed_over(photos: Photos) -> list[Row]:
    """Rows of `status.csv` for the files of a folder that were not taken for photos."""
    if not isinstance(photos, PhotoFiles) or photos.table:
        return []
    morphs = {
        row["path"]: "is a morph" for row in photos.rows_and_morphs() if "morph_method" in row
    }
    return [
        {
            "path": path,
            "status": "failed" if cause == UNREADABLE else "skipped",
            "reason": f"{path}: {cause}",
        }
        for path, cause in (photos.passed_over() | morphs).items()
    ]


def _prepare_all(
    photos: Photos, targets: dict[str, Path], eyes: set[str], options: dict[str, Any], workers: int
) -> dict[str, Row]:
    """For each photo, its columns in the index or its `error`."""
    outcomes: dict[str, Row] = {}

    def unfinished() -> Iterator[Any]:
        for path, target in track(targets.items(), "Preparing", len(targets)):
            try:
                data = photos.encoded(path)
            except InputError as error:
                outcomes[path] = {"error": str(error)}
                continue
            notes = read_notes(target)
            if notes.get("source_sha256") == hashlib.sha256(data).hexdigest():
                outcomes[path] = _columns(notes)
                continue
            if notes:  # the index is about to be wrong
                _mark(target.parents[1], complete=False)
            yield joblib.delayed(_prepare_one)(data, path, target, path in eyes, **options)

    missing = sum(not target.exists() for target in targets.values())
    count = workers or min(joblib.cpu_count(), 1 + missing // PHOTOS_PER_WORKER)
    outcomes.update(
        joblib.Parallel(count, initializer=_end_with, initargs=(os.getpid(),))(unfinished())
    )
    return outcomes


def _end_with(parent: int) -> None:
    """A killed parent cannot stop its workers, which would go on writing into a folder that is no longer locked."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _distinct(photos: Photos, dataset: files.PathLike) -> list[Row]:
    rows: dict[str, Row] = {}
    for row in photos.rows():
        if rows.setdefault(row["path"], row) != row:
            raise InputError(f"{dataset}: {row['path']} is listed twice, with different details")
    if not rows:
        raise InputError(f"{dataset}: holds no photos")
    return list(rows.values())


def _columns(notes: dict[str, Any]) -> dict[str, str]:
    return {"source_sha256": notes["source_sha256"], "transform": json.dumps(notes["transform"])}


def _prepare_one(
    data: bytes,
    label: str,
    target: Path,
    is_eye: bool,
    size: int,
    aligned: bool,
    white_balance: bool,
) -> tuple[str, Row]:
    notes: dict[str, Any] = {"source_sha256": hashlib.sha256(data).hexdigest()}
    try:
        photo, earlier = decode_photo(data, label)
        if aligned:
            face = find_face(photo, label)
            photo, transform, landmarks = align(face, size)
            transform = original_transform(face, transform)
            notes["landmarks"] = landmarks.round(2).tolist()
        else:
            square = resize_square(photo, size, label)
            if not is_eye and (cause := misalignment(photo)):
                raise InputError(
                    f"{label}: {cause}; --no-align is for faces that are FFHQ-aligned already"
                )
            photo, transform = square, scaling(size / len(photo))
    except InputError as error:
        return label, {"error": str(error)}
    # A generated image goes on saying that it is one.
    notes |= {
        "description": earlier.get("description", "Aligned face photo"),
        "transform": transform.round(8).tolist(),
    }
    write_photo(target, balance_white(photo) if white_balance else photo, notes)
    return label, _columns(notes)
