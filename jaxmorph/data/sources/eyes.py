"""Turns an entry of `data.root` into eyes to train and validate on."""

import dataclasses
import functools
import hashlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from jaxmorph.data.augmentation.eyes import Augmentation, blended, dented
from jaxmorph.data.index.eye_labels import read_eye_labels
from jaxmorph.data.index.layouts import PhotoFiles, Row, open_photos
from jaxmorph.data.index.splits import assign_splits
from jaxmorph.data.sources import prepared as sources
from jaxmorph.errors import InputError
from jaxmorph.faces import eyes
from jaxmorph.faces.eyes import Eye
from jaxmorph.faces.finding.landmarks import find_face
from jaxmorph.imaging.warp import transform_points, warp_similarity
from jaxmorph.io import files
from jaxmorph.io.photos import decode_photo, read_notes, read_photo, write_photo
from jaxmorph.progress import note, track

LABELS = "eyes.json"
MARGIN = 1.5  # eyes are cut from faces this much wider, so that augmentation has real surroundings
LID_CORNERS = [0, 7]
Locate = Callable[[np.ndarray], np.ndarray]

_read = functools.lru_cache(512)(read_photo)


class Entry(NamedTuple):
    path: Path
    subject: str
    side: str
    zoom: float
    landmarks: np.ndarray | None  # in the file's pixels
    mask: Path | None = None


@dataclasses.dataclass
class Eyes:
    """One split. It is sent to the input workers, so it holds only an index."""

    entries: list[Entry]
    size: int
    augmentation: Augmentation

    def __len__(self) -> int:
        return len(self.entries)

    def mirrors(self, random: np.random.Generator) -> bool:
        return self.augmentation.mirror and random.random() < 0.5

    def other(self, index: int, random: np.random.Generator) -> int:
        """An eye of another person, on the same side."""
        own, first = self.entries[index], int(random.integers(len(self)))
        for candidate in ((first + step) % len(self) for step in range(len(self))):
            if (
                self.entries[candidate].subject != own.subject
                and self.entries[candidate].side == own.side
            ):
                return candidate
        raise InputError(f"{own.path}: no other person in its split has a {own.side} eye")

    def draw(
        self, index: int, mirrored: bool, random: np.random.Generator, with_mask: bool = False
    ) -> Eye:
        """The augmented eye. `with_mask` adds the iris mask as a fourth channel."""
        rules, placement = (
            self.augmentation,
            self.augmentation.placement(self.size, mirrored, random),
        )
        eye = self._placed(index, placement, with_mask)
        if random.random() < rules.blend:
            eye = blended(
                eye, self._placed(self.other(index, random), placement, with_mask), random
            )
        if random.random() < rules.deform:
            eye = dented(eye, random)
        colours = rules.recoloured(np.ascontiguousarray(eye.photo[..., :3]), random)
        return Eye(np.dstack([colours, eye.photo[..., 3:]]), eye.landmarks)

    def _placed(self, index: int, placement: np.ndarray, with_mask: bool) -> Eye:
        entry = self.entries[index]
        photo = _read(entry.path)
        transform = (
            placement
            @ np.vstack([eyes.centre_square(photo.shape, self.size, entry.zoom), [0, 0, 1]])
        )[:2]
        points = transform_points(
            transform, np.zeros((0, 2)) if entry.landmarks is None else entry.landmarks
        )
        square = warp_similarity(photo, transform, self.size)
        if with_mask and entry.mask:
            if (mask := _read(entry.mask)).shape != photo.shape:
                raise InputError(f"{entry.mask}: is not the size of {entry.path}")
            square = np.dstack(
                [square, warp_similarity(255 * np.uint8(mask.any(-1)), transform, self.size)]
            )  # type: ignore[arg-type]
        elif with_mask:
            square = np.dstack([square, eyes.iris_mask(points, self.size)])
        return Eye(square, points)


class EyeSet(NamedTuple):
    train: Eyes
    validation: Eyes
    fingerprint: str
    people: list[str]


