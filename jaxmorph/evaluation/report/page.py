"""`report.html`: one page that needs no other file and runs no script."""

import base64
import io
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import jinja2
import numpy as np
from PIL import Image

from jaxmorph.evaluation.report.examples import Strip
from jaxmorph.evaluation.report.plots import plots
from jaxmorph.evaluation.results import EvaluationResults, ResultRow
from jaxmorph.io import files

TEMPLATE = "report.html.j2"
NO_TABLES = ("curves", "failures")  # the other lists in the results are tables
JPEG_QUALITY = 90

ACRONYMS = (
    {"mmpmr", "fmmpmr", "rmmr", "map", "fmr", "fnmr"}  # of attacks
    | {"auc", "eer", "apcer", "bpcer"}  # of detection
    | {"dci", "dai", "dli"}  # of demorphing
    | {"ssim", "lpips", "l2", "ir"}  # of quality
)
HEADINGS = {
    "mmpmr_prodavg": "ProdAvg",
    "d_eer": "D-EER",
    "bpcer_at_apcer": "BPCER at APCER",
    "apcer_at_bpcer": "APCER at BPCER",
    "target_rate": "FMR set",
    "achieved_rate": "FMR achieved",
    "accuracy": "restored",
    "factor": "criminal's share",
}

# The columns by how their numbers are shown. Any other gets three decimals.
PERCENTAGES = (
    {"mmpmr", "mmpmr_prodavg", "fmmpmr", "rmmr", "map", "fnmr"}
    | {"eer", "d_eer", "apcer", "bpcer", "bpcer_at_apcer", "apcer_at_bpcer", "self_morphs_flagged"}
    | {"called_genuine", "called_morph", "called_undecided", "called_different_person"}
    | {"accuracy", "changed", "still_match", "factor_within_a_tenth", "rank_1", "rank_5"}
)
SMALL_RATES = {"fmr", "target_rate", "achieved_rate"}
FOUR_DIGITS = {"factor", "value", "threshold"}

# These columns become a warning at the end of their row.
MARKS = {
    "matcher_in_loss": "matcher in its loss",
    "trained_people": "trained on {} of these people",
    "method_in_training": "fitted on this method",
    "too_few_scores": "too few people",
}
HIDDEN = {"is_similarity", "too_few_for", "pairs_of_people", *MARKS}


class Cell(NamedTuple):
    text: str
    small_print: str = ""


class TableRow(NamedTuple):
    cells: list[Cell]
    warning: str


class ShownTable(NamedTuple):
    headings: list[str]
    rows: list[TableRow]


def write_report(path: Path, results: EvaluationResults, strips: Sequence[Strip]) -> None:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["jpeg"] = _jpeg_address
    environment.filters["png"] = _png_address

    tables = {"models": _table(results["provenance"]["models"])}
    for name, rows in results.items():
        if isinstance(rows, list) and rows and name not in NO_TABLES:
            tables[name] = _table(rows)

    template = environment.get_template(TEMPLATE)
    page = template.render(results=results, tables=tables, plots=plots(results), strips=strips)
    files.write_text(path, page)


def _png_address(data: bytes) -> str:
    return f"data:image/png;base64,{base64.b64encode(data).decode()}"


def _jpeg_address(photo: np.ndarray) -> str:
    file = io.BytesIO()
    Image.fromarray(photo).save(file, "JPEG", quality=JPEG_QUALITY)
    return f"data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}"


def _table(rows: list[ResultRow]) -> ShownTable:
    """A column that says nothing in any row is left out."""
    columns = []
    for column in dict.fromkeys(column for row in rows for column in row):
        has_content = any(row.get(column) not in (None, "none") for row in rows)
        if has_content and column not in HIDDEN:
            columns.append(column)

    shown = []
    for row in rows:
        cells = [_cell(column, row.get(column)) for column in columns]
        warnings = [text.format(row[column]) for column, text in MARKS.items() if row.get(column)]
        shown.append(TableRow(cells, ", ".join(warnings)))
    return ShownTable([_heading(column) for column in columns], shown)


def _heading(column: str) -> str:
    if column in ACRONYMS:
        return column.upper()
    return HEADINGS.get(column, column.replace("_", " "))


def _cell(column: str, value: dict | list | str | float | None) -> Cell:
    if isinstance(value, dict) and "count" in value:
        return _estimate_cell(column, value)
    if isinstance(value, dict):
        return _operating_points_cell(column, value)
    if isinstance(value, list):  # the MAP matrix
        lines = ["   ".join(_text(column, share) for share in line) for line in value]
        return Cell("\n".join(lines))
    return Cell(_text(column, value))


def _estimate_cell(column: str, estimate: dict) -> Cell:
    if not estimate["count"]:
        return Cell("")
    interval = f"{_text(column, estimate['low'])} to {_text(column, estimate['high'])}"
    return Cell(_text(column, estimate["value"]), f"{interval}, n={estimate['count']}")


def _operating_points_cell(column: str, points: dict[str, float | None]) -> Cell:
    """`points` has one error rate at each of several values of the other."""
    errors = ["too few" if error is None else _text(column, error) for error in points.values()]
    rates = [f"{100 * float(rate):g}%" for rate in points]
    return Cell(" / ".join(errors), "at " + " / ".join(rates))


def _text(column: str, value: str | float | None) -> str:
    if value is None:
        return ""
    if isinstance(value, str | int):
        return str(value)
    if column in SMALL_RATES:
        return f"{100 * value:.3g}%"
    if column in PERCENTAGES:
        return f"{100 * value:.1f}"
    if column in FOUR_DIGITS:
        return f"{value:.4g}"
    return f"{value:.3f}"
