"""Commands that judge a photo against others."""

import dataclasses
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from jaxmorph.cli.options import (
    EyeSide,
    FaceChoice,
    Json,
    Landmarks,
    ModelFolder,
    Out,
    Overwrite,
    api,
    check_two_or_pairs,
    chosen,
    rule_for_lists,
)
from jaxmorph.cli.output import MOST_LISTED, finish_batch, show
from jaxmorph.errors import InputError
from jaxmorph.progress import note

DOCUMENT = "The photo in the identity document."
Live = Annotated[Path | None, Argument(help="A trusted photo of the person who presents it.")]
MatcherOption = Annotated[
    str | None,
    Option(metavar="NAME_OR_DIR", help="sface, or dlib. Default: sface if it can be had."),
]
ThresholdOption = Annotated[
    str | None,
    Option(
        "--threshold",
        "--thresholds",
        metavar="NUMBER_OR_FILE",
        help="Your own, or a file from calibrate.",
    ),
]


def compare(
    a: Path,
    b: Path,
    matcher: Annotated[
        str | None,
        Option(
            metavar="NAME_OR_DIR", help="sface (the default), dlib, a model folder or an ONNX file."
        ),
    ] = None,
    eye: EyeSide = "left",
    threshold: ThresholdOption = None,
    face: FaceChoice = None,
    landmarks: Landmarks = None,
    json: Json = False,
) -> None:
    """Say whether two photos show the same person."""
    result = api().compare(
        *chosen([a, b], face, landmarks), matcher, _number_or_file(threshold), eye
    )
    verdict = {True: "match", False: "no match", None: "no decision"}[result.match]
    side = "below" if result.metric == "distance" else "above"
    rule = (
        "give --threshold for one"
        if result.match is None
        else f"matches are {side} {result.threshold:g}"
    )
    show(
        dataclasses.asdict(result),
        json,
        f"{verdict}: {result.metric} {result.score:.3f} by {result.matcher} ({rule})",
    )


def demorph(
    out: Out,
    document: Annotated[Path | None, Argument(help=DOCUMENT)] = None,
    live: Live = None,
    method: Annotated[str, Option(help="landmark, ferrara, styledemorpher or dmfp.")] = "landmark",
    factor: Annotated[
        float | None, Option(help="The live person's share. Default: as much as is needed.")
    ] = None,
    force: Annotated[bool, Option("--force", help="Demorph whatever the verdict is.")] = False,
    pairs: Annotated[
        Path | None, Option(metavar="FILE", help="A CSV with the columns document and live.")
    ] = None,
    model: ModelFolder = None,
    matcher: MatcherOption = None,
    threshold: ThresholdOption = None,
    face: FaceChoice = None,
    landmarks: Landmarks = None,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Recover the second person in a morphed document. The result is a lead, not proof of identity."""
    check_two_or_pairs(document, live, pairs)
    settings = method, factor, force, model, _number_or_file(threshold)
    if pairs:
        batch = api().demorph_pairs(
            pairs, out, *settings, matcher, rule_for_lists(face, landmarks), overwrite
        )
        return finish_batch(batch, "Demorphed", json, listed=True)
    result = api().demorph(
        *chosen([document, live], face, landmarks), *settings, out, matcher, overwrite
    )
    action = "copied it unchanged"
    if result.demorphed:
        picture = (
            "the recovered face"
            if result.is_morph
            else "the face that it would hide if it were a morph"
        )
        action = f"wrote {picture}, at factor {result.factor:.2f},"
    show(
        {"out": str(out), "method": method} | result.summary(),
        json,
        f"{_verdict(result)}; {action} to {out}",
    )


def detect(
    document: Annotated[Path, Argument(help=DOCUMENT)],
    live: Live = None,
    out: Annotated[
        Path | None, Option("--out", help="Also draw both photos and the recovered face here.")
    ] = None,
    model: Annotated[
        str | None, Option(metavar="DIR", help="A detector that needs no live capture.")
    ] = None,
    eye: EyeSide = "left",
    matcher: MatcherOption = None,
    threshold: ThresholdOption = None,
    face: FaceChoice = None,
    landmarks: Landmarks = None,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Say whether a document photo is a morph: against a live capture, or alone with --model."""
    photos = chosen([document, live], face, landmarks)
    verdict = api().detect(*photos, _number_or_file(threshold), out, model, eye, matcher, overwrite)
    show(dataclasses.asdict(verdict), json, _verdict(verdict))


def trace(
    document: Annotated[Path, Argument(help=DOCUMENT)],
    gallery: Annotated[
        str, Option(metavar="DATASET", help="Your enrolled photos: a folder, or a CSV.")
    ],
    live: Live = None,
    top: Annotated[int, Option(help="How many people to list.")] = 5,
    matcher: MatcherOption = None,
    threshold: ThresholdOption = None,
    face: FaceChoice = None,
    landmarks: Landmarks = None,
    json: Json = False,
) -> None:
    """Search enrolled photos for the people in a document. A candidate is a lead, not proof of identity."""
    result = api().trace(
        *chosen([document, live], face, landmarks),
        gallery,
        top,
        matcher,
        _number_or_file(threshold),
    )
    for cause in list(result.failed.values())[:MOST_LISTED]:
        note(f"not searched: {cause}")
    lines = [f"{result.verdict}: {result.reason}"]
    if result.presenter:
        lines.append(f"The live capture matches {result.presenter.subject}.")
    searched = (
        f"{result.searched} of {result.searched + len(result.failed)}"
        if result.failed
        else result.searched
    )
    lines.append(f"Leads among {searched} photos, by {result.matcher} {result.metric}:")
    for rank, each in enumerate(result.candidates, 1):
        lines.append(
            f"{rank:3}  {each.score:6.3f}  {'match' if each.match else 'no match':8}  {each.subject}  {each.path}"
        )
    show(dataclasses.asdict(result), json, "\n".join(lines))


def _number_or_file(text: str | None) -> float | Path | None:
    if text is None:
        return None
    try:
        return float(text)
    except ValueError:
        if not Path(text).is_file():
            raise InputError(
                f"--threshold {text}: is neither a number with a decimal point nor a file"
            ) from None
        return Path(text)


def _verdict(result: Any) -> str:
    if result.verdict == "different_person":
        return f"different_person: the {result.matcher} score of the two photos is {result.match_score:.3f}"
    rule = f"threshold {result.threshold:.3g}"
    if result.genuine_threshold != result.threshold:
        rule = f"genuine up to {result.genuine_threshold:.3g}, a morph above {result.threshold:.3g}"
    return f"{result.verdict}: score {result.morph_score:.3f}, {rule}" + (
        f" ({result.matcher})" if result.matcher else ""
    )