def open_eyes(
    entry: str,
    size: int,
    scratch: Path,
    augmentation: Augmentation,
    labels_file: str = "",
    needs: str = "",
    locate: Locate | None = None,
) -> EyeSet:
    """Rows with a `side` are eye images; from other photos both eyes are cut, into `scratch`.

    Eyes without what the task `needs` (`landmarks` or a `mask`) are left out, unless `locate` can label them.
    """
    photos = open_photos(entry) if sources.is_stored_at_path(entry) else None
    if not isinstance(photos, PhotoFiles):
        raise InputError(
            f"data.root={entry}: set it to a folder or CSV file of eye images or face photos"
        )
    rows = list(photos.rows())
    splits = assign_splits(
        [row["subject"] for row in rows], [row.get("split", "") for row in rows], entry
    )
    path = Path(labels_file) if labels_file else photos.root / LABELS
    labels = (
        read_eye_labels(path, [row["path"] for row in rows])
        if labels_file or path.is_file()
        else {}
    )
    found: dict[str, list[Entry]] = {"train": [], "validation": []}
    contents, left_out = hashlib.sha256(), []
    with sources.sharing(scratch):
        used = [(row, split) for row, split in zip(rows, splits, strict=True) if split in found]
        for row, split in track(used, "Finding eyes", len(used)):
            try:
                entries = _entries(
                    photos, row, labels.get(row["path"]), size, scratch, contents.update
                )
                found[split] += [_completed(eye, needs, locate) for eye in entries]
            except InputError as error:
                left_out.append(error)
    if left_out:
        note(f"{entry}: {len(left_out)} photos are left out; the first: {left_out[0]}")
    if not all(found.values()):
        raise InputError(
            f"{entry}: has too few usable eyes to keep training and validation people apart"
        )
    people = sorted({eye.subject for eye in found["train"]})
    masks = [eye.mask for entries in found.values() for eye in entries if eye.mask]
    return EyeSet(
        Eyes(found["train"], size, augmentation),
        Eyes(found["validation"], size, Augmentation()),
        contents.hexdigest() + (files.fingerprint_files(masks) if masks else ""),
        people,
    )


def _entries(
    photos: PhotoFiles,
    row: Row,
    points: np.ndarray | None,
    size: int,
    scratch: Path,
    record: Callable[[bytes], None],
) -> Iterator[Entry]:
    data, path = photos.encoded(row["path"]), photos.root / row["path"]
    digest = hashlib.sha256(data + (b"" if points is None else points.tobytes()))
    record(digest.digest() + repr(sorted(row.items())).encode())
    if row.get("side") or (points is not None and points.ndim == 2):
        mask = photos.root / row["mask"].replace("\\", "/") if row.get("mask") else None
        yield Entry(path, row["subject"], row.get("side", "").lower(), 1.0, points, mask)
        return
    crops = [
        scratch / f"eyes-{size}" / f"{digest.hexdigest()[:24]}-{side}.png" for side in eyes.SIDES
    ]
    wide = round(MARGIN * size)
    if not all(crop.exists() for crop in crops):
        photo = decode_photo(data, str(path))[0]
        if points is None:
            face = find_face(photo, str(path))
            photo, corners = (
                face.photo,
                face.landmarks[eyes.FACE_CORNERS],
            )  # the photo may have been turned
        else:
            corners = points[:, LID_CORNERS]
        for side, crop in zip(eyes.SIDES, crops, strict=True):
            transform = eyes.square_in_face(corners, side, size) + np.array(
                [0, 0, (wide - size) / 2]
            )
            notes = {"description": "Eye, cut from a face photo", "transform": transform.tolist()}
            write_photo(crop, warp_similarity(photo, transform, wide), notes)
    for index, crop in enumerate(crops):
        own = (
            None
            if points is None
            else transform_points(np.array(read_notes(crop)["transform"]), points[index])
        )
        yield Entry(crop, row["subject"], eyes.SIDES[index], wide / size, own)


def _completed(eye: Entry, needs: str, locate: Locate | None) -> Entry:
    if not needs or eye.landmarks is not None or (needs == "mask" and eye.mask):
        return eye
    if locate is None:
        raise InputError(f"{eye.path}: has no {needs}; set data.landmarks to a file of them")
    photo = read_photo(eye.path)
    transform = eyes.centre_square(
        photo.shape, size := round(min(photo.shape[:2]) / eye.zoom), eye.zoom
    )
    points = locate(warp_similarity(photo, transform, size))[: eyes.LABELLED]
    return eye._replace(landmarks=(points - transform[:, 2]) / transform[0, 0])
