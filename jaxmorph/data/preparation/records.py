"""ArrayRecord shards, written and read through TFDS without TensorFlow."""

import contextlib
import hashlib
import io
import json
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow_datasets as tfds
from etils import epath
from tensorflow_datasets.core import read_only_builder
from tensorflow_datasets.proto import tf_example_pb2

from jaxmorph.data.index.layouts import INDEX, Row, open_photos
from jaxmorph.data.index.splits import (
    MOST_VALIDATION_PEOPLE,
    SPLITS,
    VALIDATION_SHARE,
    assign_splits,
)
from jaxmorph.data.preparation.prepare import RECORDS
from jaxmorph.errors import InputError
from jaxmorph.io import files
from jaxmorph.io.claims import Claim

OWN_FILES = re.compile(r"jaxmorph_faces-.+|(?:dataset_info|features|metadata)\.json")
FEWEST_LABELS = 10  # fewer are classes, not people
SUBJECT_FEATURES = ("subject", "label")


class JaxmorphFaces(tfds.core.GeneratorBasedBuilder):
    """A prepared folder's photos. The PNG bytes are stored as they are, with the landmarks in their metadata."""

    VERSION = tfds.core.Version("1.0.0")

    def __init__(self, prepared: Path, **options: Any) -> None:
        self.prepared = prepared
        self.rows = list(open_photos(prepared).rows())
        subjects, stated = (
            [row.get(name, "") for row in self.rows] for name in ("subject", "split")
        )
        self.row_splits = assign_splits(subjects, stated, str(prepared))
        super().__init__(file_format="array_record", **options)

    def _info(self) -> tfds.core.DatasetInfo:
        people = sorted({row["subject"] for _, row in self._rows_of("train")})
        return tfds.core.DatasetInfo(
            builder=self,
            features=tfds.features.FeaturesDict(
                {"image": tfds.features.Image(), "subject": tfds.features.Text()}
            ),
            metadata=tfds.core.MetadataDict(**_contents(self.prepared), people=people),
            disable_shuffling=True,  # the pipeline shuffles
        )

    def _rows_of(self, split: str) -> Iterator[tuple[int, Row]]:
        return (
            (index, row) for index, row in enumerate(self.rows) if self.row_splits[index] == split
        )

    def _split_generators(self, dl_manager: Any) -> dict[str, Any]:
        return {split: self._generate_examples(split) for split in sorted(set(self.row_splits))}

    def _generate_examples(self, split: str) -> Iterator[tuple[int, dict[str, Any]]]:
        for index, row in self._rows_of(split):
            yield (
                index,
                {"image": files.read_bytes(self.prepared / row["path"]), "subject": row["subject"]},
            )


def _contents(prepared: Path) -> dict[str, str]:
    pictures = [prepared / row["path"] for row in open_photos(prepared).rows()]
    return {
        "index_sha256": files.sha256(prepared / INDEX),
        "pictures_sha256": files.fingerprint_files(pictures),
    }


def update_records(claim: Claim, create: bool) -> None:
    """Brings a prepared folder's records up to date with its photos. Other files among them stay."""
    target = claim.folder / RECORDS
    stored = _metadata(epath.Path(target))
    if (
        not (create or "index_sha256" in stored)
        or _contents(claim.folder).items() <= stored.items()
    ):
        return
    earlier = [
        path
        for path in target.glob("*")
        if "index_sha256" in stored and OWN_FILES.fullmatch(path.name)
    ]
    with tempfile.TemporaryDirectory(prefix=".", dir=claim.folder) as scratch:
        builder = JaxmorphFaces(claim.folder, data_dir=scratch)
        if not sys.stderr.isatty():
            tfds.disable_progress_bar()
        with contextlib.redirect_stdout(
            io.StringIO()
        ):  # TFDS narrates, and standard output is for results
            builder.download_and_prepare(
                download_config=tfds.download.DownloadConfig(try_download_gcs=False)
            )
        built = Path(builder.data_dir)
        for path in set(target.glob("*")) - set(earlier):
            if (built / path.name).exists():
                claim.check(path)
            elif path.is_dir():
                shutil.copytree(path, built / path.name)
            else:
                shutil.copy2(path, built)
        with files.staged(target) as draft:
            built.rename(draft)


