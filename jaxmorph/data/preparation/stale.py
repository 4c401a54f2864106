"""Takes out of a prepared folder what was made from photos that have changed or left."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from jaxmorph.data.index.layouts import INDEX
from jaxmorph.data.index.morph_list import BONA_FIDE_COLUMNS, MORPHS, photos_of
from jaxmorph.io.claims import Claim
from jaxmorph.io.photos import read_notes
from jaxmorph.io.tables.named import Row, read_table, write_table
from jaxmorph.progress import note

PICTURE_FOLDERS = ("images", "morphs", "blended")
DEMORPHDB_NAME = re.compile(r"(?:.+-)?[0-9a-f]{16}")


class PhotoState(NamedTuple):
    """The columns of a photo's row that its morphs depend on."""

    path: str
    source_sha256: str
    subject: str
    split: str


def drop_outdated_morphs(claim: Claim, index: Sequence[Row]) -> None:
    """Keeps the rows of `morphs.csv` whose photos are in the new `index` as in the stored one."""
    if not (claim.folder / INDEX).is_file():
        return
    before = set(map(_state, read_table(claim.folder / INDEX, ["path"])))
    after = set(map(_state, index))
    if before <= after:
        return

    # Blended people are in no index, so they go too. Any of them may hold someone who has left.
    unchanged = {state.path for state in before & after}
    morph_list = claim.folder / MORPHS
    rows = _listed_morphs(morph_list)
    kept = [row for row in rows if unchanged.issuperset(photos_of(row, BONA_FIDE_COLUMNS))]
    if len(kept) == len(rows):
        return

    with claim.writing(morph_list) as draft:
        write_table(draft, kept, list(rows[0]))
    if not kept:
        claim.remove([morph_list])
    dropped = len(rows) - len(kept)
    note(f"{dropped} morphs have left {morph_list}, since their photos are changed or gone")


def remove_unlisted(claim: Claim) -> None:
    """Deletes the aligned photos and morphs that neither the index nor the morph list names."""
    listed = {row["path"] for row in read_table(claim.folder / INDEX, ["path"])}
    for row in _listed_morphs(claim.folder / MORPHS):
        listed.update(photos_of(row))

    for name in PICTURE_FOLDERS:
        pictures = (claim.folder / name).glob("*.png")
        unlisted = [path for path in pictures if f"{name}/{path.name}" not in listed]
        claim.remove(filter(_was_made_by_prepare, unlisted))


def _was_made_by_prepare(picture: Path) -> bool:
    """The user may keep other results of jaxmorph's in the folder, and those stay."""
    return bool(DEMORPHDB_NAME.fullmatch(picture.stem)) or "source_sha256" in read_notes(picture)


def _state(row: Row) -> PhotoState:
    return PhotoState(*(row.get(column, "") for column in PhotoState._fields))


def _listed_morphs(path: Path) -> list[Row]:
    if not path.is_file() or not path.read_bytes().strip():
        return []
    return list(read_table(path, ["document"]))
