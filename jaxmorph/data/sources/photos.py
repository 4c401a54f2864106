"""Turns an entry of `data.root` into single photos to train and validate on."""

import dataclasses
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

from jaxmorph.data.augmentation import blending
from jaxmorph.data.index.layouts import INDEX, TFDS_PREFIX, open_photos
from jaxmorph.data.index.splits import assign_splits
from jaxmorph.data.pipeline import DataSet, Example
from jaxmorph.data.preparation import prepare
from jaxmorph.data.sources import prepared as sources
from jaxmorph.errors import InputError
from jaxmorph.faces.alignment import resize_square
from jaxmorph.faces.finding.landmarks import Face
from jaxmorph.imaging.warp import rescale_points
from jaxmorph.io import files
from jaxmorph.io.photos import decode_photo


@dataclasses.dataclass
class PhotoExamples:
    """One split of one data set. It is sent to the input workers, so it holds only an index."""

    label: str
    encoded: Callable[[str], bytes]
    size: int
    paths: np.ndarray
    # A number per photo, equal where the value is.
    expressions: np.ndarray
    genders: np.ndarray
    blend: float = 0.0
    mirror: bool = False

    def __len__(self) -> int:
        return len(self.paths)

    def __call__(self, index: int, random: np.random.Generator) -> Example:
        photo, landmarks = self.read(index)
        if landmarks is not None and random.random() < self.blend:
            others = map(
                self.read, blending.pick_others(index, self.expressions, self.genders, random)
            )
            faces = [
                Face.prepared(image, marks)
                for image, marks in ((photo, landmarks), *others)
                if marks is not None
            ]
            photo = blending.blend(faces, random).photo
        return {"image": cv2.flip(photo, 1) if self.mirror and random.random() < 0.5 else photo}

    def read(self, index: int) -> tuple[np.ndarray, np.ndarray | None]:
        """A photo, and its landmarks if it was aligned by `prepare`."""
        label = f"{self.label}: {self.paths[index]}"
        photo, notes = decode_photo(self.encoded(str(self.paths[index])), label)
        landmarks = (
            rescale_points(np.array(notes["landmarks"]), self.size / len(photo))
            if "landmarks" in notes
            else None
        )
        return resize_square(photo, self.size, label), landmarks


def open_photo_set(
    entry: str,
    size: int,
    scratch: Path,
    generator: str = "starter",
    blend: float = 0.0,
    mirror: bool = False,
) -> DataSet:
    """Unprepared photos are aligned, and synthetic ones drawn from the model `generator`, into `scratch`."""
    train, validation, fingerprint, people = (
        _from_records(entry, size)
        if entry.startswith(TFDS_PREFIX)
        else _from_folder(entry, size, scratch, generator)
    )
    if not len(train):
        raise InputError(f"{entry}: holds no photos to train on")
    if not len(validation):
        raise InputError(
            f"{entry}: needs at least two people, so that one can be held out for validation"
        )
    return DataSet(
        dataclasses.replace(train, blend=blend, mirror=mirror), validation, fingerprint, people
    )


Parts = tuple[PhotoExamples, PhotoExamples, str, list[str]]


def _from_folder(entry: str, size: int, scratch: Path, generator: str) -> Parts:
    folder, is_synthetic = Path(entry).expanduser(), sources.SYNTHETIC.fullmatch(entry)
    if is_synthetic or prepare.read_description(folder) is None:
        with sources.sharing(scratch):
            folder = (
                sources.drawn_in(scratch, entry, size, generator, 1)
                if is_synthetic
                else sources.prepared_in(scratch, entry, size, generator)
            )
    sources.check_prepared(entry, folder, size)
    photos = open_photos(folder)
    names = ("path", "subject", "split", "expression", "gender")
    index = [tuple(row.get(name, "") for name in names) for row in photos.rows()]
    paths, subjects, stated, expressions, genders = (
        np.array([cells[column] for cells in index], np.dtypes.StringDType())
        for column in range(len(names))
    )
    splits = np.array(assign_splits(subjects.tolist(), stated.tolist(), entry))
    codes = [
        np.unique(np.strings.lower(column), return_inverse=True)[1]
        for column in (expressions, genders)
    ]
    train, validation = (
        PhotoExamples(
            entry, photos.encoded, size, paths[chosen], codes[0][chosen], codes[1][chosen]
        )
        for chosen in (splits == "train", splits == "validation")
    )
    people = [] if is_synthetic else sorted(set(subjects[splits == "train"].tolist()))
    pictures = sources.pictures_fingerprint(folder, paths.tolist(), scratch)
    return train, validation, files.sha256(folder / INDEX) + pictures, people


def _from_records(entry: str, size: int) -> Parts:
    from jaxmorph.data.preparation.records import Records

    records = Records(entry.removeprefix(TFDS_PREFIX))
    train, validation = (
        PhotoExamples(entry, records.encoded, size, paths, *np.zeros((2, len(paths)), np.int8))
        for paths in records.training_paths()
    )
    return train, validation, records.fingerprint, records.people
