"""Commands that evaluate a data set, set thresholds on it, and fit detectors to it."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from jaxmorph.cli.options import EyeSide, Json, OutFolder, Overwrite, api
from jaxmorph.cli.output import show
from jaxmorph.errors import InputError
from jaxmorph.progress import note

Dataset = Annotated[str, Argument(help="A folder, or a CSV of photos or of morphs.")]
Methods = Annotated[
    list[str] | None,
    Option("--method", help="A morpher, such as splice or wafusion:levels=2; or none. Repeatable."),
]
Models = Annotated[
    list[str] | None, Option("--model", metavar="METHOD=DIR", help="A method's model. Repeatable.")
]
Matchers = Annotated[
    list[str] | None,
    Option("--matcher", help="A name, model folder, ONNX file or CSV of scores. Repeatable."),
]


def _names(given: list[str] | None) -> list[str] | None:
    """Repeated, or separated by commas."""
    if not given:
        return None
    return [
        name.strip()
        for text in given
        for name in text.split(",")
        if name.strip().lower() not in ("", "none")
    ]


def _numbers(text: str, name: str) -> list[float]:
    try:
        return [
            float(part.strip().removesuffix("%")) / (100 if "%" in part else 1)
            for part in text.split(",")
        ]
    except ValueError as error:
        raise InputError(
            f"--{name} {text}: give numbers with decimal points, separated by commas"
        ) from error


def _models(given: list[str] | None) -> dict[str, str]:
    if odd := [text for text in given or () if "=" not in text]:
        raise InputError(f"--model {odd[0]}: give METHOD=DIR, such as wafusion={odd[0]}")
    models: dict[str, str] = {}
    for name, _, folder in (text.partition("=") for text in given or ()):
        first = models.setdefault(name.lower(), folder)
        if first != folder:
            raise InputError(
                f"--model {name}: is given twice, as {first} and {folder}; a run takes one for each method"
            )
    return models


def evaluate(
    dataset: Annotated[str, Argument(help="A folder, a CSV of photos or of morphs, or demo.")],
    out: Annotated[
        Path, Option("--out", metavar="DIR", help="The folder to write to, or to go on in.")
    ] = Path("evaluation"),
    method: Methods = None,
    demorpher: Annotated[
        list[str] | None, Option(help="Such as dmfp or landmark:factor=0.3; or none. Repeatable.")
    ] = None,
    matcher: Matchers = None,
    detector: Annotated[
        list[str] | None, Option(metavar="DIR", help="A single-image detector. Repeatable.")
    ] = None,
    model: Models = None,
    pairs: Annotated[
        Path | None, Option(metavar="FILE", help="Whom to morph. Default: the most alike.")
    ] = None,
    pair_count: Annotated[
        int | None, Option(min=1, help="How many of the most alike pairs.")
    ] = None,
    split: Annotated[
        str | None, Option(help="train, validation, test or all. Default: test, if there is one.")
    ] = None,
    factors: Annotated[str, Option(help="The criminal's shares, such as 0.3,0.5.")] = "0.5",
    fmr: Annotated[
        str, Option(help="False match rates to set thresholds at, such as 0.001,0.01.")
    ] = "0.001",
    thresholds: Annotated[
        Path | None, Option(metavar="FILE", help="From calibrate, or in the MAP tool's form.")
    ] = None,
    probe_sources: Annotated[
        bool, Option("--probe-sources", help="Probe morphs with their own sources.")
    ] = False,
    force: Annotated[
        bool, Option("--force", help="Demorph documents that are judged genuine too.")
    ] = False,
    corruptions: Annotated[
        bool,
        Option("--corruptions", help="Also demorph brightened, noisy, JPEG and resized inputs."),
    ] = False,
    inversion: Annotated[
        bool, Option("--inversion", help="Also measure inversions and self-morphs.")
    ] = False,
    by: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="Break the rates down by it. Repeatable.")
    ] = None,
    eye: EyeSide = "left",
    images: Annotated[bool, Option(help="Show example faces in the report.")] = True,
    seed: int = 0,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """From photos to morphs, scores, demorphs, detection, results.json and report.html."""
    settings: dict = {
        "methods": _names(method),
        "demorphers": _names(demorpher),
        "models": _models(model),
        "by": _names(by) or (),
    }
    settings |= {
        "matchers": matcher or (),
        "detectors": detector or (),
        "factors": _numbers(factors, "factors"),
        "fmr": _numbers(fmr, "fmr"),
    }
    settings |= {
        "pairs": pairs,
        "pair_count": pair_count,
        "split": split,
        "thresholds": thresholds,
        "eye": eye,
        "seed": seed,
    }
    settings |= {
        "probe_sources": probe_sources,
        "force": force,
        "corruptions": corruptions,
        "inversion": inversion,
        "images": images,
    }
    results = api().evaluate(dataset, out, overwrite, **settings)
    lines = [
        *results["findings"]["main"],
        *(f"Caution: {line}" for line in results["findings"]["cautions"]),
    ]
    show(results, json, "\n".join([*lines, f"Report: {out / 'report.html'}"]))


def calibrate(
    dataset: Dataset,
    matcher: Matchers = None,
    detector: Annotated[
        list[str] | None, Option(help="differential, or a model folder. Repeatable.")
    ] = None,
    fmr: Annotated[float, Option(help="The share of strangers that a matcher may accept.")] = 0.001,
    bpcer: Annotated[
        float, Option(help="The share of genuine documents that a detector may flag.")
    ] = 0.05,
    split: Annotated[str, Option(help="train, validation, test or all.")] = "all",
    eye: Annotated[
        str | None, Option(help="left or right: calibrate ocular models on that eye.")
    ] = None,
    out: Annotated[
        Path | None, Option("--out", metavar="FILE", help="Save them for evaluate --thresholds.")
    ] = None,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Set thresholds on your own genuine photos. By default, the default matcher's and the differential detector's."""
    result = api().calibrate(
        dataset, matcher or (), detector or (), fmr, bpcer, split, eye, out, overwrite
    )
    for failure in sorted(set(result["failures"]) - set(result["left_out"])):
        note(f"failed: {failure}")
    show(result, json, "\n".join(map(_threshold_line, result["thresholds"])))


def _threshold_line(row: dict) -> str:
    text = f"{row['name']}: threshold {row['value']!r} ({row['rule']})"
    if "too_few_for" in row:
        text += f", {row['source']}"
    if row["comparisons"]:
        text += f"; {row['achieved_rate']:.3%} of {row['comparisons']} scores pass it"
    if row["too_few_scores"] and row["target_rate"]:
        text += f", too few to show {100 * row['target_rate']:g}%"
    return text


def fit_detector(
    dataset: Dataset,
    out: OutFolder,
    detector: Annotated[str, Option(help="lpq-svm, hog-rf or bsif-svm.")] = "lpq-svm",
    method: Methods = None,
    model: Models = None,
    eye: EyeSide = "left",
    seed: Annotated[int, Option(min=0)] = 0,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Fit a classic single-image morph detector on a data set's training people."""
    about = (
        api()
        .fit_detector(
            dataset, out, detector, _names(method) or (), _models(model), eye, seed, overwrite
        )
        .about
    )
    scores = about["validation"]
    text = f"Wrote {detector} to {out}. On validation people, D-EER is {scores['d_eer']:.0%}"
    text += f" ({scores['morphs']} morphs, {scores['genuine']} genuine photos)"
    show(
        {"out": str(out), "detector": detector, "methods": about["methods"], "validation": scores},
        json,
        text,
    )
