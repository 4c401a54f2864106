"""Commands that make, undo and detect morphs."""

import dataclasses
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import jaxmorph
from jaxmorph.cli.options import EyeSide, Json, ModelFolder, Threshold, api
from jaxmorph.cli.output import finish_batch, show
from jaxmorph.errors import InputError

Out = Annotated[Path, Option("--out", help="The picture to write (.png or .jpg); with --pairs, a folder.")]
Document = Annotated[Path | None, Argument(help="The photo in the identity document.")]
Live = Annotated[Path | None, Argument(help="A trusted photo of the person who presents it.")]


def _check_two_or_pairs(first: Path | None, second: Path | None, pairs: Path | None) -> None:
    if (first is None, second is None) != (pairs is not None,) * 2:
        raise InputError("give either two photos or --pairs FILE")


def morph(
    out: Out,
    a: Annotated[Path | None, Argument(help="The first photo; for splice, the criminal's.")] = None,
    b: Annotated[Path | None, Argument(help="The second; for splice, the accomplice's, which gives the frame.")] = None,
    method: Annotated[
        str, Option(help="landmark, splice, stylegan, diffae, wafusion, doomgan or ocular-landmark.")
    ] = "landmark",
    alpha: Annotated[float, Option(help="B's share.")] = 0.5,
    shape_alpha: Annotated[float | None, Option(help="B's share of the shape, if not --alpha.")] = None,
    swap_parts: Annotated[bool, Option("--swap-parts", help="splice: A's eyes and nose, and B's mouth.")] = False,
    size: Annotated[int | None, Option(help="landmark (512), ocular-landmark (256): the side of the result.")] = None,
    solver: Annotated[str | None, Option(help="diffae, wafusion: second-order (default), or the paper's ddim.")] = None,
    encode_steps: Annotated[int | None, Option(help="diffae, wafusion: network calls from a photo to noise.")] = None,
    decode_steps: Annotated[int | None, Option(help="diffae, wafusion: network calls from noise to the morph.")] = None,
    depth: Annotated[int | None, Option(help="second-order: the timestep, below 1000, at which to mix.")] = None,
    averaging: Annotated[bool | None, Option(help="diffae, wafusion: the averaging block. Default: on.")] = None,
    levels: Annotated[int | None, Option(help="wafusion: Haar levels; each doubles the side. Default: 1.")] = None,
    all_bands: Annotated[bool, Option("--all-bands", help="wafusion: morph the detail bands too.")] = False,
    eye: Annotated[str | None, Option(help="Which eye to cut from face photos: left (default) or right.")] = None,
    groups: Annotated[str | None, Option(help="ocular-landmark: of eye,iris,center,extension.")] = None,
    cloning: Annotated[bool | None, Option(help="ocular-landmark: seamless cloning. Default: on.")] = None,
    heatmap_sigma: Annotated[float | None, Option(help="doomgan: in pixels. Default: as in training.")] = None,
    pairs: Annotated[
        Path | None, Option(metavar="FILE", help="A CSV with a and b, or subject_a and subject_b.")
    ] = None,
    dataset: Annotated[Path | None, Option(help="Where the pairs are looked up. Default: beside their list.")] = None,
    model: ModelFolder = None,
    json: Json = False,
) -> None:
    """Blend two people's photos into one."""
    _check_two_or_pairs(a, b, pairs)
    options = {"size": size, "shape_alpha": shape_alpha, "swap_parts": swap_parts, "solver": solver, "depth": depth}
    options |= {"encode_steps": encode_steps, "decode_steps": decode_steps, "averaging": averaging, "levels": levels}
    options |= {
        "all_bands": all_bands,
        "eye": eye,
        "groups": groups,
        "cloning": cloning,
        "heatmap_sigma": heatmap_sigma,
    }
    verbs = jaxmorph if method in ("landmark", "splice") else api()  # those two need no JAX
    if pairs:
        return finish_batch(
            verbs.morph_pairs(pairs, out, method, alpha, model, dataset, **options), "Morphed", json, listed=True
        )
    verbs.morph(a, b, method, alpha, model, out, **options)
    show({"out": str(out), "method": method, "alpha": alpha}, json, f"Wrote {out}")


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
    _check_two_or_pairs(document, live, pairs)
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
