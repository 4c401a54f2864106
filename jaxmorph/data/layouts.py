"""Lists a data set's photos, and whose they are."""

import dataclasses
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Protocol

from jaxmorph import files
from jaxmorph.data.known_layouts import Row as Row
from jaxmorph.data.known_layouts import describe
from jaxmorph.data.tables import read_table
from jaxmorph.errors import InputError
from jaxmorph.imaging.photos import SUFFIXES

INDEX = "images.csv"
PREPARED, EVALUATION = "prepared.json", "evaluation.json"
TFDS_PREFIX = "tfds:"
# Folders that jaxmorph wrote inside a data set are no part of it.
OUTPUT_MARKERS = {PREPARED, EVALUATION, "metrics.jsonl"}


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
            yield from describe(self.root, list(_walk(self.root)))
        else:
            yield from (
                row | {"path": row["path"].replace("\\", "/")} for row in read_table(self.table, ("path", "subject"))
            )

    def encoded(self, path: str) -> bytes:
        return files.read_bytes(self.root / path)


def open_photos(dataset: files.PathLike) -> Photos:
    """A CSV with `path` and `subject`, a folder that holds one as `images.csv`, a folder of photos, or `tfds:NAME`."""
    if str(dataset).startswith(TFDS_PREFIX):
        from jaxmorph.data.records import Records

        return Records(str(dataset).removeprefix(TFDS_PREFIX))
    path = Path(dataset).expanduser()
    if path.is_dir():
        return PhotoFiles(path, next((child for child in path.glob("[iI]*") if child.name.lower() == INDEX), None))
    if not path.exists():
        raise InputError(f"{dataset}: no such file or folder")
    if path.suffix.lower() in SUFFIXES:
        raise InputError(f"{dataset}: is one photo; a data set is a folder or a CSV file")
    return PhotoFiles(path.parent, path)


def document_first(rows: Iterable[Row]) -> dict[str, list[Row]]:
    """Each person's photos, starting with the one for their document: a neutral one, where expressions are given."""
    people: dict[str, list[Row]] = {}
    for row in sorted(rows, key=lambda row: row.get("expression", "").lower() != "neutral"):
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
        subfolders[:] = sorted(name for name in subfolders if not name.startswith((".", "__MACOSX")))
        inside = Path(folder).relative_to(root)
        for name in sorted(names):
            if not name.startswith(".") and os.path.splitext(name)[1].lower() in SUFFIXES:
                yield (inside / name).as_posix()
