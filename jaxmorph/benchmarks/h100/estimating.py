"""Estimates benchmarks for H100s that are not there."""

import collections
import contextlib
import dataclasses
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from jax.sharding import Mesh

from jaxmorph import backend
from jaxmorph.benchmarks import stand_ins
from jaxmorph.benchmarks.calls import Call, Setting
from jaxmorph.benchmarks.catalogue import BENCHMARKS
from jaxmorph.benchmarks.h100 import compiler
from jaxmorph.benchmarks.h100.kernels import OPERATIONS_A_SECOND, Kernel, kernels_of
from jaxmorph.benchmarks.timing import Timing
from jaxmorph.io.claims import Claim, claim_folder
from jaxmorph.progress import note

LONGEST_KERNELS = 20


@dataclasses.dataclass
class EstimatedTiming(Timing):
    """A row of `jaxmorph bench --target`."""

    kernels: int = 0
    seconds_by_kind: dict[str, float] = dataclasses.field(default_factory=dict)
    longest_kernels: dict[str, float] = dataclasses.field(default_factory=dict)  # their seconds


@dataclasses.dataclass
class Priced:
    """The kernels of one or more programs. Each is launched as often as an average step does."""

    kernels: list[Kernel]
    memory_bytes: int  # of the largest program, on each device
    texts: dict[str, str]  # the optimised programs, by their functions' names

    @property
    def seconds(self) -> float:
        return sum(kernel.seconds for kernel in self.kernels)

    def seconds_by(self, label: Callable[[Kernel], str]) -> dict[str, float]:
        """The time of the kernels with each label, the longest first."""
        totals: dict[str, float] = collections.defaultdict(float)
        for kernel in self.kernels:
            totals[label(kernel)] += kernel.seconds
        return dict(sorted(totals.items(), key=lambda item: -item[1]))


def price(calls: list[Call]) -> Priced:
    """Compiles calls whose arguments are on `AbsentDevices`."""
    priced = Priced(kernels=[], memory_bytes=0, texts={})
    for call in calls:
        compilation = compiler.compile_for(call.function, call.arguments)
        priced.kernels += kernels_of(compilation.text, launches=call.share)
        priced.memory_bytes = max(priced.memory_bytes, compilation.memory_bytes)
        priced.texts[call.function.__name__] = compilation.text
    return priced


def estimate_benchmarks(
    names: Sequence[str],
    target: str,
    batch_per_device: int | None,
    hlo_folder: Path | None,
    overwrite: bool,
) -> list[EstimatedTiming]:
    """With an `hlo_folder`, each optimised program is written there."""
    mesh = compiler.mesh_of(target)
    with contextlib.ExitStack() as resources:
        claim = None
        if hlo_folder is not None:
            claim = resources.enter_context(claim_folder(hlo_folder, overwrite))
            claim.check(*(hlo_folder / f"{name}.txt" for name in names))
        return [_estimate(name, mesh, batch_per_device, claim) for name in names]


def _estimate(
    name: str, mesh: Mesh, batch_per_device: int | None, claim: Claim | None
) -> EstimatedTiming:
    benchmark = BENCHMARKS[name]
    assert benchmark.calls is not None
    batch = (batch_per_device or benchmark.batch) * mesh.size

    note(f"Compiling {name} for {mesh.size} x H100 ...")
    with backend.accelerator_forms():
        precision = np.dtype(backend.compute_dtype()).name
        calls = benchmark.calls(Setting(compiler.AbsentDevices(mesh), batch, stand_ins.zeros))
        started = time.perf_counter()
        priced = price(calls)
    compile_seconds = time.perf_counter() - started
    if claim is not None:
        _write_programs(name, priced.texts, claim)

    operations = sum(kernel.launches * kernel.operations for kernel in priced.kernels)
    by_source = priced.seconds_by(lambda kernel: kernel.source)
    return EstimatedTiming(
        work=name,
        device=f"{mesh.size} x H100",
        precision=precision,
        batch=batch,
        seconds=priced.seconds,
        images_per_second=batch / priced.seconds,
        compile_seconds=compile_seconds,
        memory_gb=priced.memory_bytes / 1e9,
        share_of_limit=operations / priced.seconds / OPERATIONS_A_SECOND,
        estimated=True,
        kernels=round(sum(kernel.launches for kernel in priced.kernels)),
        seconds_by_kind=priced.seconds_by(lambda kernel: kernel.kind),
        longest_kernels=dict(list(by_source.items())[:LONGEST_KERNELS]),
    )


def _write_programs(name: str, texts: dict[str, str], claim: Claim) -> None:
    """The first is `NAME.txt`. A step's further programs are `NAME.FUNCTION.txt`."""
    for index, (function, text) in enumerate(texts.items()):
        stem = name if index == 0 else f"{name}.{function}"
        with claim.writing(claim.folder / f"{stem}.txt") as draft:
            draft.write_text(text)
