"""`report.html`: one page that needs no other file and runs no script."""

import base64
import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from PIL import Image

from jaxmorph.evaluation.report.findings import Results
from jaxmorph.evaluation.report.plots import plots
from jaxmorph.io import files

HEADINGS = {
    **{
        name: name.upper()
        for name in ("mmpmr", "fmmpmr", "rmmr", "fmr", "fnmr", "auc", "eer", "apcer", "bpcer")
    },
    **{name: name.upper() for name in ("dci", "dai", "dli", "ssim", "lpips", "ir", "l2", "map")},
    "mmpmr_prodavg": "ProdAvg",
    "d_eer": "D-EER",
    "bpcer_at_apcer": "BPCER at APCER",
    "apcer_at_bpcer": "APCER at BPCER",
    "target_rate": "FMR set",
    "achieved_rate": "FMR achieved",
    "accuracy": "restored",
    "factor": "criminal's share",
}
PERCENTAGES = {
    *(
        "mmpmr",
        "mmpmr_prodavg",
        "fmmpmr",
        "rmmr",
        "fnmr",
        "eer",
        "d_eer",
        "apcer",
        "bpcer",
        "accuracy",
        "changed",
    ),
    *(
        "still_match",
        "factor_within_a_tenth",
        "self_morphs_flagged",
        "bpcer_at_apcer",
        "apcer_at_bpcer",
        "map",
    ),
    *(
        "rank_1",
        "rank_5",
        "called_genuine",
        "called_morph",
        "called_undecided",
        "called_different_person",
    ),
}
SMALL_RATES = {"fmr", "target_rate", "achieved_rate"}
MARKS = {
    "matcher_in_loss": "matcher in its loss",
    "trained_people": "trained on {} of these people",
    "method_in_training": "fitted on this method",
    "too_few_scores": "too few people",
}
HIDDEN = {"is_similarity", "too_few_for", "pairs_of_people", *MARKS}


def write_report(path: Path, results: Results, strips: Sequence[dict[str, Any]]) -> None:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"jpeg": _jpeg, "png": lambda data: _address("png", data)}
    tables = {
        name: _table(rows)
        for name, rows in results.items()
        if isinstance(rows, list) and rows and name not in ("curves", "failures")
    }
    tables["models"] = _table(results["provenance"]["models"])
    page = environment.get_template("report.html.j2").render(
        results=results, tables=tables, plots=list(plots(results)), strips=strips
    )
    files.write_text(path, page)


def _address(kind: str, data: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(data).decode()}"


def _jpeg(photo: np.ndarray) -> str:
    Image.fromarray(photo).save(picture := io.BytesIO(), "JPEG", quality=90)
    return _address("jpeg", picture.getvalue())


def _table(rows: list[dict[str, Any]]) -> dict[str, Any]:
    names = [
        name for name in dict.fromkeys(name for row in rows for name in row) if name not in HIDDEN
    ]
    names = [name for name in names if any(row.get(name) not in (None, "none") for row in rows)]
    marks = [
        ", ".join(text.format(row[name]) for name, text in MARKS.items() if row.get(name))
        for row in rows
    ]
    return {
        "headings": [HEADINGS.get(name, name.replace("_", " ")) for name in names],
        "rows": [
            ([_cell(name, row.get(name)) for name in names], mark)
            for row, mark in zip(rows, marks, strict=True)
        ],
    }


def _number(name: str, value: Any) -> str:
    if value is None or isinstance(value, str | int):
        return "" if value is None else str(value)
    return (
        f"{100 * value:.3g}%"
        if name in SMALL_RATES
        else f"{100 * value:.1f}"
        if name in PERCENTAGES
        else f"{value:.4g}"
        if name in ("factor", "value", "threshold")
        else f"{value:.3f}"
    )


def _cell(name: str, value: Any) -> tuple[str, str]:
    """The text, and what goes under it in small print."""
    if isinstance(value, dict) and "count" in value:
        interval = (
            f"{_number(name, value['low'])} to {_number(name, value['high'])}, n={value['count']}"
        )
        return _number(name, value["value"]), interval if value["count"] else ""
    if isinstance(value, dict):
        return " / ".join(
            "too few" if each is None else _number(name, each) for each in value.values()
        ), "at " + " / ".join(f"{100 * float(rate):g}%" for rate in value)
    if isinstance(value, list):
        return "\n".join("   ".join(_number(name, each) for each in row) for row in value), ""
    return _number(name, value), ""
