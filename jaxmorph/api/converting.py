import os
from collections.abc import Sequence
from pathlib import Path

from jaxmorph.io import files
from jaxmorph.io.files import PathLike
from jaxmorph.weights.convert import convert_files
from jaxmorph.weights.folder import Model, check_replaceable, save_model
from jaxmorph.weights.kinds import CONFIG, WEIGHTS


def convert(
    checkpoints: PathLike | Sequence[PathLike],
    out: PathLike,
    kind: str | None = None,
    overwrite: bool = False,
) -> Model:
    """Writes the model in published weight files to the model folder `out`."""
    paths = (
        [Path(checkpoints)]
        if isinstance(checkpoints, str | os.PathLike)
        else list(map(Path, checkpoints))
    )
    files.protect_inputs(paths, [Path(out) / CONFIG, Path(out) / WEIGHTS])
    check_replaceable(Path(out), overwrite)
    model = convert_files(paths, kind)
    save_model(model, Path(out), overwrite=overwrite)
    return model
