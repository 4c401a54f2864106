"""Commands on single faces."""

import dataclasses
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from jaxmorph.cli.options import Align, EyeSide, Json, ModelFolder, OutFolder, Threshold, api
from jaxmorph.cli.output import finish_batch, show


def compare(
    a: Path,
    b: Path,
    matcher: Annotated[
        str, Option(metavar="NAME_OR_DIR", help="dlib, sface, a model folder or an ONNX file.")
    ] = "dlib",
    eye: EyeSide = "left",
    threshold: Threshold = None,
    json: Json = False,
) -> None:
    """Say whether two photos show the same person."""
    result = api().compare(a, b, matcher, threshold, eye)
    verdict = {True: "match", False: "no match", None: "no decision"}[result.match]
    side = "below" if result.metric == "distance" else "above"
    rule = "give --threshold for one" if result.match is None else f"matches are {side} {result.threshold:g}"
    show(dataclasses.asdict(result), json, f"{verdict}: {result.metric} {result.score:.3f} ({rule})")


def invert(
    photos: Annotated[list[Path], Argument(help="Photos of one face each.")],
    out: OutFolder,
    model: ModelFolder = None,
    iterations: Annotated[int | None, Option(help="Refinements. Default: the model's own.")] = None,
    align: Align = True,
    json: Json = False,
) -> None:
    """Write each photo's StyleGAN latent (<stem>.npy) and reconstruction (<stem>.png)."""
    finish_batch(api().invert_files(photos, out, model, iterations, align), "Inverted", json)
