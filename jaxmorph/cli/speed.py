"""`jaxmorph bench`: the speed table."""

import dataclasses
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from jaxmorph.cli.options import Json, Overwrite, start_jax
from jaxmorph.cli.output import show

if TYPE_CHECKING:
    from jaxmorph.benchmarks.timing import Timing

ROW = "{:<22}{:>6}{:>10}{:>10}{:>11}{:>11}{:>10}"
HEADER = ROW.format("work", "batch", "images/s", "s a call", "compile s", "memory GB", "of limit")


def bench(
    works: Annotated[
        list[str] | None, Argument(help="all, or works such as synthesis and train_step.")
    ] = None,
    batch: Annotated[
        int | None, Option(min=1, help="Images per device. Default: the work's own, or 1 on a CPU.")
    ] = None,
    repeats: Annotated[int, Option(min=1, help="Timed runs; the median counts.")] = 5,
    target: Annotated[
        str | None,
        Option(metavar="h100[:N]", help="Compile for GPUs that are not here, and estimate."),
    ] = None,
    hlo: Annotated[
        Path | None, Option(metavar="DIR", help="With --target: write each optimised program here.")
    ] = None,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Time paper-size networks on the devices that are present, or estimate them for H100s."""
    start_jax()
    from jaxmorph.benchmarks.running import run_benchmarks

    results = run_benchmarks(works or (), batch, repeats, target, hlo, overwrite)
    title = f"{results[0].device}, {results[0].precision}"
    if target:
        title += ": estimated from the compiled kernels, not measured"
    table = "\n".join([title, HEADER, *map(_row, results)])
    show({"results": [dataclasses.asdict(result) for result in results]}, json, table)


def _row(result: "Timing") -> str:
    rate = result.images_per_second
    return ROW.format(
        result.work,
        result.batch,
        f"{rate:,.0f}" if rate >= 100 else f"{rate:.3g}",
        f"{result.seconds:.3g}",
        f"{result.compile_seconds:.0f}",
        f"{result.memory_gb:.1f}",
        f"{result.share_of_limit:.0%}",
    )
