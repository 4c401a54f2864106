from pathlib import Path
from typing import Any

import numpy as np

from jaxmorph.api.inputs import check_output, for_pairs
from jaxmorph.data.batch import Batch, BatchResult
from jaxmorph.data.morph_making import make_morphs, morph_recipe
from jaxmorph.data.pairs import pair_jobs, read_pairs
from jaxmorph.errors import InputError
from jaxmorph.files import PathLike
from jaxmorph.imaging.arrays import Photos
from jaxmorph.imaging.photos import to_signed, write_photo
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
    **options: Any,
) -> Any:
    """The morph of two photos as floats in [-1, 1], or a list for batches. `alpha` is `b`'s share.

    `options` are the method's own, named as its flags are. With `out`, the morph is also saved there.
    """
    check_output(out, a, b)
    morpher, recipe = _open(method, alpha, model, options)

    def one(first: Any, second: Any) -> np.ndarray:
        photo = morpher(first, second, alpha)
        if out is not None:
            write_photo(Path(out), photo, {"description": morph_description(method), "recipe": recipe})
        return to_signed(photo)

    return for_pairs(one, morpher.find, {"first photo": a, "second photo": b}, "Morphing")


def morph_pairs(
    pairs: PathLike,
    out: PathLike,
    method: str = "landmark",
    alpha: float = 0.5,
    model: PathLike | None = None,
    dataset: PathLike | None = None,
    **options: Any,
) -> BatchResult:
    """Morphs each row of a CSV with the columns `a`, `b` and, if rows differ in it, `alpha`."""
    morpher, recipe = _open(method, alpha, model, options)
    jobs = pair_jobs(read_pairs(Path(pairs), ("a", "b"), dataset), recipe, "alpha")
    return make_morphs(Batch(Path(out), jobs, [Path(pairs)]), morpher)


def _open(method: str, alpha: float, model: PathLike | None, given: dict[str, Any]) -> tuple[Morpher, dict[str, Any]]:
    if not 0 <= alpha <= 1:
        raise InputError(f"alpha {alpha}: must be from 0 to 1")
    options = {
        name: value for name, value in given.items() if value is not None and (value or name not in OFF_BY_DEFAULT)
    }
    opened = open_method(MORPHERS, method, model, **options)
    return opened.tool, morph_recipe(method, alpha, opened, options)
