"""Turns an entry of `data.root` into single photos to train and validate on."""

import dataclasses
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from jaxmorph.data.augmentation import blending
from jaxmorph.data.index import rules
from jaxmorph.data.index.layouts import INDEX, TFDS_PREFIX, open_photos
from jaxmorph.data.index.splits import split_people, without_second_names
from jaxmorph.data.pipeline import Example, TrainingData
from jaxmorph.data.preparation import prepare
from jaxmorph.data.sources import prepared
from jaxmorph.errors import InputError
from jaxmorph.extras import require_extra
from jaxmorph.faces.alignment import misalignment, resize_square
from jaxmorph.faces.finding.landmarks import Face
from jaxmorph.imaging.warp import rescale_points
from jaxmorph.io import files
from jaxmorph.io.photos import decode_photo
from jaxmorph.io.tables.named import Row

INDEX_COLUMNS = ("path", "subject", "split", "expression", "gender", "source_sha256")
CHECKED_RECORDS = 8


class AlignedPhoto(NamedTuple):
    photo: np.ndarray  # `[S, S, 3]` bytes
    landmarks: np.ndarray | None  # `[68, 2]`, if `prepare` aligned it


@dataclasses.dataclass
class PhotoExamples:
    """One split of one data set. It is sent to the input workers, so it holds only an index.

    Attributes:
        label: The data set's name, for messages.
        encoded: Gives the contents of a photo's file, by its path.
        size: The side that photos are resized to.
        paths: The photos.
        expressions: A number for each photo, equal where the expression is.
        genders: The same for the gender.
        blend: The chance that a photo is replaced by a blend of it with others.
        mirror: Whether half of the photos are mirrored.
    """

    label: str
    encoded: Callable[[str], bytes]
    size: int
    paths: np.ndarray
    expressions: np.ndarray
    genders: np.ndarray
    blend: float = 0.0
    mirror: bool = False

    def __len__(self) -> int:
        return len(self.paths)

    def __call__(self, index: int, random: np.random.Generator) -> Example:
        photo, landmarks = self.read(index)
        if landmarks is not None and random.random() < self.blend:
            photo = self._blended(index, Face.prepared(photo, landmarks), random)
        if self.mirror and random.random() < 0.5:
            photo = cv2.flip(photo, 1)
        return {"image": photo}

    def read(self, index: int) -> AlignedPhoto:
        path = str(self.paths[index])
        label = f"{self.label}: {path}"
        photo, notes = decode_photo(self.encoded(path), label)

        landmarks = None
        if "landmarks" in notes:
            landmarks = rescale_points(np.array(notes["landmarks"]), self.size / len(photo))
        return AlignedPhoto(resize_square(photo, self.size, label), landmarks)

    def _blended(self, index: int, face: Face, random: np.random.Generator) -> np.ndarray:
        faces = [face]
        for other in blending.pick_others(index, self.expressions, self.genders, random):
            photo, landmarks = self.read(other)
            if landmarks is not None:
                faces.append(Face.prepared(photo, landmarks))
        return blending.blend(faces, random).photo


class PhotoSplits(NamedTuple):
    train: PhotoExamples
    validation: PhotoExamples
    fingerprint: str
    people: list[str]


def open_photo_set(
    entry: str,
    size: int,
    scratch: Path,
    generator: str = "starter",
    blend: float = 0.0,
    mirror: bool = False,
    with_test: bool = False,
) -> TrainingData:
    """Opens an entry's photos at `size` pixels. `blend` and `mirror` augment the training split.

    Unprepared photos are aligned into `scratch`. Synthetic ones are drawn there, from the model
    that `generator` names. With `with_test`, the people marked `test` are trained on too.
    """
    if entry.startswith(TFDS_PREFIX):
        if with_test:
            raise InputError(f"data.with_test={entry}: takes a folder or a CSV file, not records")
        splits = _from_records(entry, size)
    else:
        folder = _prepared_folder(entry, size, scratch, generator)
        splits = _from_folder(entry, folder, size, scratch, with_test)

    if not len(splits.train):
        raise InputError(f"{entry}: holds no photos to train on")
    if not len(splits.validation):
        raise InputError(
            f"{entry}: needs at least two people, so that one can be held out for validation"
        )
    train = dataclasses.replace(splits.train, blend=blend, mirror=mirror)
    return TrainingData(train, splits.validation, splits.fingerprint, splits.people)


