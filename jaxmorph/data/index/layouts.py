"""Lists a data set's photos, and whose they are."""

import dataclasses
import functools
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Protocol

from jaxmorph.data.index.known_layouts import LEFT_OUT, describe
from jaxmorph.data.index.known_layouts import Row as Row
from jaxmorph.errors import InputError
from jaxmorph.io import files
from jaxmorph.io.photos import SUFFIXES
from jaxmorph.io.tables.named import read_table

INDEX = "images.csv"
PREPARED, EVALUATION = "prepared.json", "evaluation.json"
TFDS_PREFIX = "tfds:"
# Folders that jaxmorph wrote inside a data set are no part of it.
OUTPUT_MARKERS = {PREPARED, EVALUATION, "metrics.jsonl"}
# Files that may well hold someone's photo, so that passing over them is a failure.
UNREADABLE_SUFFIXES = {
    ".pdf",
    ".doc",
    ".docx",
    ".psd",
    ".eps",
    ".svg",
    ".jxl",
    ".jpx",
    ".wsq",
    ".tga",
    ".pcx",
    ".exr",
}
UNREADABLE_SUFFIXES |= {
    ".dng",
    ".cr2",
    ".cr3",
    ".nef",
    ".arw",
    ".orf",
    ".rw2",
    ".raf",
    ".mp4",
    ".mov",
    ".avi",
    ".bz2",
}
UNREADABLE, NO_PICTURE = (
    "is in a format that cannot be read; export it as JPEG or PNG",
    "is no picture",
)


class Photos(Protocol):
    def rows(self) -> Iterator[Row]: ...

    def encoded(self, path: str) -> bytes: ...


@dataclasses.dataclass
class PhotoFiles:
    root: Path
    table: Path | None

    def rows(self) -> Iterator[Row]:
        return (row for row in self.rows_and_morphs() if "morph_method" not in row or self.table)

    def rows_and_morphs(self) -> Iterator[Row]:
        if self.table is None:
            yield from (row for row in self._found if LEFT_OUT not in row)
        else:
            yield from (
                row | {"path": row["path"].replace("\\", "/")}
                for row in read_table(self.table, ("path", "subject"))
            )

    def passed_over(self) -> dict[str, str]:
        """The cause for each file of a folder that is neither a person's photo nor a known morph."""
        return (
            {}
            if self.table
            else {row["path"]: row[LEFT_OUT] for row in self._found if LEFT_OUT in row}
        )

    @functools.cached_property
    def _found(self) -> list[Row]:
        causes = {path: _why_no_photo(path) for path in _walk(self.root)}
        pictures = describe(self.root, [path for path, cause in causes.items() if not cause])
        return [
            *pictures,
            *({"path": path, LEFT_OUT: cause} for path, cause in causes.items() if cause),
        ]

    def encoded(self, path: str) -> bytes:
        return files.read_bytes(self.root / path)


def open_photos(dataset: files.PathLike) -> Photos:
    """A CSV with `path` and `subject`, a folder that holds one as `images.csv`, a folder of photos, or `tfds:NAME`."""
    if str(dataset).startswith(TFDS_PREFIX):
        from jaxmorph.data.preparation.records import Records

        return Records(str(dataset).removeprefix(TFDS_PREFIX))
    path = Path(dataset).expanduser()
    if path.is_dir():
        return PhotoFiles(
            path, next((child for child in path.glob("[iI]*") if child.name.lower() == INDEX), None)
        )
    if not path.exists():
        raise InputError(f"{dataset}: no such file or folder")
    if path.suffix.lower() in SUFFIXES:
        raise InputError(f"{dataset}: is one photo; a data set is a folder or a CSV file")
    return PhotoFiles(path.parent, path)


def is_side_view(row: Row) -> bool:
    return row.get("view", "").lower() == "side"


def document_first(rows: Iterable[Row]) -> dict[str, list[Row]]:
    """Each person's photos, starting with the one for their document: a frontal, neutral one, where that is given."""
    people: dict[str, list[Row]] = {}
    for row in sorted(
        rows, key=lambda row: (is_side_view(row), row.get("expression", "").lower() != "neutral")
    ):
        people.setdefault(row["subject"], []).append(row)
    return people


def _walk(root: Path) -> Iterator[str]:
    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename}: {error.strerror}")

    seen = set()
    for folder, subfolders, names in os.walk(root, onerror=refuse, followlinks=True):
        if (real := os.path.realpath(folder)) in seen or OUTPUT_MARKERS.intersection(names):
            subfolders.clear()
            continue
        seen.add(real)
        subfolders[:] = sorted(
            name for name in subfolders if not name.startswith((".", "__MACOSX"))
        )
        inside = Path(folder).relative_to(root)
        yield from (
            (inside / name).as_posix() for name in sorted(names) if not name.startswith(".")
        )


def _why_no_photo(path: str) -> str:
    suffix = os.path.splitext(path)[1].lower()
    if suffix in SUFFIXES:
        return ""
    return UNREADABLE if suffix in UNREADABLE_SUFFIXES else NO_PICTURE
