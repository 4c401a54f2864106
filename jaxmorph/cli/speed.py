"""The speed table."""

import dataclasses
from typing import Annotated

from typer import Argument, Option

from jaxmorph.cli.options import Json, api
from jaxmorph.cli.output import show


def bench(
    works: Annotated[list[str] | None, Argument(help="all, or works such as synthesis and train_step.")] = None,
    batch: Annotated[
        int | None, Option(min=1, help="Images per device. Default: the work's own, or 1 on a CPU.")
    ] = None,
    repeats: Annotated[int, Option(min=1, help="Timed runs; the median counts.")] = 5,
    json: Json = False,
) -> None:
    """Time paper-size networks, with random weights, on the devices that are present."""
    api()
    from jaxmorph.benchmarks import run

    results = run(works, batch, repeats)
    layout = "{:<21}{:>6}{:>10}{:>10}{:>11}{:>11}{:>10}".format
    header = layout("work", "batch", "images/s", "s a call", "compile s", "memory GB", "of limit")
    rows = [
        layout(
            r.work,
            r.batch,
            f"{r.images_per_second:.3g}",
            f"{r.seconds:.3f}",
            f"{r.compile_seconds:.0f}",
            f"{r.memory_gb:.1f}",
            f"{r.share_of_limit:.0%}",
        )
        for r in results
    ]
    table = "\n".join([f"{results[0].device}, {results[0].precision}", header, *rows])
    show({"results": list(map(dataclasses.asdict, results))}, json, table)
