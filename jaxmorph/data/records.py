"""ArrayRecord shards, written and read through TFDS without TensorFlow."""

import contextlib
import hashlib
import io
import json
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

from jaxmorph import files
from jaxmorph.data.layouts import INDEX, Row, open_photos
from jaxmorph.data.splits import MOST_VALIDATION_PEOPLE, SPLITS, VALIDATION_SHARE, assign_splits
from jaxmorph.errors import InputError

FOLDER = "records"
SUBJECT_FEATURES = ("subject", "label")


class JaxmorphFaces(tfds.core.GeneratorBasedBuilder):
    """A prepared folder's photos. The PNG bytes are stored as they are, with the landmarks in their metadata."""

    VERSION = tfds.core.Version("1.0.0")

    def __init__(self, prepared: Path, **options: Any) -> None:
        self.prepared = prepared
        self.rows = list(open_photos(prepared).rows())
        subjects, stated = ([row.get(name, "") for row in self.rows] for name in ("subject", "split"))
        self.row_splits = assign_splits(subjects, stated, str(prepared))
        super().__init__(file_format="array_record", **options)

    def _info(self) -> tfds.core.DatasetInfo:
        people = sorted({row["subject"] for _, row in self._rows_of("train")})
        return tfds.core.DatasetInfo(
            builder=self,
            features=tfds.features.FeaturesDict({"image": tfds.features.Image(), "subject": tfds.features.Text()}),
            metadata=tfds.core.MetadataDict(**_contents(self.prepared), people=people),
            disable_shuffling=True,  # the pipeline shuffles
        )

    def _rows_of(self, split: str) -> Iterator[tuple[int, Row]]:
        return ((index, row) for index, row in enumerate(self.rows) if self.row_splits[index] == split)

    def _split_generators(self, dl_manager: Any) -> dict[str, Any]:
        return {split: self._generate_examples(split) for split in sorted(set(self.row_splits))}

    def _generate_examples(self, split: str) -> Iterator[tuple[int, dict[str, Any]]]:
        for index, row in self._rows_of(split):
            yield index, {"image": files.read_bytes(self.prepared / row["path"]), "subject": row["subject"]}


def _contents(prepared: Path) -> dict[str, str]:
    pictures = [prepared / row["path"] for row in open_photos(prepared).rows()]
    return {"index_sha256": files.sha256(prepared / INDEX), "pictures_sha256": files.fingerprint_files(pictures)}


def are_current(prepared: Path) -> bool:
    stored = _metadata(epath.Path(prepared / FOLDER))
    return all(stored.get(name) == value for name, value in _contents(prepared).items())


def write_records(prepared: Path) -> Path:
    """Writes `prepared/records`, unless it already holds these photos."""
    target = prepared / FOLDER
    if not are_current(prepared):
        with tempfile.TemporaryDirectory(prefix=".", dir=prepared) as scratch, files.staged(target) as draft:
            builder = JaxmorphFaces(prepared, data_dir=scratch)
            if not sys.stderr.isatty():
                tfds.disable_progress_bar()
            with contextlib.redirect_stdout(io.StringIO()):  # TFDS narrates, and standard output is for results
                builder.download_and_prepare(download_config=tfds.download.DownloadConfig(try_download_gcs=False))
            Path(builder.data_dir).rename(draft)
    return target


def _metadata(folder: epath.Path) -> dict[str, Any]:
    return json.loads((folder / "metadata.json").read_text()) if (folder / "metadata.json").exists() else {}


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
                str(split): builder.as_data_source(split, deserialize_method=raw) for split in builder.info.splits
            }
        except (tfds.core.DatasetNotFoundError, ValueError, NotImplementedError) as error:
            raise InputError(
                f"{self.label}: no such data set in ArrayRecord format; make one with `jaxmorph prepare --records`, or "
                f"`tfds build {name} --file_format=array_record` (TFDS_DATA_DIR says where names are looked up)"
            ) from error
        if "image" not in builder.info.features:
            raise InputError(f"{self.label}: has no `image` feature")
        folder = epath.Path(builder.data_dir)
        metadata = _metadata(folder)
        self.people: list[str] = metadata.get("people", [])
        index = metadata.get("index_sha256") or hashlib.sha256((folder / "dataset_info.json").read_bytes()).hexdigest()
        self.fingerprint: str = index + metadata.get("pictures_sha256", "")

    def training_paths(self) -> list[np.ndarray]:
        """The paths to train and to validate on. Without a validation split, the last training photos are held out."""
        train, validation = (
            [path for split in self.splits if SPLITS.get(split) == wanted for path in self._paths(split)]
            for wanted in ("train", "validation")
        )
        if not validation and train:
            held = min(max(round(VALIDATION_SHARE * len(train)), 1), MOST_VALIDATION_PEOPLE)
            train, validation = train[:-held], train[-held:]
        return [np.array(paths, np.dtypes.StringDType()) for paths in (train, validation)]

    def rows(self) -> Iterator[Row]:
        for split in self.splits:
            for path in self._paths(split):
                features = self._features(path)
                stored = next((features[name] for name in SUBJECT_FEATURES if name in features), None)
                values = (
                    [*(text.decode() for text in stored.bytes_list.value), *stored.int64_list.value] if stored else []
                )
                yield {"path": path, "subject": str(values[0]) if values else path, "split": SPLITS.get(split, "test")}

    def encoded(self, path: str) -> bytes:
        return self._features(path)["image"].bytes_list.value[0]

    def _paths(self, split: str) -> Iterator[str]:
        return (f"{split}/{index}" for index in range(len(self.splits[split])))

    def _features(self, path: str) -> Any:
        split, _, index = path.rpartition("/")
        try:
            return tf_example_pb2.Example.FromString(self.splits[split][int(index)]).features.feature
        except (RuntimeError, IndexError, OSError) as error:
            raise InputError(f"{self.label}: record {path} cannot be read ({str(error).splitlines()[0]})") from error
