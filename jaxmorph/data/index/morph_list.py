"""The morph CSV: one row for each morphed document and live capture, whoever made the morph."""

import dataclasses
from collections.abc import Iterator, Sequence
from pathlib import Path

from jaxmorph.data.index.layouts import Row
from jaxmorph.data.index.splits import VALIDATION_SHARE, stated_splits
from jaxmorph.errors import InputError
from jaxmorph.io import files
from jaxmorph.io.tables.cells import parse_share
from jaxmorph.io.tables.named import has_columns, read_table

MORPHS = "morphs.csv"
REQUIRED = ("document", "live")
# `criminal` and `accomplice` are the photos that were morphed. The criminal is the person in `live`.
PHOTO_COLUMNS = (*REQUIRED, "criminal", "accomplice", "accomplice_live")
CONTRIBUTORS = ("criminal", "accomplice")


def is_morph_list(path: files.PathLike) -> bool:
    return Path(path).is_file() and has_columns(Path(path), REQUIRED)


def read_morphs(path: Path) -> list[Row]:
    rows = [
        row | {name: row[name].replace("\\", "/") for name in PHOTO_COLUMNS if name in row}
        for row in read_table(path, REQUIRED)
    ]
    for row in rows:
        if row.get("factor"):
            row["factor"] = str(parse_share(row["factor"], "factor", f"{path}: {row['document']}"))
    if not rows:
        raise InputError(f"{path}: lists no morphs")
    return rows


def people_of(row: Row) -> list[str]:
    """The contributors. Where the list does not name them, each photo counts as a person."""
    return [
        row.get(f"{role}_subject") or row.get(role) or row[other]
        for role, other in zip(CONTRIBUTORS, REQUIRED[::-1], strict=True)
    ]


def split_morphs(rows: Sequence[Row], label: str) -> dict[str, list[Row]]:
    """The rows by split. If none is `validation`, people are held out, and morphs that straddle the line left out."""
    people = [people_of(row) for row in rows]
    splits = stated_splits(
        [person for pair in people for person in pair],
        [row.get("split", "") for row in rows for _ in CONTRIBUTORS],
        label,
    )
    if "validation" not in splits.values():
        free = [pair for pair in people if "test" not in map(splits.get, pair)]
        wanted, held = (
            VALIDATION_SHARE * len({person for pair in free for person in pair}),
            set[str](),
        )
        for pair in sorted(free, key=files.fingerprint):
            if len(held) < wanted:
                held.update(pair)
        splits |= dict.fromkeys(held, "validation")
    sides = [{splits.get(person, "train") for person in pair} for pair in people]
    return {
        name: [row for row, side in zip(rows, sides, strict=True) if side == {name}]
        for name in ("train", "validation")
    }


@dataclasses.dataclass
class ListedPhotos:
    """The photos that a morph CSV names, as a data set to align."""

    table: Path

    def rows(self) -> Iterator[Row]:
        paths = (row.get(name) for row in read_morphs(self.table) for name in PHOTO_COLUMNS)
        return ({"path": path, "subject": path} for path in paths if path)

    def encoded(self, path: str) -> bytes:
        return files.read_bytes(self.table.parent / path)

    def renamed(self, aligned: dict[str, str]) -> list[Row]:
        """The list over the aligned photos, less the rows that need one that failed."""
        photos = [
            (row, {name: row[name] for name in PHOTO_COLUMNS if row.get(name)})
            for row in read_morphs(self.table)
        ]
        return [
            row | {name: aligned[path] for name, path in named.items()}
            for row, named in photos
            if all(path in aligned for path in named.values())
        ]
