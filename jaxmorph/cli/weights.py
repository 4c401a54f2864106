"""Commands about the weights on this machine."""

from pathlib import Path
from typing import Annotated

import typer

import jaxmorph
from jaxmorph.cli.options import Json
from jaxmorph.cli.output import show

app = typer.Typer(help="The weights on this machine.", no_args_is_help=True)


@app.command()
def add(
    file: Annotated[
        Path, typer.Argument(help="Such as face_recognition_sface_2021dec_int8bq.onnx.")
    ],
    json: Json = False,
) -> None:
    """Take a hub file that was fetched elsewhere, so that its name works offline."""
    name = jaxmorph.add_weights(file)
    show({"name": name}, json, f"Added {name}; it now works offline.")
