"""`jaxmorph metrics`: measures from score files."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import jaxmorph
from jaxmorph.cli.options import Json, Overwrite
from jaxmorph.cli.output import show

Format = Annotated[
    str | None,
    Option("--format", help="map, mvr, bob, nist or plain. Default: told from the file."),
]
Column = Annotated[
    str | None,
    Option(
        metavar="NAME_OR_NUMBER", help="The scores' column, from 1. Default: told from the file."
    ),
]
Empty = Annotated[
    str | None,
    Option(
        metavar="failed|absent",
        help="What the attempts are that a map file's empty last cells stand for.",
    ),
]

app = typer.Typer(
    help="Metrics from the field's score files.", no_args_is_help=True, rich_markup_mode=None
)


def _lines(result: dict[str, Any], prefix: str = "") -> str:
    def line(name: str, value: Any) -> str:
        if isinstance(value, dict):
            return _lines(value, f"{prefix}{name} ")
        return f"{prefix}{name}: " + (
            "too few scores"
            if value is None
            else f"{value:.6g}"
            if isinstance(value, float)
            else str(value)
        )

    return "\n".join(
        line(name, value)
        for name, value in result.items()
        if value is not None or not name.endswith("_rate")
    )


@app.command("map")
def map_matrix(
    score_dir: Annotated[
        Path, Argument(help="A folder with one <system>.txt for each recognition system.")
    ],
    thresholds: Annotated[
        Path,
        Option(metavar="FILE", help='Such as {"dlib": [0.51, false]}; true means a similarity.'),
    ],
    out: Annotated[
        Path | None, Option("--out", metavar="DIR", help="Also write MAP.txt and MAPCount.txt.")
    ] = None,
    form: Format = None,
    empty: Empty = None,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """The morphing attack potential: attempts down, systems across."""
    result = jaxmorph.map_matrix(score_dir, thresholds, out, form, empty, overwrite)
    rows = [
        f"{number:>3}" + "".join(f"{share:>8.1%}" for share in row)
        for number, row in enumerate(result["map"], 1)
    ]
    heading = "   " + "".join(f"{count:>8}" for count in range(1, len(result["systems"]) + 1))
    show(result, json, "\n".join([heading, *rows, f"{result['morphs']} morphs"]))


@app.command()
def mmpmr(
    files: Annotated[
        list[Path], Argument(help="The morphs' scores, and any files of bona fide scores.")
    ],
    threshold: Annotated[float | None, Option(help="A tie is no match.")] = None,
    fmr: Annotated[float | None, Option(help="Set the threshold at this false match rate.")] = None,
    distance: Annotated[
        bool | None,
        Option(
            "--distance/--similarity",
            help="Low or high scores match. Default: as the files state, or else high.",
        ),
    ] = None,
    form: Format = None,
    column: Column = None,
    empty: Empty = None,
    json: Json = False,
) -> None:
    """MMPMR (MinMax and ProdAvg), FMMPMR and RMMR."""
    result = jaxmorph.mmpmr(
        *files,
        threshold=threshold,
        fmr=fmr,
        distance=distance,
        form=form,
        column=column,
        empty=empty,
    )
    show(result, json, _lines(result))


@app.command()
def mad(
    morphs: Annotated[
        Path, Argument(help="The morphs' scores, or a file that labels both classes.")
    ],
    genuine: Annotated[Path | None, Argument(help="The genuine documents' scores.")] = None,
    threshold: Annotated[float | None, Option(help="Also give APCER and BPCER here.")] = None,
    low_means_morph: Annotated[
        bool | None,
        Option(
            "--low-means-morph/--high-means-morph",
            help="Default: as the files state; else high, but low in bob's.",
        ),
    ] = None,
    trust_direction: Annotated[
        bool,
        Option(
            "--trust-direction", help="Keep the stated direction although the AUC is under 0.5."
        ),
    ] = False,
    form: Format = None,
    column: Column = None,
    json: Json = False,
) -> None:
    """A detector's D-EER, AUC, BPCER at APCER and the reverse."""
    result = jaxmorph.mad(
        morphs, genuine, threshold, low_means_morph, form, column, trust_direction
    )
    show(result, json, _lines(result))


@app.command()
def convert(
    file: Path,
    to: Annotated[str, Option(help="map, mvr, bob, nist or plain.")],
    out: Annotated[Path, Option("--out", metavar="FILE")],
    form: Format = None,
    column: Column = None,
    empty: Empty = None,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Write a score file in another tool's format."""
    jaxmorph.convert_scores(file, out, to, form, column, empty, overwrite)
    show({"out": str(out), "format": to}, json, f"Wrote {out}")
