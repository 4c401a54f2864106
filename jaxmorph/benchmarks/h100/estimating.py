"""Estimates works for H100s that are not there."""

import collections
import dataclasses
import time
from pathlib import Path

import numpy as np

from jaxmorph import backend
from jaxmorph.benchmarks import stand_ins
from jaxmorph.benchmarks.h100 import compiler as h100
from jaxmorph.benchmarks.h100 import kernels
from jaxmorph.benchmarks.timing import Timing
from jaxmorph.benchmarks.works import WORKS, Call, Setting
from jaxmorph.errors import InputError
from jaxmorph.io import files
from jaxmorph.progress import note

LONGEST = 20


@dataclasses.dataclass
class Estimate(Timing):
    kernels: int = 0
    seconds_by_kind: dict[str, float] = dataclasses.field(default_factory=dict)
    longest_kernels: dict[str, float] = dataclasses.field(
        default_factory=dict
    )  # seconds, by source


@dataclasses.dataclass
class Priced:
    """Several programs, each counted by the share of steps that run it."""

    kernels: list[tuple[float, kernels.Kernel]]
    memory_bytes: int
    texts: dict[str, str]  # by function name

    @property
    def seconds(self) -> float:
        return sum(share * kernel.seconds for share, kernel in self.kernels)

    def seconds_by(self, field: str, most: int | None = None) -> dict[str, float]:
        totals = collections.Counter[str]()
        for share, kernel in self.kernels:
            totals[getattr(kernel, field)] += share * kernel.seconds  # type: ignore[assignment]
        return dict(totals.most_common(most))


def price(calls: list[Call]) -> Priced:
    priced = Priced([], 0, {})
    for call in calls:
        compilation = h100.compile_for(call.function, call.arguments)
        priced.kernels += [(call.share, kernel) for kernel in kernels.kernels_of(compilation.text)]
        priced.memory_bytes = max(priced.memory_bytes, compilation.memory_bytes)
        priced.texts[call.function.__name__] = compilation.text
    return priced


def estimate_work(
    name: str, target: str, batch_per_device: int | None, hlo: Path | None
) -> Estimate:
    work, mesh = WORKS[name], h100.mesh_of(target)
    if work.calls is None:
        raise InputError(
            f"work {name}: runs on the host, so there is nothing to compile for {target}"
        )
    batch = (batch_per_device or work.batch) * mesh.size
    note(f"Compiling {name} for {mesh.size} x H100 ...")
    with backend.accelerator_forms():
        precision = np.dtype(backend.compute_dtype()).name
        calls = work.calls(Setting(h100.Absent(mesh), batch, stand_ins.zeros))
        started = time.perf_counter()
        priced = price(calls)
    if hlo is not None:
        for index, (function, text) in enumerate(priced.texts.items()):
            files.write_text(hlo / (f"{name}.{function}.txt" if index else f"{name}.txt"), text)
    operations = sum(
        share * kernel.launches * kernel.operations for share, kernel in priced.kernels
    )
    return Estimate(
        work=name,
        device=f"{mesh.size} x H100",
        precision=precision,
        batch=batch,
        seconds=priced.seconds,
        images_per_second=batch / priced.seconds,
        compile_seconds=time.perf_counter() - started,
        memory_gb=priced.memory_bytes / 1e9,
        share_of_limit=operations / priced.seconds / kernels.OPERATIONS_A_SECOND,
        estimated=True,
        kernels=round(sum(share * kernel.launches for share, kernel in priced.kernels)),
        seconds_by_kind=priced.seconds_by("kind"),
        longest_kernels=priced.seconds_by("source", LONGEST),
    )
