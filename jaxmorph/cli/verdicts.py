"""Commands that judge a photo against another."""

import dataclasses
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from jaxmorph.cli.options import EyeSide, Json, ModelFolder, Out, Threshold, api, check_two_or_pairs
from jaxmorph.cli.output import finish_batch, show

Document = Annotated[Path | None, Argument(help="The photo in the identity document.")]
Live = Annotated[Path | None, Argument(help="A trusted photo of the person who presents it.")]


def compare(
    a: Path,
    b: Path,
    matcher: Annotated[
        str | None, Option(metavar="NAME_OR_DIR", help="sface (the default), dlib, a model folder or an ONNX file.")
    ] = None,
    eye: EyeSide = "left",
    threshold: Threshold = None,
    json: Json = False,
) -> None:
    """Say whether two photos show the same person."""
    result = api().compare(a, b, matcher, threshold, eye)
    verdict = {True: "match", False: "no match", None: "no decision"}[result.match]
    side = "below" if result.metric == "distance" else "above"
    rule = "give --threshold for one" if result.match is None else f"matches are {side} {result.threshold:g}"
    show(dataclasses.asdict(result), json, f"{verdict}: {result.matcher} {result.metric} {result.score:.3f} ({rule})")


def demorph(
    out: Out,
    document: Document = None,
    live: Live = None,
    method: Annotated[str, Option(help="landmark, ferrara, styledemorpher or dmfp.")] = "landmark",
    factor: Annotated[float | None, Option(help="The live person's share. Default: estimated.")] = None,
    force: Annotated[bool, Option("--force", help="Demorph even a document that is judged genuine.")] = False,
    pairs: Annotated[Path | None, Option(metavar="FILE", help="A CSV with the columns document and live.")] = None,
    model: ModelFolder = None,
    threshold: Threshold = None,
    json: Json = False,
) -> None:
    """Recover the second person in a morphed document. The result is a lead, not proof of identity."""
    check_two_or_pairs(document, live, pairs)
    settings = method, factor, force, model, threshold
    if pairs:
        return finish_batch(api().demorph_pairs(pairs, out, *settings), "Demorphed", json, listed=True)
    result = api().demorph(document, live, *settings, out)
    action = f"wrote the recovered face, at factor {result.factor:.2f}," if result.demorphed else "copied it unchanged"
    show({"out": str(out), "method": method} | result.summary(), json, f"{_verdict(result)}; {action} to {out}")


def detect(
    document: Annotated[Path, Argument(help="The photo in the identity document.")],
    live: Live = None,
    out: Annotated[Path | None, Option("--out", help="Also draw both photos and the recovered face here.")] = None,
    model: Annotated[str | None, Option(metavar="DIR", help="A detector that needs no live capture.")] = None,
    eye: EyeSide = "left",
    threshold: Threshold = None,
    json: Json = False,
) -> None:
    """Say whether a document photo is a morph: against a live capture, or alone with --model."""
    verdict = api().detect(document, live, threshold, out, model, eye)
    show(dataclasses.asdict(verdict), json, _verdict(verdict))


def _verdict(result: Any) -> str:
    return (
        f"{'morph' if result.is_morph else 'genuine'}: score {result.morph_score:.3f}, threshold {result.threshold:.3f}"
    )
