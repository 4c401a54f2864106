"""Turns an entry of `data.root` into eyes to train and validate on."""

import contextlib
import dataclasses
import functools
import hashlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from jaxmorph.data.augmentation.eyes import Augmentation, blended, dented
from jaxmorph.data.index import rules
from jaxmorph.data.index.eye_labels import read_eye_labels
from jaxmorph.data.index.layouts import PhotoFiles, open_photos
from jaxmorph.data.index.splits import split_people, without_second_names
from jaxmorph.data.sources import prepared
from jaxmorph.errors import InputError
from jaxmorph.faces import eyes
from jaxmorph.faces.eyes import Eye
from jaxmorph.faces.finding.landmarks import find_face
from jaxmorph.imaging.warp import transform_points, warp_similarity
from jaxmorph.io import files
from jaxmorph.io.photos import decode_photo, read_notes, read_photo, write_photo
from jaxmorph.io.tables.named import Row
from jaxmorph.progress import note, track

LABELS = "eyes.json"
MARGIN = 1.5  # eyes are cut from faces this much wider, so that augmentation has real surroundings
LID_CORNERS = [0, 7]
PHOTOS_IN_MEMORY = 512
NOT_OF_FIRST_RELEASE = ".cut-after-0.2"  # marks a folder of crops

# Gives the landmarks, `[N, 2]`, in an eye's square, `[S, S, 3]`.
EyeLocator = Callable[[np.ndarray], np.ndarray]

_read_cached = functools.lru_cache(PHOTOS_IN_MEMORY)(read_photo)


class EyeFile(NamedTuple):
    """A picture of one eye."""

    path: Path
    subject: str
    side: str
    zoom: float  # how much wider the picture is than the eye's square in its middle
    landmarks: np.ndarray | None  # `[19, 2]`, in the picture's pixels
    mask: Path | None = None  # a picture of the iris


@dataclasses.dataclass
class Eyes:
    """One split. It is sent to the input workers, so it holds only an index."""

    entries: list[EyeFile]
    size: int
    augmentation: Augmentation

    def __len__(self) -> int:
        return len(self.entries)

    def mirrors(self, random: np.random.Generator) -> bool:
        """Draws whether an example is mirrored."""
        return self.augmentation.mirror and random.random() < 0.5

    def other(self, index: int, random: np.random.Generator) -> int:
        """Draws another person's eye of the same side."""
        own = self.entries[index]
        start = int(random.integers(len(self)))
        for step in range(len(self)):
            place = (start + step) % len(self)
            candidate = self.entries[place]
            if candidate.subject != own.subject and candidate.side == own.side:
                return place
        raise InputError(f"{own.path}: no other person in its split has a {own.side} eye")

    def draw(
        self, index: int, mirrored: bool, random: np.random.Generator, with_mask: bool = False
    ) -> Eye:
        """The augmented eye, `[size, size, 3]` bytes. `with_mask` adds the iris as channel 4."""
        placement = self.augmentation.placement(self.size, mirrored, random)
        eye = self._placed(index, placement, with_mask)
        if random.random() < self.augmentation.blend:
            other = self._placed(self.other(index, random), placement, with_mask)
            eye = blended(eye, other, random)
        if random.random() < self.augmentation.deform:
            eye = dented(eye, random)

        colours = self.augmentation.recoloured(np.ascontiguousarray(eye.photo[..., :3]), random)
        mask = eye.photo[..., 3:]
        return Eye(np.dstack([colours, mask]), eye.landmarks)

    def _placed(self, index: int, placement: np.ndarray, with_mask: bool) -> Eye:
        """The eye's square, moved by `placement`, `[3, 3]`. An unlabelled eye has no points."""
        entry = self.entries[index]
        photo = _read_cached(entry.path)
        to_square = np.vstack([eyes.centre_square(photo.shape, self.size, entry.zoom), [0, 0, 1]])
        transform = (placement @ to_square)[:2]

        landmarks = np.zeros((0, 2)) if entry.landmarks is None else entry.landmarks
        landmarks = transform_points(transform, landmarks)
        square = warp_similarity(photo, transform, self.size)
        if not with_mask:
            return Eye(square, landmarks)

        if entry.mask:
            drawn = _read_cached(entry.mask)
            if drawn.shape != photo.shape:
                raise InputError(f"{entry.mask}: is not the size of {entry.path}")
            iris = np.where(drawn.any(axis=-1), 255, 0).astype(np.uint8)
            mask = warp_similarity(iris, transform, self.size)
        else:
            mask = eyes.iris_mask(landmarks, self.size)
        return Eye(np.dstack([square, mask]), landmarks)


