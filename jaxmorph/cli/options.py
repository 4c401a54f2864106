"""Options that several commands share, and their way to the API."""

import functools
import gc
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType
from typing import Annotated, Any

from typer import Option

import jaxmorph
from jaxmorph.errors import InputError

Json = Annotated[bool, Option("--json", help="Print the result as one JSON object.")]
Out = Annotated[
    Path, Option("--out", help="The picture to write (.png or .jpg); with --pairs, a folder.")
]
OutFolder = Annotated[Path, Option("--out", metavar="DIR", help="The folder to write to.")]
Align = Annotated[
    bool,
    Option(help="Find and align the face. --no-align takes photos that are FFHQ-aligned already."),
]
ModelFolder = Annotated[
    str | None, Option(metavar="DIR", help="A model folder. Default: the starter model.")
]
EyeSide = Annotated[
    str, Option(help="Which eye an ocular model cuts from face photos: left or right.")
]
ThresholdOption = Annotated[float | None, Option(help="Overrides the stored threshold.")]
Overwrite = Annotated[
    bool, Option("--overwrite", help="Replace files that jaxmorph did not write.")
]
FaceChoice = Annotated[
    list[str] | None,
    Option(
        "--face",
        metavar="[PHOTO=]WHICH",
        help="Where a photo shows several: central, largest, or a number from the left.",
    ),
]
Landmarks = Annotated[
    list[str] | None,
    Option(
        "--landmarks",
        metavar="[PHOTO=]FILE",
        help="x and y of the eyes, nose and mouth's corners, or of dlib's 68 points. No face is searched for.",
    ),
]


def chosen(
    paths: Sequence[Path | None], face: list[str] | None, landmarks: list[str] | None
) -> list[Any]:
    """The photo arguments, each with what `--face` and `--landmarks` say of it."""
    if not (face or landmarks):
        return list(paths)
    from jaxmorph.api.arguments.choosing import chosen_photos

    photos = chosen_photos([path for path in paths if path], face or [], landmarks or [])
    return [path and photos[path] for path in paths]


def rule_for_lists(face: list[str] | None, landmarks: list[str] | None) -> str | None:
    rules = [text.lower() for text in face or []]
    if landmarks or rules not in ([], ["central"], ["largest"]):
        raise InputError("--pairs takes --face central or --face largest, and no --landmarks")
    return rules[0] if rules else None


def check_two_or_pairs(first: Path | None, second: Path | None, pairs: Path | None) -> None:
    if (first is None, second is None) != (pairs is not None,) * 2:
        raise InputError("give either two photos or --pairs FILE")


@functools.cache
def api() -> ModuleType:
    """JAX is imported only now, so that help and usage errors do not wait for it."""
    gc.disable()  # the import makes a great many objects, all of which stay
    from jaxmorph import backend

    gc.freeze()
    gc.enable()
    backend.tune_process()
    return jaxmorph
