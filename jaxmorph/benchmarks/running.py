"""Runs the benchmarks that `jaxmorph bench` is asked for."""

from collections.abc import Sequence
from pathlib import Path

from jaxmorph import backend
from jaxmorph.benchmarks.catalogue import BENCHMARKS
from jaxmorph.benchmarks.h100.estimating import estimate_benchmarks
from jaxmorph.benchmarks.timing import Timing, time_benchmark
from jaxmorph.errors import InputError
from jaxmorph.progress import note

DEFAULTS = ("synthesis", "inversion", "train_step")
DEFAULTS_ON_A_CPU = ("synthesis", "matching")  # the others take minutes there, and up to 8 GB


def run_benchmarks(
    names: Sequence[str],
    batch_per_device: int | None,
    repeats: int,
    target: str | None = None,
    hlo_folder: Path | None = None,
    overwrite: bool = False,
) -> Sequence[Timing]:
    """Times the benchmarks here or, with a `target`, estimates them for it."""
    if hlo_folder is not None and target is None:
        raise InputError("--hlo goes with --target")
    chosen = _chosen(list(names), target)
    if target is not None:
        return estimate_benchmarks(chosen, target, batch_per_device, hlo_folder, overwrite)

    timings = []
    for name in chosen:
        note(f"Timing {name} ...")
        timings.append(time_benchmark(name, batch_per_device, repeats))
    return timings


def _chosen(names: list[str], target: str | None) -> Sequence[str]:
    """The benchmarks to run: those named, all that can run for `all`, or else the defaults."""
    if names == ["all"]:
        return [name for name, each in BENCHMARKS.items() if each.calls or target is None]
    for name in names:
        if name not in BENCHMARKS:
            raise InputError(f"work {name}: choose from all, {', '.join(BENCHMARKS)}")
        if target is not None and BENCHMARKS[name].calls is None:
            raise InputError(f"work {name}: runs on the host, so there is nothing to compile")
    if names:
        return names
    if target is None and backend.on_cpu():
        note("On a CPU only the quick works run unless named: train_step takes minutes and 8 GB.")
        return DEFAULTS_ON_A_CPU
    return DEFAULTS