class EyeSet(NamedTuple):
    train: Eyes
    validation: Eyes
    fingerprint: str
    people: list[str]  # those of the training split


def open_eyes(
    entry: str,
    size: int,
    scratch: Path,
    augmentation: Augmentation,
    labels_file: str = "",
    needs: str = "",
    locate: EyeLocator | None = None,
) -> EyeSet:
    """Opens an entry's eyes at `size` pixels.

    Args:
        entry: A folder or CSV file. A row with a `side` is an eye image, and any other a face.
        size: The side of an eye's square.
        scratch: Where to keep the eyes that are cut from faces.
        augmentation: For the training split.
        labels_file: The landmarks, if they are not in the data set's `eyes.json`.
        needs: `landmarks` or `mask`, if the task needs either. Eyes that lack it are left out.
        locate: Labels those eyes, so that they can stay.
    """
    photos = open_photos(entry) if prepared.is_stored_at_path(entry) else None
    if not isinstance(photos, PhotoFiles):
        raise InputError(
            f"data.root={entry}: set it to a folder or CSV file of eye images or face photos"
        )
    rows = list(photos.rows())
    splits = without_second_names(split_people(rows, entry), _file_hashes(photos, rows), entry)
    finder = _EyeFinder(photos, _labels(photos, rows, labels_file), size, scratch)

    found: dict[str, list[EyeFile]] = {"train": [], "validation": []}
    used = [row for row in rows if splits[row["subject"]] in found]
    failures = []
    with prepared.sharing(scratch):
        for row in track(used, "Finding eyes", len(used)):
            try:
                own = [_with_needs_met(eye, needs, locate) for eye in finder.eyes_in(row)]
            except InputError as error:
                failures.append(error)
            else:
                found[splits[row["subject"]]] += own

    if failures:
        note(f"{entry}: {len(failures)} photos are left out; the first: {failures[0]}")
    if not all(found.values()):
        raise InputError(
            f"{entry}: has too few usable eyes to keep training and validation people apart"
        )

    fingerprint = finder.fingerprint()
    masks = [eye.mask for eye in found["train"] + found["validation"] if eye.mask]
    if masks:
        fingerprint += files.fingerprint_files(masks)
    return EyeSet(
        train=Eyes(found["train"], size, augmentation),
        validation=Eyes(found["validation"], size, Augmentation()),
        fingerprint=fingerprint,
        people=sorted({eye.subject for eye in found["train"]}),
    )


def _file_hashes(photos: PhotoFiles, rows: Sequence[Row]) -> Iterator[tuple[str, str]]:
    """Each photo's person, and the hash of its file. One that cannot be read has neither."""
    for row in rows:
        with contextlib.suppress(InputError):
            data = photos.encoded(row["path"])
            if data:
                yield row["subject"], hashlib.sha256(data).hexdigest()


def _labels(photos: PhotoFiles, rows: Sequence[Row], labels_file: str) -> dict[str, np.ndarray]:
    paths = [row["path"] for row in rows]
    if labels_file:
        return read_eye_labels(Path(labels_file), paths)
    if (photos.root / LABELS).is_file():
        return read_eye_labels(photos.root / LABELS, paths)
    return {}


