import tempfile
from pathlib import Path

from jaxmorph.data.index.morph_list import MORPHS, is_morph_list
from jaxmorph.data.preparation import demorphdb
from jaxmorph.data.preparation.prepare import RECORDS, preparing
from jaxmorph.data.sources import prepared as sources
from jaxmorph.errors import InputError
from jaxmorph.io.files import PathLike
from jaxmorph.io.status import BatchResult
from jaxmorph.progress import note


def prepare(
    dataset: PathLike,
    out: PathLike,
    size: int = 256,
    align: bool = True,
    white_balance: bool = False,
    workers: int = 0,
    records: bool = False,
    morphs: str | None = None,
    factors: str = "0.5",
    neighbours: int = 10,
    blended: int = 0,
    matcher: PathLike = "dlib",
    model: PathLike = "starter",
    overwrite: bool = False,
) -> BatchResult:
    """Aligns a data set into the folder `out`, with ArrayRecord shards in `out/records` if `records` is set.

    `morphs` names the methods, separated by commas, with which to build DemorphDB. The arguments after it are its
    recipe; `model` also draws the people of `synthetic:COUNT`.
    """
    recipe = demorphdb.Recipe(morphs or "", factors, neighbours, blended, str(matcher), str(model))
    if morphs:
        recipe.method_names(), recipe.shares()  # refused before any photo is aligned
        if is_morph_list(dataset) or not align:
            raise InputError(
                f"{dataset}: DemorphDB is built from people's photos, which it has to align"
            )
    elif recipe != demorphdb.Recipe("", model=str(model)):
        raise InputError(
            "factors, neighbours, blended and matcher are for DemorphDB; also give --morphs METHODS"
        )
    folder = Path(out)
    with tempfile.TemporaryDirectory() as scratch:
        if sources.SYNTHETIC.fullmatch(str(dataset)):
            dataset = sources.drawn_in(Path(scratch), str(dataset), None, str(model), photos_each=2)
        with preparing(dataset, folder, size, align, white_balance, workers, overwrite) as (
            claim,
            result,
        ):
            if records or (folder / RECORDS).is_dir():
                from jaxmorph.data.preparation.records import update_records

                update_records(claim, create=records)
            if morphs:
                note(f"{demorphdb.build(claim, recipe)} morphs are listed in {folder / MORPHS}")
    return result
