"""`jaxmorph.prepare`."""

import dataclasses
import tempfile
from collections.abc import Mapping
from pathlib import Path

from jaxmorph.data.index.morph_list import MORPHS, is_morph_list
from jaxmorph.data.preparation import demorphdb
from jaxmorph.data.preparation.morph_making import is_starter
from jaxmorph.data.preparation.prepare import RECORDS, preparing
from jaxmorph.data.sources.prepared import SYNTHETIC, drawn_in
from jaxmorph.errors import InputError
from jaxmorph.extras import require_extra
from jaxmorph.io.files import PathLike
from jaxmorph.io.status import BatchResult
from jaxmorph.methods.table import MORPHERS
from jaxmorph.progress import note
from jaxmorph.weights.catalogue import open_model
from jaxmorph.weights.kinds import ENCODER_KINDS, STARTER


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
    models: Mapping[str, PathLike] | None = None,
) -> BatchResult:
    """Aligns a data set's photos into a folder to train on, and builds DemorphDB on request.

    A second call does only what is missing or has changed. It also deletes what was made from
    photos that have left the data set.

    Args:
        dataset: A folder, a CSV file of photos or of morphs, `tfds:NAME` or `synthetic:COUNT`.
        out: A new or empty folder, or one that was prepared with the same options.
        size: The side of the aligned photos, in pixels.
        align: False for photos that are FFHQ-aligned already, which are then only resized.
        white_balance: Whether to remove each photo's colour cast.
        workers: The number of processes; 0 for up to one on each core.
        records: Whether to write ArrayRecord shards too, into `out/records`.
        morphs: The morphers to build DemorphDB with, separated by commas.
        factors: DemorphDB's shares for the criminal, separated by commas. Each morph draws one.
        neighbours: The number of look-alikes that each person is morphed with.
        blended: The number of new people to blend from the training people, and morph too.
        matcher: The name or folder of the matcher that finds look-alikes.
        model: The model that makes StyleGAN morphs, and draws synthetic people. If it is a
            diffusion autoencoder, it makes the diffusion morphs instead.
        overwrite: Whether files that jaxmorph did not write may be replaced.
        models: A model folder by the method's name, where the morphers need different ones.

    Returns:
        The `folder`, the number of photos that are `done`, and the cause of each of the
        `failures` by the photo's path. A photo that fails does not stop the others.

    Raises:
        InputError: An option is wrong, no photo can be used, or `out` holds other files.
    """
    recipe = demorphdb.Recipe(
        morphs or "", factors, neighbours, blended, str(matcher), str(model), models or {}
    )
    _check_recipe(recipe, dataset, align)
    recipe = _with_diffusion_model(recipe)

    folder = Path(out)
    has_records = records or (folder / RECORDS / "dataset_info.json").is_file()
    if has_records:
        require_extra("tfds")

    with tempfile.TemporaryDirectory() as scratch:
        if SYNTHETIC.fullmatch(str(dataset)):
            dataset = drawn_in(Path(scratch), str(dataset), None, recipe.model, photos_each=2)

        preparation = preparing(dataset, folder, size, align, white_balance, workers, overwrite)
        with preparation as (claim, result):
            if has_records:
                from jaxmorph.data.preparation.records import update_records

                update_records(claim, create=records)
            if morphs:
                count = demorphdb.build(claim, recipe)
                note(f"{count} morphs are listed in {folder / MORPHS}")
    return result


def _check_recipe(recipe: demorphdb.Recipe, dataset: PathLike, align: bool) -> None:
    """Refuses DemorphDB's options before any photo is aligned."""
    if not recipe.methods:
        if recipe != demorphdb.Recipe(methods="", model=recipe.model):
            raise InputError(
                "factors, neighbours, blended, matcher and models are for DemorphDB; "
                "also give --morphs METHODS"
            )
        return

    recipe.check()
    if is_morph_list(dataset) or not align:
        raise InputError(
            f"{dataset}: DemorphDB is built from people's photos, which it has to align"
        )


def _with_diffusion_model(recipe: demorphdb.Recipe) -> demorphdb.Recipe:
    """Hands `recipe.model` to the diffusion morphers, if it is of their kind."""
    names = [name for name in recipe.method_names() if name in MORPHERS]
    diffusion_names = [name for name in names if "diffae" in MORPHERS[name].kinds]
    if not diffusion_names or is_starter(recipe.model):
        return recipe

    if open_model(recipe.model, ("diffae", "stylegan2", *ENCODER_KINDS)).kind != "diffae":
        return recipe
    models = {**dict.fromkeys(diffusion_names, recipe.model), **recipe.models}
    return dataclasses.replace(recipe, model=STARTER, models=models)
