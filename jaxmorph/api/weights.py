"""Bringing published weights into jaxmorph."""

import os
from collections.abc import Sequence
from pathlib import Path

from jaxmorph.io import files
from jaxmorph.io.files import PathLike
from jaxmorph.weights.convert import convert_files
from jaxmorph.weights.folder import Model, check_replaceable, save_model
from jaxmorph.weights.hub import add_file
from jaxmorph.weights.kinds import CONFIG, WEIGHTS


def convert(
    checkpoints: PathLike | Sequence[PathLike],
    out: PathLike,
    kind: str | None = None,
    overwrite: bool = False,
) -> Model:
    """Converts published weight files to a model folder. No code in the files is run.

    Args:
        checkpoints: The file, or all the files of a model that is published in several.
        out: The folder to write, which other functions then take as `model` or `matcher`.
        kind: Which model it is. By default the tensors' names decide.
        overwrite: Whether to replace files in `out` that jaxmorph did not write.

    Returns:
        The converted `Model`, with its `kind`, its networks as `parts`, and its `sha256`.

    Raises:
        InputError: If the files are no known model's, or `out` holds something else.
    """
    if isinstance(checkpoints, str | os.PathLike):
        paths = [Path(checkpoints)]
    else:
        paths = [Path(checkpoint) for checkpoint in checkpoints]
    folder = Path(out)

    # Refused before the conversion, which can take minutes.
    files.protect_inputs(paths, [folder / CONFIG, folder / WEIGHTS])
    check_replaceable(folder, overwrite)

    model = convert_files(paths, kind)
    save_model(model, folder, overwrite=overwrite)
    return model


def add_weights(file: PathLike) -> str:
    """Copies a hub file that was fetched elsewhere into the cache, so that it works offline.

    Args:
        file: The file as it is published. It is recognised by its hash.

    Returns:
        The model's name, such as `sface`, which other functions then take.

    Raises:
        InputError: If it is none of the hub files that jaxmorph knows.
    """
    return add_file(Path(file).expanduser())
