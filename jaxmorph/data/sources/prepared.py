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
    """The entries of `data.root`. Commas separate them, unless the whole is a path."""
    if Path(root).exists():
        return [root]
    return [entry.strip() for entry in root.split(",")]


def is_stored_at_path(entry: str) -> bool:
    return not (entry.startswith(TFDS_PREFIX) or SYNTHETIC.fullmatch(entry))


def sharing(scratch: Path) -> AbstractContextManager[None]:
    """Of the processes that share a folder, the first does the work while the others wait."""
    return claims.locked(scratch, wait=True)


def drawn_in(scratch: Path, entry: str, size: int | None, generator: str, photos_each: int) -> Path:
    """Draws the people of `synthetic[:COUNT]` into `scratch`, and returns their folder.

    `generator` names the model. Without a `size`, the photos have its resolution.
    """
    model = open_model(generator, ("stylegan2", *ENCODER_KINDS))
    stated_count = entry.partition(":")[2]
    # People with two photos are for morphing, which makes many pictures of each.
    count = int(stated_count) if stated_count else DEFAULT_SYNTHETIC_PHOTOS // photos_each**2
    if not count:
        raise InputError(f"{entry}: holds no photos")

    size = size or model.part("generator").sizes.resolution
    folder = scratch / f"synthetic-{count}x{photos_each}-{size}-{model.sha256[:8]}"
    draw_people(model, count, size, folder, photos_each)
    return folder


def prepared_in(
    scratch: Path, entry: str, size: int, generator: str, recipe: demorphdb.Recipe | None = None
) -> Path:
    """Aligns the entry's photos into `scratch`, and with a `recipe` builds DemorphDB there.

    Synthetic people get two photos each. Returns the prepared folder.
    """
    dataset: files.PathLike = entry
    if SYNTHETIC.fullmatch(entry):
        dataset = drawn_in(scratch, entry, None, generator, photos_each=2)

    # Stored work directories have folders of this name, so its form cannot change.
    origin = bytes(Path(entry).resolve()) if is_stored_at_path(entry) else entry.encode()
    folder = scratch / f"photos-{size}-{hashlib.sha256(origin).hexdigest()[:8]}"

    with prepare.preparing(dataset, folder, size, overwrite=True) as (claim, result):
        if result.failures:
            note(f"{entry}: {len(result.failures)} photos cannot be used; see {result.status}")
        if recipe:
            note(f"Building DemorphDB from {entry}")
            demorphdb.build(claim, recipe)
    return folder


def pictures_fingerprint(folder: Path, paths: Iterable[str], scratch: Path) -> str:
    """The fingerprint of a prepared folder's pictures.

    It is empty for pictures made in `scratch`: each host makes its own, which may differ in their
    last bits, and the index vouches for their sources.
    """
    if folder.is_relative_to(scratch):
        return ""
    return files.fingerprint_files([folder / path for path in paths])


def check_prepared(entry: str, folder: Path, size: int) -> None:
    """Refuses a prepared folder that is unfinished, or whose photos are smaller than `size`."""
    description = prepare.read_description(folder) or {}
    if not description.get("complete"):
        raise InputError(
            f"{entry}: its preparation did not finish; run the same `jaxmorph prepare` again"
        )
    if description["size"] < size:
        raise InputError(
            f"{entry}: prepared at {description['size']} px, but this model needs --size {size}"
        )
