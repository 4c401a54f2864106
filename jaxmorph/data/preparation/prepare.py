"""The prepared folder: a data set's aligned photos, with their index and a description."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from jaxmorph.data.index import rules
from jaxmorph.data.index.layouts import (
    INDEX,
    PREPARED,
    UNREADABLE,
    PhotoCollection,
    PhotoFiles,
    check_not_hiding,
    open_photos,
)
from jaxmorph.data.index.morph_list import MORPHS, ListedPhotos, is_morph_list
from jaxmorph.data.index.splits import stated_splits
from jaxmorph.data.preparation import stale
from jaxmorph.data.preparation.aligning import Options, PhotoOutcome, align_all
from jaxmorph.errors import InputError
from jaxmorph.faces.finding.landmarks import Face, find_face
from jaxmorph.io import files
from jaxmorph.io.claims import Claim, claim_folder
from jaxmorph.io.photos import decode_photo
from jaxmorph.io.status import STATUS, BatchResult, write_status
from jaxmorph.io.tables.named import Row, write_table

FORMAT_VERSION = 1
RECORDS = "records"
SIZES = range(16, 4097)


class Preparation(NamedTuple):
    """A prepared folder that is still held, and what became of each photo."""

    claim: Claim
    result: BatchResult


def read_description(folder: Path) -> dict[str, Any] | None:
    """A prepared folder's options, and whether it is `complete`. None for any other folder."""
    if not (folder / PREPARED).is_file():
        return None
    return files.read_versioned_json(folder / PREPARED, FORMAT_VERSION)


def read_face(path: Path) -> Face:
    """The face in a prepared photo. Its landmarks are searched for only if none are stored."""
    photo, notes = decode_photo(files.read_bytes(path), str(path))
    if "landmarks" in notes:
        return Face.prepared(photo, np.array(notes["landmarks"]))
    return find_face(photo, str(path))


@contextlib.contextmanager
def claimed(folder: Path, options: Mapping[str, Any], overwrite: bool = False) -> Iterator[Claim]:
    """Holds a folder that is new, empty, or was prepared with the same `options`."""
    with claim_folder(folder, overwrite, PREPARED) as claim:
        earlier = read_description(folder)
        if earlier is None:
            description = {"format_version": FORMAT_VERSION, **options, "complete": False}
            files.write_json(folder / PREPARED, description)
        else:
            _check_same_options(folder, earlier, options)
            if not claim.has_ledger:
                claim.adopt(folder / name for name in (INDEX, STATUS, MORPHS))
        claim.check(folder / INDEX, folder / STATUS)
        yield claim


def _check_same_options(
    folder: Path, earlier: Mapping[str, Any], options: Mapping[str, Any]
) -> None:
    changed = [name for name in options if earlier.get(name) != options[name]]
    if changed:
        values = ", ".join(f"{name} {earlier.get(name)}" for name in changed)
        raise InputError(
            f"{folder}: was prepared with {values}; give the same options or a new folder"
        )


def finish(claim: Claim, index: Sequence[Row]) -> None:
    """Writes the index, and marks the folder as complete."""
    with claim.writing(claim.folder / INDEX) as draft:
        write_table(draft, index)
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
) -> Iterator[Preparation]:
    """Aligns a data set's photos into `folder`, and holds it while the caller builds on them.

    Photos that an earlier call finished are skipped, if their bytes have not changed. When the
    caller is done, the pictures that no table lists any more are deleted.
    """
    if size not in SIZES:
        raise InputError(f"size {size}: must be from {SIZES[0]} to {SIZES[-1]} px")
    source = Path(dataset).resolve()
    source_folder = source.parent if source.is_file() else source
    if folder.resolve() == source_folder:
        raise InputError(f"{folder}: is the data set's own folder; give another")

    label = str(dataset)
    photos = ListedPhotos(source) if is_morph_list(source) else open_photos(dataset)
    rows = _distinct_rows(photos, label)
    stated_splits(rows, label)  # refuses a person who is in two
    if isinstance(photos, PhotoFiles | ListedPhotos):
        _protect_sources(folder, dataset, [photos.root / row["path"] for row in rows])

    options = Options(size, aligned, white_balance)
    failures = rules.lasting_failures(folder)
    with claimed(folder, options._asdict(), overwrite) as claim:
        yield Preparation(claim, _fill(claim, photos, rows, failures, options, workers, label))
        stale.remove_unlisted(claim)


def _distinct_rows(photos: PhotoCollection, label: str) -> list[Row]:
    by_path: dict[str, Row] = {}
    for row in photos.rows():
        if by_path.setdefault(row["path"], row) != row:
            raise InputError(f"{label}: {row['path']} is listed twice, with different details")
    if not by_path:
        raise InputError(f"{label}: holds no photos")
    return list(by_path.values())


def _protect_sources(folder: Path, dataset: files.PathLike, sources: Sequence[Path]) -> None:
    written = [(folder / name).resolve() for name in stale.PICTURE_FOLDERS]
    for parent in {source.parent for source in sources}:
        if parent.resolve() in written:
            raise InputError(
                f"{parent}: holds inputs, which would be overwritten; give another --out"
            )
    check_not_hiding(folder, dataset, sources)


def _fill(
    claim: Claim,
    photos: PhotoCollection,
    rows: Sequence[Row],
    failures: Mapping[str, str],
    options: Options,
    workers: int,
    label: str,
) -> BatchResult:
    """Writes the aligned photos, `status.csv`, the index and, if there is one, the morph list.

    The photos in `failures` are not tried again.
    """
    folder = claim.folder
    paths = [row["path"] for row in rows]
    stems = files.distinct_names([Path(path).stem for path in paths], paths)
    names = {path: f"images/{stem}.png" for path, stem in zip(paths, stems, strict=True)}
    claim.check(*(folder / name for name in names.values()))

    outcomes = align_all(
        photos,
        targets={
            path: folder.resolve() / name for path, name in names.items() if path not in failures
        },
        eye_images={row["path"] for row in rows if row.get("side")},
        options=options,
        workers=workers,
        before_replacing=lambda: _mark(folder, complete=False),  # the index is about to be wrong
    )
    outcomes |= {path: PhotoOutcome({}, cause) for path, cause in failures.items()}
    statuses = [{"path": path, "reason": outcomes[path].error} for path in paths]
    result = write_status(claim, statuses + _passed_over(photos))
    if not result.done:
        cause = result.failures[paths[0]]
        raise InputError(f"{label}: none of its {len(rows)} photos can be used; the first: {cause}")

    aligned = {path: name for path, name in names.items() if not outcomes[path].error}
    index = []
    for row in rows:
        source = row["path"]
        if source in aligned:
            new_columns = {"path": aligned[source], "source": source} | outcomes[source].columns
            index.append(row | new_columns)

    if isinstance(photos, ListedPhotos):
        with claim.writing(folder / MORPHS) as draft:
            write_table(draft, photos.renamed(aligned))
    else:
        stale.drop_outdated_morphs(claim, index)
    finish(claim, index)
    return result


def _passed_over(photos: PhotoCollection) -> list[Row]:
    """The rows of `status.csv` for those of a folder's files that were not taken for photos."""
    if not isinstance(photos, PhotoFiles) or photos.table:
        return []

    causes = photos.passed_over()
    for row in photos.rows_and_morphs():
        if "morph_method" in row:
            causes[row["path"]] = "is a morph"

    rows = []
    for path, cause in causes.items():
        status = "failed" if cause == UNREADABLE else "skipped"
        rows.append({"path": path, "status": status, "reason": f"{path}: {cause}"})
    return rows
