"""Finds or makes the prepared folder that an entry of `data.root` stands for."""

import hashlib
import re
from collections.abc import Iterable
from contextlib import AbstractContextManager
from pathlib import Path

from jaxmorph.data.index.layouts import TFDS_PREFIX
from jaxmorph.data.preparation import demorphdb, prepare
from jaxmorph.data.preparation.synthetic import draw_people
from jaxmorph.errors import InputError
from jaxmorph.io import claims, files
from jaxmorph.progress import note
from jaxmorph.weights.catalogue import open_model
from jaxmorph.weights.kinds import ENCODER_KINDS

SYNTHETIC = re.compile(r"synthetic(?::(\d{1,7}))?")
DEFAULT_SYNTHETIC_PHOTOS = 320


def split_root(root: str) -> list[str]:
    return [root] if Path(root).exists() else [entry.strip() for entry in root.split(",")]


def is_stored_at_path(entry: str) -> bool:
    return not (entry.startswith(TFDS_PREFIX) or SYNTHETIC.fullmatch(entry))


def sharing(scratch: Path) -> AbstractContextManager[None]:
    """Of the processes that share a folder, the first does the work while the others wait."""
    return claims.locked(scratch, wait=True)


def drawn_in(scratch: Path, entry: str, size: int | None, generator: str, photos_each: int) -> Path:
    """The people of `synthetic[:COUNT]`, from the model `generator`, by default at its resolution."""
    model = open_model(generator, ("stylegan2", *ENCODER_KINDS))
    count = int(entry.partition(":")[2] or DEFAULT_SYNTHETIC_PHOTOS // photos_each**2)
    if not count:
        raise InputError(f"{entry}: holds no photos")
    size = size or model.part("generator").sizes.resolution
    folder = scratch / f"synthetic-{count}x{photos_each}-{size}-{model.sha256[:8]}"
    draw_people(model, count, size, folder, photos_each)
    return folder


def prepared_in(
    scratch: Path, entry: str, size: int, generator: str, recipe: demorphdb.Recipe | None = None
) -> Path:
    """Aligns the entry's photos into `scratch`, and morphs them by `recipe`. Synthetic people get two photos each."""
    dataset = (
        str(drawn_in(scratch, entry, None, generator, 2)) if SYNTHETIC.fullmatch(entry) else entry
    )
    origin = hashlib.sha256(
        bytes(Path(dataset).resolve()) if is_stored_at_path(entry) else entry.encode()
    ).hexdigest()[:8]
    with prepare.preparing(dataset, scratch / f"photos-{size}-{origin}", size, overwrite=True) as (
        claim,
        prepared,
    ):
        if prepared.failures:
            note(f"{entry}: {len(prepared.failures)} photos cannot be used; see {prepared.status}")
        if recipe:
            note(f"Building DemorphDB from {entry}")
            demorphdb.build(claim, recipe)
    return prepared.folder


def pictures_fingerprint(folder: Path, paths: Iterable[str], scratch: Path) -> str:
    """Empty for pictures made in `scratch`: the index vouches for their sources, and each host makes its own."""
    if folder.is_relative_to(scratch):
        return ""
    return files.fingerprint_files([folder / path for path in paths])


def check_prepared(entry: str, folder: Path, size: int) -> None:
    description = prepare.read_description(folder) or {}
    if not description.get("complete"):
        raise InputError(
            f"{entry}: its preparation did not finish; run the same `jaxmorph prepare` again"
        )
    if description["size"] < size:
        raise InputError(
            f"{entry}: prepared at {description['size']} px, but this model needs --size {size}"
        )