def _prepared_folder(entry: str, size: int, scratch: Path, generator: str) -> Path:
    if prepared.SYNTHETIC.fullmatch(entry):
        with prepared.sharing(scratch):
            return prepared.drawn_in(scratch, entry, size, generator, photos_each=1)

    folder = Path(entry).expanduser()
    if prepare.read_description(folder) is not None:
        return folder
    with prepared.sharing(scratch):
        return prepared.prepared_in(scratch, entry, size, generator)


def _from_folder(
    entry: str, folder: Path, size: int, scratch: Path, with_test: bool
) -> PhotoSplits:
    prepared.check_prepared(entry, folder, size)
    photos = open_photos(folder)
    # An index may have a million rows, so the other columns are not kept.
    rows = [{column: row.get(column, "") for column in INDEX_COLUMNS} for row in photos.rows()]
    splits = split_people(rows, entry)
    if with_test:
        splits |= {person: "train" for person, split in splits.items() if split == "test"}
    # Synthetic people all have their generator's hash.
    real = [row for row in rows if row["source_sha256"] and not _is_synthetic(row)]
    hashes = [(row["subject"], row["source_sha256"]) for row in real]
    splits = without_second_names(splits, hashes, entry)

    paths = _text_array([row["path"] for row in rows])
    expressions = _codes([row["expression"] for row in rows])
    genders = _codes([row["gender"] for row in rows])

    def examples_of(split: str) -> PhotoExamples:
        chosen = np.array([splits[row["subject"]] == split for row in rows], bool)
        return PhotoExamples(
            entry, photos.encoded, size, paths[chosen], expressions[chosen], genders[chosen]
        )

    people = []
    if not prepared.SYNTHETIC.fullmatch(entry):
        people = sorted(person for person, split in splits.items() if split == "train")
    fingerprint = files.sha256(folder / INDEX)
    fingerprint += prepared.pictures_fingerprint(folder, paths.tolist(), scratch)
    return PhotoSplits(examples_of("train"), examples_of("validation"), fingerprint, people)


def _is_synthetic(row: Row) -> bool:
    return row["subject"].startswith("synthetic-")


def _from_records(entry: str, size: int) -> PhotoSplits:
    require_extra("tfds")
    from jaxmorph.data.index.records import Records

    records = Records(entry.removeprefix(TFDS_PREFIX))

    def examples_of(paths: Sequence[str]) -> PhotoExamples:
        all_alike = np.zeros(len(paths), np.int8)  # records carry no expression or gender
        return PhotoExamples(entry, records.encoded, size, _text_array(paths), all_alike, all_alike)

    train, validation = map(examples_of, records.training_paths())
    are_ours = bool(records.people)  # jaxmorph's own records name them, and are aligned
    if not are_ours and not rules.are_first():
        _check_aligned(train)
    return PhotoSplits(train, validation, records.fingerprint, records.people)


def _check_aligned(examples: PhotoExamples) -> None:
    """Refuses photos if most of a sample show a face that is not FFHQ-aligned."""
    sample = examples.paths[:: max(len(examples) // CHECKED_RECORDS, 1)].tolist()
    causes = []
    for path in sample:
        try:
            photo, _ = decode_photo(examples.encoded(path), path)
        except InputError:  # training replaces and counts such a photo
            continue
        cause = misalignment(photo)
        if cause.startswith("is not aligned"):
            causes.append(f"{path} {cause}")

    if len(causes) > len(sample) / 2:
        raise InputError(
            f"{examples.label}: {causes[0]}; run `jaxmorph prepare {examples.label} --out DIR`, "
            "and train on DIR"
        )


def _text_array(texts: Sequence[str]) -> np.ndarray:
    return np.array(texts, np.dtypes.StringDType())


def _codes(texts: Sequence[str]) -> np.ndarray:
    """A number for each text, equal where the texts are equal but for their case."""
    _, codes = np.unique(np.strings.lower(_text_array(texts)), return_inverse=True)
    return codes