def _metadata(folder: epath.Path) -> dict[str, Any]:
    return (
        json.loads((folder / "metadata.json").read_text())
        if (folder / "metadata.json").exists()
        else {}
    )


class Records:
    """A built TFDS data set, by name or by folder. A photo's path is `SPLIT/INDEX`."""

    def __init__(self, name: str) -> None:
        self.label = f"tfds:{name}"
        try:
            if (epath.Path(name).expanduser() / "dataset_info.json").exists():
                builder = tfds.builder_from_directory(epath.Path(name).expanduser())
            else:  # unlike tfds.builder, this never looks for a name on the internet
                builder = read_only_builder.builder_from_files(name)
            raw = tfds.decode.DeserializeMethod.RAW_BYTES
            self.splits = {
                str(split): builder.as_data_source(split, deserialize_method=raw)
                for split in builder.info.splits
            }
        except (tfds.core.DatasetNotFoundError, ValueError, NotImplementedError) as error:
            raise InputError(
                f"{self.label}: no such data set in ArrayRecord format; make one with `jaxmorph prepare --records`, or "
                f"`tfds build {name} --file_format=array_record` (TFDS_DATA_DIR says where names are looked up)"
            ) from error
        if "image" not in builder.info.features:
            raise InputError(f"{self.label}: has no `image` feature")
        self.subject_feature = next(
            (name for name in SUBJECT_FEATURES if name in builder.info.features), None
        )
        folder = epath.Path(builder.data_dir)
        metadata = _metadata(folder)
        self.people: list[str] = metadata.get("people", [])
        index = (
            metadata.get("index_sha256")
            or hashlib.sha256((folder / "dataset_info.json").read_bytes()).hexdigest()
        )
        self.fingerprint: str = index + metadata.get("pictures_sha256", "")

    def training_paths(self) -> list[np.ndarray]:
        """The paths to train and to validate on. Without a validation split, the last people are held out."""
        train, validation = (
            [
                path
                for split in self.splits
                if SPLITS.get(split) == wanted
                for path in self._paths(split)
            ]
            for wanted in ("train", "validation")
        )
        if not validation and train:
            held = self._last_people(train)
            validation = [path for path in train if path in held]
            train = [path for path in train if path not in held]
        return [np.array(paths, np.dtypes.StringDType()) for paths in (train, validation)]

    def _last_people(self, paths: list[str]) -> set[str]:
        """All the photos of as few people, from the end, as give enough to validate on."""
        photos: dict[str, list[str]] = {}
        for path in reversed(paths):
            photos.setdefault(self._subject(path), []).append(path)
        if self.subject_feature == "label" and len(photos) < FEWEST_LABELS:
            photos = {path: [path] for path in reversed(paths)}
        wanted, held = (
            min(max(round(VALIDATION_SHARE * len(paths)), 1), MOST_VALIDATION_PEOPLE),
            set[str](),
        )
        for own in list(photos.values())[:-1]:
            if len(held) >= wanted:
                break
            held.update(own)
        return held

    def rows(self) -> Iterator[Row]:
        for split in self.splits:
            for path in self._paths(split):
                yield {
                    "path": path,
                    "subject": self._subject(path),
                    "split": SPLITS.get(split, "test"),
                }

    def _subject(self, path: str) -> str:
        """A photo that names nobody is a person of its own."""
        if self.subject_feature is None:
            return path
        stored = self._features(path)[self.subject_feature]
        values = [*(text.decode() for text in stored.bytes_list.value), *stored.int64_list.value]
        return str(values[0]) if values else path

    def encoded(self, path: str) -> bytes:
        return self._features(path)["image"].bytes_list.value[0]

    def _paths(self, split: str) -> Iterator[str]:
        return (f"{split}/{index}" for index in range(len(self.splits[split])))

    def _features(self, path: str) -> Any:
        split, _, index = path.rpartition("/")
        try:
            return tf_example_pb2.Example.FromString(
                self.splits[split][int(index)]
            ).features.feature
        except (RuntimeError, IndexError, OSError) as error:
            raise InputError(
                f"{self.label}: record {path} cannot be read ({str(error).splitlines()[0]})"
            ) from error
