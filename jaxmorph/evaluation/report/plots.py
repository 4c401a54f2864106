"""The report's plots, as PNG files in memory."""

import io
from collections.abc import Iterator
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import ndtri

from jaxmorph.evaluation.report.findings import Results

DET_TICKS = np.array([0.001, 0.01, 0.05, 0.2, 0.5, 0.8, 0.95])
STYLE: Any = {
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "font.size": 9,
}
RATES = {
    "matcher": ("accepted: strangers or morphs", "genuine rejected"),
    "detector": ("morphs missed (APCER)", "genuine flagged (BPCER)"),
}


def plots(results: Results) -> Iterator[tuple[str, str, bytes]]:
    """Each with its section and title."""
    colours: dict[str, str] = {"strangers": "grey", "genuine": "black", "nothing": "grey"}
    thresholds = {row["name"]: row["value"] for row in reversed(results["thresholds"])}
    for plot, subject in dict.fromkeys((curve["plot"], curve["of"]) for curve in results["curves"]):
        curves = [
            curve for curve in results["curves"] if (curve["plot"], curve["of"]) == (plot, subject)
        ]
        for curve in curves:
            colours.setdefault(curve["label"], f"C{len(colours) - 3}")
        for form in ("DET", "ROC") if plot in RATES else (plot,):
            with matplotlib.rc_context(STYLE):
                figure = Figure((4.2, 3.2), dpi=130, layout="constrained")
                axes = figure.add_subplot()
                lines = [
                    _line(
                        axes,
                        form,
                        np.array(curve["x"]),
                        np.array(curve["y"]),
                        colours[curve["label"]],
                    )
                    for curve in curves
                ]
                _frame(axes, form, plot, thresholds.get(subject, 0.0))
                axes.legend(lines, [curve["label"] for curve in curves], fontsize=7, frameon=False)
                figure.savefig(picture := io.BytesIO(), format="png")
            yield plot.split()[0], f"{subject}: {form}", picture.getvalue()


def _line(axes: Axes, form: str, x: np.ndarray, y: np.ndarray, colour: str) -> Any:
    if form == "DET":  # a rate of 0 is drawn along the edge
        x, y = (ndtri(np.clip(rate, DET_TICKS[0] / 1.8, 0.98)) for rate in (x, y))
    return axes.plot(
        x,
        1 - y if form == "ROC" else y,
        color=colour,
        linewidth=1.3,
        drawstyle="steps-mid" if form == "scores" else "default",
    )[0]


def _frame(axes: Axes, form: str, plot: str, threshold: float) -> None:
    if form == "DET":
        ticks = ndtri(DET_TICKS)
        labels = [f"{100 * tick:g}" for tick in DET_TICKS]
        limits = ndtri([DET_TICKS[0] / 2.2, 0.985])
        axes.set(
            xticks=ticks,
            yticks=ticks,
            xticklabels=labels,
            yticklabels=labels,
            xlim=limits,
            ylim=limits,
        )
        axes.set(xlabel=f"{RATES[plot][0]}, %", ylabel=f"{RATES[plot][1]}, %")
    elif form == "ROC":
        axes.set(xlabel=RATES[plot][0], ylabel="genuine accepted")
    else:
        axes.axvline(threshold, color="black", linestyle=":", linewidth=1)
        axes.set(
            xlabel="score; dotted: the threshold",
            ylabel="share of scores" if form == "scores" else "share restored",
        )
    axes.grid(alpha=0.2)
