from pathlib import Path

from jaxmorph.io.files import PathLike
from jaxmorph.weights.hub import add_file


def add_weights(file: PathLike) -> str:
    """Takes a hub file that was fetched elsewhere, by its hash. Returns its name, which then works offline."""
    return add_file(Path(file).expanduser())