class _EyeFinder:
    """Finds the eyes in each row of a data set, and hashes what it reads on the way."""

    def __init__(
        self, photos: PhotoFiles, labels: dict[str, np.ndarray], size: int, scratch: Path
    ) -> None:
        self.photos = photos
        self.labels = labels
        self.size = size
        self.wide_size = round(MARGIN * size)
        self.folder = scratch / f"eyes-{size}"
        # Where release 0.2 cut a run's eyes, a face without crops is one that it did not find.
        is_as_released = self.folder.is_dir() and not (self.folder / NOT_OF_FIRST_RELEASE).exists()
        self._keeps_failures = rules.are_first() and is_as_released
        # Stored work directories hold this running hash, so it cannot be `files.fingerprint`.
        self._contents = hashlib.sha256()

    def fingerprint(self) -> str:
        """The hash of the photos, labels and rows so far."""
        return self._contents.hexdigest()

    def eyes_in(self, row: Row) -> list[EyeFile]:
        """An eye image itself, or the two eyes of a face."""
        data = self.photos.encoded(row["path"])
        points = self.labels.get(row["path"])
        digest = hashlib.sha256(data if points is None else data + points.tobytes())
        self._contents.update(digest.digest() + repr(sorted(row.items())).encode())

        path = self.photos.root / row["path"]
        is_labelled_as_one_eye = points is not None and points.ndim == 2
        if row.get("side") or is_labelled_as_one_eye:
            mask = self.photos.root / row["mask"].replace("\\", "/") if row.get("mask") else None
            return [EyeFile(path, row["subject"], row.get("side", "").lower(), 1.0, points, mask)]

        crops = [self.folder / f"{digest.hexdigest()[:24]}-{side}.png" for side in eyes.SIDES]
        if not all(map(read_notes, crops)):
            if self._keeps_failures and points is None and not any(map(Path.exists, crops)):
                raise InputError(f"{path}: no face was found in it when this run began")
            self._cut(decode_photo(data, str(path))[0], str(path), points, crops)

        found = []
        zoom = self.wide_size / self.size
        for index, crop in enumerate(crops):
            landmarks = None
            if points is not None:
                landmarks = transform_points(np.array(read_notes(crop)["transform"]), points[index])
            found.append(EyeFile(crop, row["subject"], eyes.SIDES[index], zoom, landmarks))
        return found

    def _cut(
        self, photo: np.ndarray, label: str, points: np.ndarray | None, crops: Sequence[Path]
    ) -> None:
        """Writes a face's two eyes to `crops`. `points` are its labels, `[2, 19, 2]`, if any."""
        if points is None:
            face = find_face(photo, label)
            photo = face.photo  # it may have been turned upright
            corners = face.landmarks[eyes.FACE_CORNERS]
        else:
            corners = points[:, LID_CORNERS]

        if not self.folder.is_dir():
            files.write_text(self.folder / NOT_OF_FIRST_RELEASE, "")

        border = (self.wide_size - self.size) / 2
        for side, crop in zip(eyes.SIDES, crops, strict=True):
            transform = eyes.square_in_face(corners, side, self.size) + np.array([0, 0, border])
            notes = {"description": "Eye, cut from a face photo", "transform": transform.tolist()}
            write_photo(crop, warp_similarity(photo, transform, self.wide_size), notes)


def _with_needs_met(eye: EyeFile, needs: str, locate: EyeLocator | None) -> EyeFile:
    """The eye, with landmarks from `locate` if it lacks what is needed. Landmarks give a mask."""
    if not needs or eye.landmarks is not None or (needs == "mask" and eye.mask):
        return eye
    if locate is None:
        raise InputError(f"{eye.path}: has no {needs}; set data.landmarks to a file of them")

    photo = read_photo(eye.path)
    size = round(min(photo.shape[:2]) / eye.zoom)
    transform = eyes.centre_square(photo.shape, size, eye.zoom)
    in_square = locate(warp_similarity(photo, transform, size))[: eyes.LABELLED]

    scale = transform[0, 0]
    offset = transform[:, 2]
    return eye._replace(landmarks=(in_square - offset) / scale)
