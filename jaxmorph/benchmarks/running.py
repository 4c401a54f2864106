"""Runs the works that `jaxmorph bench` is asked for."""

from collections.abc import Sequence
from pathlib import Path

from jaxmorph import backend
from jaxmorph.benchmarks.h100.estimating import estimate_work
from jaxmorph.benchmarks.timing import Timing, time_work
from jaxmorph.benchmarks.works import WORKS
from jaxmorph.errors import InputError
from jaxmorph.progress import note

DEFAULT_WORKS = ("synthesis", "inversion", "train_step")
DEFAULT_ON_CPU = ("synthesis", "matching")  # the others take minutes there, and up to 8 GB


def run(
    names: Sequence[str] | None,
    batch: int | None,
    repeats: int,
    target: str | None = None,
    hlo: Path | None = None,
) -> list[Timing]:
    """`batch` is for each device."""
    if hlo is not None and target is None:
        raise InputError("--hlo goes with --target")
    results: list[Timing] = []
    for name in _chosen(list(names or ()), target):
        if target is None:
            note(f"Timing {name} ...")
            results.append(time_work(name, batch, repeats))
        else:
            results.append(estimate_work(name, target, batch, hlo))
    return results


def _chosen(names: list[str], target: str | None) -> Sequence[str]:
    if names == ["all"]:
        return [name for name, work in WORKS.items() if work.calls or target is None]
    for name in names:
        if name not in WORKS:
            raise InputError(f"work {name}: choose from all, {', '.join(WORKS)}")
    if names:
        return names
    if target is None and backend.on_cpu():
        note("On a CPU only the quick works run unless named: train_step takes minutes and 8 GB.")
        return DEFAULT_ON_CPU
    return DEFAULT_WORKS
