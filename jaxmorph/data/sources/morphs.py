"""Turns an entry of `data.root` into morphs to train a demorpher on."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from jaxmorph.data.augmentation import blending
from jaxmorph.data.index.layouts import Row
from jaxmorph.data.index.morph_list import (
    MORPHS,
    PHOTO_COLUMNS,
    is_morph_list,
    read_morphs,
    split_morphs,
)
from jaxmorph.data.preparation import demorphdb, prepare
from jaxmorph.data.sources.prepared import (
    check_prepared,
    pictures_fingerprint,
    prepared_in,
    sharing,
)
from jaxmorph.errors import InputError
from jaxmorph.faces.alignment import resize_square
from jaxmorph.io import files
from jaxmorph.io.photos import read_photo
from jaxmorph.progress import note


@dataclasses.dataclass
class AlignedPhotos:
    folder: Path
    size: int

    def __getitem__(self, path: str) -> np.ndarray:
        return resize_square(read_photo(self.folder / path), self.size, path)

    def batch(self, paths: Sequence[str]) -> np.ndarray:
        """An unreadable photo is left blank here. Training reads it again, and replaces and counts its example."""
        photos = np.zeros((len(paths), self.size, self.size, 3), np.uint8)
        for index, path in enumerate(paths):
            try:
                photos[index] = self[path]
            except InputError as error:
                note(f"{error}; its morphs will be replaced")
        return photos


@dataclasses.dataclass
class Morphs:
    photos: AlignedPhotos
    train: list[Row]
    validation: list[Row]
    fingerprint: str

    @property
    def people(self) -> list[str]:
        names = {
            row.get(column, "")
            for row in self.train
            for column in ("criminal_subject", "accomplice_subject")
        }
        return sorted(
            name
            for name in names
            if name and not name.startswith((blending.SUBJECT_PREFIX, "synthetic-"))
        )

    def paths(self, *columns: str) -> list[str]:
        return sorted(
            {row[name] for row in self.train + self.validation for name in columns if row.get(name)}
        )


def open_morphs(
    entry: str,
    size: int,
    scratch: Path,
    generator: str,
    recipe: demorphdb.Recipe,
    needed: Sequence[str],
) -> Morphs:
    """A folder with `morphs.csv` is used as it is. A morph CSV is aligned, and other data built into DemorphDB."""
    folder = Path(entry).expanduser()
    if prepare.read_description(folder) is None or not (folder / MORPHS).is_file():
        listed = next(filter(is_morph_list, (folder / MORPHS, folder)), None)
        building = (
            None if listed else dataclasses.replace(recipe, methods=recipe.methods or "landmark")
        )
        with sharing(scratch):
            folder = prepared_in(scratch, str(listed or entry), size, generator, building)
    check_prepared(entry, folder, size)
    rows = read_morphs(folder / MORPHS)
    methods = (
        {name.strip().lower() for name in recipe.methods.split(",")} if recipe.methods else None
    )
    if not (
        chosen := [
            row for row in rows if methods is None or row.get("method", "").lower() in methods
        ]
    ):
        present = ",".join(sorted({row.get("method", "") for row in rows}))
        raise InputError(
            f"{entry}: has no {recipe.methods} morphs; set --config.data.methods={present}"
        )
    splits = split_morphs(chosen, entry)
    if not all(splits.values()):
        raise InputError(
            f"{entry}: has too few people to keep training and validation morphs apart"
        )
    for row in splits["train"] + splits["validation"]:
        if lacking := [name for name in needed if not row.get(name)]:
            raise InputError(
                f"{entry}: the row of {row['document']} has no {lacking[0]}, which this config needs"
            )
    morphs = Morphs(AlignedPhotos(folder, size), splits["train"], splits["validation"], "")
    lists = files.fingerprint([folder / MORPHS, folder / prepare.INDEX, recipe.methods])
    morphs.fingerprint = lists + pictures_fingerprint(folder, morphs.paths(*PHOTO_COLUMNS), scratch)
    return morphs
