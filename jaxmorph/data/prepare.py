"""Aligns a data set once, into a prepared folder."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import joblib
import numpy as np

from jaxmorph import files
from jaxmorph.claims import claim_folder
from jaxmorph.data.batch import BatchResult, write_status
from jaxmorph.data.layouts import INDEX, PREPARED, Photos, Row, open_photos
from jaxmorph.data.morph_list import MORPHS, ListedPhotos, is_morph_list
from jaxmorph.data.splits import assign_splits
from jaxmorph.data.tables import write_table
from jaxmorph.errors import InputError
from jaxmorph.faces.alignment import align, resize_square
from jaxmorph.faces.landmarks import Face, find_face
from jaxmorph.imaging.photos import balance_white, decode_photo, read_notes, write_photo
from jaxmorph.imaging.warp import scaling
from jaxmorph.progress import track

FORMAT_VERSION = 1
SIZES = range(16, 4097)
PHOTOS_PER_WORKER = 16  # a worker takes about as long to start as to align this many


def read_description(folder: Path) -> dict[str, Any] | None:
    """A prepared folder's `size`, whether it was `aligned` here, and whether it is `complete`."""
    return files.read_versioned_json(folder / PREPARED, FORMAT_VERSION) if (folder / PREPARED).is_file() else None


def read_face(path: Path) -> Face:
    photo, notes = decode_photo(files.read_bytes(path), str(path))
    return Face.prepared(photo, np.array(notes["landmarks"])) if "landmarks" in notes else find_face(photo, str(path))


def begin(folder: Path, options: dict[str, Any]) -> None:
    """Claims `folder`, which must be new, empty or prepared with the same options before."""
    earlier = read_description(folder)
    if earlier is None and folder.exists() and (folder.is_file() or any(folder.glob("[!.]*"))):
        raise InputError(f"{folder}: holds other files; give a new or empty folder")
    if earlier is None:
        files.write_json(folder / PREPARED, {"format_version": FORMAT_VERSION, **options, "complete": False})
    elif changed := [f"{name} {earlier.get(name)}" for name in options if earlier.get(name) != options[name]]:
        raise InputError(f"{folder}: was prepared with {', '.join(changed)}; give the same options or a new folder")


def finish(folder: Path, rows: Sequence[Row]) -> None:
    write_table(folder / INDEX, rows)
    files.write_json(folder / PREPARED, (read_description(folder) or {}) | {"complete": True})


def prepare(
    dataset: files.PathLike,
    folder: Path,
    size: int = 256,
    aligned: bool = True,
    white_balance: bool = False,
    workers: int = 0,
) -> BatchResult:
    """Photos that an earlier call finished, and whose bytes have not changed, are skipped."""
    if size not in SIZES:
        raise InputError(f"size {size}: must be from {SIZES[0]} to {SIZES[-1]} px")
    source = Path(dataset).resolve()
    if folder.resolve() == (source.parent if source.is_file() else source):
        raise InputError(f"{folder}: is the data set's own folder; give another")
    photos = ListedPhotos(source) if is_morph_list(source) else open_photos(dataset)
    rows = _distinct(photos, dataset)
    assign_splits([row["subject"] for row in rows], [row.get("split", "") for row in rows], str(dataset))
    begin(folder, options := {"size": size, "aligned": aligned, "white_balance": white_balance})

    paths = [row["path"] for row in rows]
    stems = files.distinct_names([Path(path).stem for path in paths], paths)
    names = {path: f"images/{stem}.png" for path, stem in zip(paths, stems, strict=True)}
    outcomes = _prepare_all(photos, {path: folder.resolve() / name for path, name in names.items()}, options, workers)
    with claim_folder(folder, overwrite=True) as claim:
        result = write_status(claim, [{"path": path, "reason": outcomes[path].get("error", "")} for path in paths])
    if not result.done:
        raise InputError(
            f"{dataset}: none of its {len(rows)} photos can be used; the first: {result.failures[paths[0]]}"
        )
    names = {path: name for path, name in names.items() if path not in result.failures}
    if isinstance(photos, ListedPhotos):
        write_table(folder / MORPHS, photos.renamed(names))
    usable = (row for row in rows if row["path"] in names)
    finish(
        folder, [row | {"path": names[row["path"]], "source": row["path"]} | outcomes[row["path"]] for row in usable]
    )
    return result


def _prepare_all(photos: Photos, targets: dict[str, Path], options: dict[str, Any], workers: int) -> dict[str, Row]:
    """For each photo, its columns in the index or its `error`."""
    outcomes: dict[str, Row] = {}

    def unfinished() -> Iterator[Any]:
        for path, target in track(targets.items(), "Preparing", len(targets)):
            try:
                data = photos.encoded(path)
            except InputError as error:
                outcomes[path] = {"error": str(error)}
                continue
            if (notes := read_notes(target)).get("source_sha256") == hashlib.sha256(data).hexdigest():
                outcomes[path] = _columns(notes)
            else:
                yield joblib.delayed(_prepare_one)(data, path, target, **options)

    missing = sum(not target.exists() for target in targets.values())
    outcomes.update(joblib.Parallel(workers or min(joblib.cpu_count(), 1 + missing // PHOTOS_PER_WORKER))(unfinished()))
    return outcomes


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
    data: bytes, label: str, target: Path, size: int, aligned: bool, white_balance: bool
) -> tuple[str, Row]:
    notes: dict[str, Any] = {"source_sha256": hashlib.sha256(data).hexdigest()}
    try:
        photo, earlier = decode_photo(data, label)
        if aligned:
            photo, transform, landmarks = align(find_face(photo, label), size)
            notes["landmarks"] = landmarks.round(2).tolist()
        else:
            photo, transform = resize_square(photo, size, label), scaling(size / len(photo))
    except InputError as error:
        return label, {"error": str(error)}
    # A generated image goes on saying that it is one.
    notes |= {"description": earlier.get("description", "Aligned face photo"), "transform": transform.round(8).tolist()}
    write_photo(target, balance_white(photo) if white_balance else photo, notes)
    return label, _columns(notes)
