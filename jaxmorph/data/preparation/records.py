"""Writes a prepared folder's photos as ArrayRecord shards, through TFDS."""

import contextlib
import io
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import tensorflow_datasets as tfds
from etils import epath

from jaxmorph.data.index.layouts import INDEX, open_photos
from jaxmorph.data.index.records import read_metadata
from jaxmorph.data.index.splits import split_people
from jaxmorph.data.preparation.prepare import RECORDS
from jaxmorph.io import files
from jaxmorph.io.claims import Claim

OWN_FILES = re.compile(r"jaxmorph_faces-.+|(?:dataset_info|features|metadata)\.json")
KeyedExamples = Iterator[tuple[int, dict[str, bytes | str]]]


class JaxmorphFaces(tfds.core.GeneratorBasedBuilder):
    """A prepared folder's photos. Each PNG file is stored whole, with its landmarks in it."""

    VERSION = tfds.core.Version("1.0.0")

    def __init__(self, prepared: Path, data_dir: str) -> None:
        self.prepared = prepared
        self.rows = list(open_photos(prepared).rows())
        self.person_splits = split_people(self.rows, str(prepared))
        super().__init__(file_format="array_record", data_dir=data_dir)

    def _info(self) -> tfds.core.DatasetInfo:
        features = {"image": tfds.features.Image(), "subject": tfds.features.Text()}
        people = [person for person, split in self.person_splits.items() if split == "train"]
        return tfds.core.DatasetInfo(
            builder=self,
            features=tfds.features.FeaturesDict(features),
            metadata=tfds.core.MetadataDict(**_fingerprints(self.prepared), people=sorted(people)),
            disable_shuffling=True,  # the input pipeline shuffles
        )

    def _split_generators(
        self, dl_manager: tfds.download.DownloadManager
    ) -> dict[str, KeyedExamples]:
        splits = sorted(set(self.person_splits.values()))
        return {split: self._generate_examples(split) for split in splits}

    def _generate_examples(self, split: str) -> KeyedExamples:
        for index, row in enumerate(self.rows):
            if self.person_splits[row["subject"]] == split:
                image = files.read_bytes(self.prepared / row["path"])
                yield index, {"image": image, "subject": row["subject"]}


def update_records(claim: Claim, create: bool) -> None:
    """Brings a prepared folder's records up to date, or with `create` makes them if it has none.

    The user's own files among them stay.
    """
    target = claim.folder / RECORDS
    stored = read_metadata(epath.Path(target))
    has_records = "index_sha256" in stored
    if not has_records and not create:
        return
    if all(stored.get(name) == value for name, value in _fingerprints(claim.folder).items()):
        return

    users_files = list(target.glob("*"))
    if has_records:
        users_files = [path for path in users_files if not OWN_FILES.fullmatch(path.name)]

    with tempfile.TemporaryDirectory(prefix=".", dir=claim.folder) as scratch:
        built = _build(claim.folder, scratch)
        for path in users_files:
            if (built / path.name).exists():
                claim.check(path)
            elif path.is_dir():
                shutil.copytree(path, built / path.name)
            else:
                shutil.copy2(path, built)
        with files.staged(target) as draft:
            built.rename(draft)


def _fingerprints(prepared: Path) -> dict[str, str]:
    pictures = [prepared / row["path"] for row in open_photos(prepared).rows()]
    return {
        "index_sha256": files.sha256(prepared / INDEX),
        "pictures_sha256": files.fingerprint_files(pictures),
    }


def _build(prepared: Path, scratch: str) -> Path:
    """Builds the records somewhere under `scratch`, and returns their folder."""
    builder = JaxmorphFaces(prepared, scratch)
    if not sys.stderr.isatty():
        tfds.disable_progress_bar()

    offline = tfds.download.DownloadConfig(try_download_gcs=False)
    # TFDS narrates on standard output, which is for results.
    with contextlib.redirect_stdout(io.StringIO()):
        builder.download_and_prepare(download_config=offline)
    return Path(builder.data_dir)
