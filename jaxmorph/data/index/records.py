"""Reads a TFDS data set in ArrayRecord format, without TensorFlow."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from typing import Any

import tensorflow_datasets as tfds
from etils import epath
from tensorflow_datasets.core import read_only_builder
from tensorflow_datasets.proto import tf_example_pb2, tf_feature_pb2

from jaxmorph.data.index import rules
from jaxmorph.data.index.splits import MOST_HELD_OUT, SPLITS, VALIDATION_SHARE, hold_out
from jaxmorph.errors import InputError
from jaxmorph.io.tables.named import Row

SUBJECT_FEATURES = ("subject", "label")
FEWEST_LABELS = 10  # fewer labels than this are classes, not people


class Records:
    """A built TFDS data set, by its name or its folder. A photo's path is `SPLIT/INDEX`.

    Attributes:
        people: The people of the training split, if jaxmorph wrote the records.
        fingerprint: Changes when the photos do.
    """

    def __init__(self, name: str) -> None:
        self.label = f"tfds:{name}"
        try:
            builder = _open_builder(name)
            raw = tfds.decode.DeserializeMethod.RAW_BYTES
            self.splits = {
                str(split): builder.as_data_source(split, deserialize_method=raw)
                for split in builder.info.splits
            }
        except (tfds.core.DatasetNotFoundError, ValueError, NotImplementedError) as error:
            raise InputError(
                f"{self.label}: no such data set in ArrayRecord format; make one with `jaxmorph "
                f"prepare --records`, or `tfds build {name} --file_format=array_record` "
                "(TFDS_DATA_DIR says where names are looked up)"
            ) from error

        features = builder.info.features
        if "image" not in features:
            raise InputError(f"{self.label}: has no `image` feature")
        self.subject_feature = next((each for each in SUBJECT_FEATURES if each in features), None)

        folder = epath.Path(builder.data_dir)
        metadata = read_metadata(folder)
        self.people: list[str] = metadata.get("people", [])
        self.fingerprint = _fingerprint(folder, metadata)

    def rows(self) -> Iterator[Row]:
        """A split of an unknown name counts as `test`, so that it is never trained on."""
        for split in self.splits:
            for path in self._paths(split):
                subject = self._subject(path)
                yield {"path": path, "subject": subject, "split": SPLITS.get(split, "test")}

    def encoded(self, path: str) -> bytes:
        return self._features(path)["image"].bytes_list.value[0]

    def training_paths(self) -> tuple[list[str], list[str]]:
        """The paths to train on, and those to validate on.

        Without a validation split, the last people of the training split are held out.
        """
        train = self._paths_for("train")
        validation = self._paths_for("validation")
        if train and not validation:
            held = self._photos_of_last_people(train)
            validation = [path for path in train if path in held]
            train = [path for path in train if path not in held]
        return train, validation

    def _photos_of_last_people(self, paths: list[str]) -> set[str]:
        """All the photos of as few people, from the end, as give enough to validate on."""
        by_person: dict[str, list[str]] = {}
        for path in reversed(paths):
            by_person.setdefault(self._subject(path), []).append(path)

        groups = list(by_person.values())
        labels_are_classes = self.subject_feature == "label" and len(groups) < FEWEST_LABELS
        if labels_are_classes or rules.are_first():
            groups = [[path] for path in reversed(paths)]

        wanted = max(round(VALIDATION_SHARE * len(paths)), 1)
        # One person always stays to train on.
        return hold_out(groups[:-1], min(wanted, MOST_HELD_OUT))

    def _paths_for(self, purpose: str) -> list[str]:
        paths = []
        for split in self.splits:
            if SPLITS.get(split) == purpose:
                paths += self._paths(split)
        return paths

    def _paths(self, split: str) -> list[str]:
        return [f"{split}/{index}" for index in range(len(self.splits[split]))]

    def _subject(self, path: str) -> str:
        """Whose photo it is. A photo that names nobody is a person of its own."""
        if self.subject_feature is None:
            return path
        stored = self._features(path)[self.subject_feature]
        if stored.bytes_list.value:
            return stored.bytes_list.value[0].decode()
        if stored.int64_list.value:
            return str(stored.int64_list.value[0])
        return path

    def _features(self, path: str) -> Mapping[str, tf_feature_pb2.Feature]:
        split, _, index = path.rpartition("/")
        try:
            record = self.splits[split][int(index)]
            return tf_example_pb2.Example.FromString(record).features.feature
        except (RuntimeError, IndexError, OSError) as error:
            cause = str(error).splitlines()[0]
            raise InputError(f"{self.label}: record {path} cannot be read ({cause})") from error


def read_metadata(folder: epath.Path) -> dict[str, Any]:
    """What a data set's builder stored beside the records. It is empty if there is nothing."""
    path = folder / "metadata.json"
    return json.loads(path.read_text()) if path.exists() else {}


def _open_builder(name: str) -> tfds.core.DatasetBuilder:
    folder = epath.Path(name).expanduser()
    if (folder / "dataset_info.json").exists():
        return tfds.builder_from_directory(folder)
    # Unlike `tfds.builder`, this never looks for a name on the internet.
    return read_only_builder.builder_from_files(name)


def _fingerprint(folder: epath.Path, metadata: Mapping[str, Any]) -> str:
    """jaxmorph's own records have the fingerprint of the prepared folder that they came from."""
    if metadata.get("index_sha256"):
        return metadata["index_sha256"] + metadata.get("pictures_sha256", "")
    return hashlib.sha256((folder / "dataset_info.json").read_bytes()).hexdigest()
