"""Takes out of a prepared folder what was made from photos that have changed, or left the data set."""

import re
from collections.abc import Sequence

from jaxmorph.data.index.layouts import INDEX, Row
from jaxmorph.data.index.morph_list import MORPHS, PHOTO_COLUMNS
from jaxmorph.io.claims import Claim
from jaxmorph.io.photos import read_notes
from jaxmorph.io.tables.named import read_table, write_table
from jaxmorph.progress import note

PICTURE_FOLDERS = ("images", "morphs", "blended")
HASHED_NAME = re.compile(r"(?:.+-)?[0-9a-f]{16}")  # of DemorphDB's pictures
IDENTITY = ("path", "source_sha256", "subject", "split")


def drop_outdated_morphs(claim: Claim, index: Sequence[Row]) -> None:
    """Keeps the rows of `morphs.csv` whose photos are in the new `index` as they were in the old one."""
    if not (claim.folder / INDEX).is_file():
        return
    before = {_identity(row) for row in read_table(claim.folder / INDEX, ["path"])}
    unchanged = {path for path, *_ in before & set(map(_identity, index))}
    if len(unchanged) == len(before):
        return
    rows = _morphs(claim)
    # Blended people are in no index, and so they go too: any of them may hold someone who has left.
    kept = [
        row
        for row in rows
        if unchanged.issuperset(row[name] for name in PHOTO_COLUMNS[1:] if row.get(name))
    ]
    if len(kept) == len(rows):
        return
    with claim.writing(claim.folder / MORPHS) as draft:
        write_table(draft, kept, list(rows[0]))
    if not kept:
        claim.remove([claim.folder / MORPHS])
    note(
        f"{len(rows) - len(kept)} morphs have left {claim.folder / MORPHS}, since their photos are changed or gone"
    )


def remove_unlisted(claim: Claim) -> None:
    """Deletes the aligned photos that the index does not name, and the morphs that their list does not."""
    listed = {row["path"] for row in read_table(claim.folder / INDEX, ["path"])}
    listed |= {row.get(name, "") for row in _morphs(claim) for name in PHOTO_COLUMNS}
    pictures = (path for name in PICTURE_FOLDERS for path in (claim.folder / name).glob("*.png"))
    unlisted = (path for path in pictures if f"{path.parent.name}/{path.name}" not in listed)
    claim.remove(
        path
        for path in unlisted
        if HASHED_NAME.fullmatch(path.stem) or "source_sha256" in read_notes(path)
    )


def _identity(row: Row) -> tuple[str, ...]:
    return tuple(row.get(name, "") for name in IDENTITY)


def _morphs(claim: Claim) -> list[Row]:
    path = claim.folder / MORPHS
    return (
        list(read_table(path, ["document"])) if path.is_file() and path.read_bytes().strip() else []
    )
