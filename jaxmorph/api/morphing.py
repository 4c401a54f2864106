import os
from pathlib import Path
from typing import Any

import numpy as np

from jaxmorph.api.arguments.inputs import check_output, choosing, for_pairs
from jaxmorph.data.index.pairs import pair_jobs, read_pairs
from jaxmorph.data.preparation.morph_making import make_morphs, morph_recipe
from jaxmorph.errors import InputError
from jaxmorph.imaging.arrays import Photos
from jaxmorph.io.files import PathLike
from jaxmorph.io.jobs import JobRunner
from jaxmorph.io.photos import to_signed, write_photo
from jaxmorph.io.status import BatchResult
from jaxmorph.methods.protocols import Morpher
from jaxmorph.methods.table import MORPHERS, morph_description, open_method

OFF_BY_DEFAULT = ("swap_parts", "all_bands")


def morph(
    a: Photos,
    b: Photos,
    method: str = "landmark",
    alpha: float = 0.5,
    model: PathLike | None = None,
    out: PathLike | None = None,
    overwrite: bool = False,
    **options: Any,
) -> Any:
    """The morph of two photos as floats in [-1, 1], or a list for batches. `alpha` is `b`'s share.

    `options` are the method's own, named as its flags are. With `out`, the morph is also saved there.
    """
    check_output(out, a, b, overwrite)
    morpher, recipe = _open(method, alpha, model, options)

    def one(first: Any, second: Any) -> np.ndarray:
        photo = morpher(first, second, alpha)
        if out is not None:
            write_photo(
                Path(out), photo, {"description": morph_description(method), "recipe": recipe}
            )
        return to_signed(photo)

    return for_pairs(one, morpher.find, {"first photo": a, "second photo": b}, "Morphing")


def morph_pairs(
    pairs: PathLike,
    out: PathLike,
    method: str = "landmark",
    alpha: float = 0.5,
    model: PathLike | None = None,
    dataset: PathLike | None = None,
    face: str | None = None,
    overwrite: bool = False,
    **options: Any,
) -> BatchResult:
    """Morphs each row of a CSV with the columns `a`, `b` and, if rows differ in it, `alpha`.

    `face` is `central` or `largest`, for photos that show several.
    """
    morpher, recipe = _open(method, alpha, model, options)
    if face is not None:
        morpher, recipe = _Choosing(morpher, face), recipe | {"face": face}
    table, folder = Path(pairs), Path(out)
    jobs = pair_jobs(read_pairs(table, ("a", "b"), dataset), recipe, "alpha")
    for job in jobs:  # what makes `status.csv` a list of pairs, and of morphs to evaluate
        places = dict(zip("ab", job.inputs, strict=False), dataset=Path(dataset or table.parent))
        job.columns |= {name: _seen_from(folder, path) for name, path in places.items()} | {
            "method": method
        }
    return make_morphs(JobRunner(folder, jobs, [table], overwrite=overwrite), morpher)


def _seen_from(folder: Path, path: Path) -> str:
    """A photo keeps its own name, even if it is a link."""
    return Path(os.path.relpath(path.parent.resolve() / path.name, folder.resolve())).as_posix()


class _Choosing:
    """A morpher that takes the chosen face of each photo."""

    def __init__(self, morpher: Morpher, face: str) -> None:
        self.morpher, self.chosen = morpher, choosing(morpher.find, face)

    def find(self, photo: np.ndarray, label: str) -> Any:
        return self.chosen(photo, label)

    def __call__(self, a: Any, b: Any, alpha: float) -> np.ndarray:
        return self.morpher(a, b, alpha)


def _open(
    method: str, alpha: float, model: PathLike | None, given: dict[str, Any]
) -> tuple[Morpher, dict[str, Any]]:
    if not 0 <= alpha <= 1:
        raise InputError(f"alpha {alpha}: must be from 0 to 1")
    options = {
        name: value
        for name, value in given.items()
        if value is not None and (value or name not in OFF_BY_DEFAULT)
    }
    opened = open_method(MORPHERS, method, model, **options)
    return opened.method, morph_recipe(method, alpha, opened, options)
