"""Times the works of `jaxmorph bench`."""

import dataclasses
import resource
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np

from jaxmorph import backend
from jaxmorph.benchmarks.arithmetic import arithmetic_limit, count_operations
from jaxmorph.benchmarks.works import WORKS, Compiled, Hosted
from jaxmorph.errors import InputError
from jaxmorph.progress import note
from jaxmorph.training.parallel import Parallel, all_devices

DEFAULT_WORKS = ("synthesis", "inversion", "train_step")


@dataclasses.dataclass
class Timing:
    work: str
    device: str
    precision: str
    batch: int
    seconds: float
    images_per_second: float
    compile_seconds: float
    memory_gb: float  # of one compiled program, per device; for other works, the peak of the device or process so far
    share_of_limit: float  # of the rate that the devices reach on a large matrix product


def run(names: Sequence[str] | None, batch_per_device: int | None, repeats: int) -> list[Timing]:
    names = list(WORKS) if list(names or ()) == ["all"] else names or DEFAULT_WORKS
    if unknown := [name for name in names if name not in WORKS]:
        raise InputError(f"work {unknown[0]}: choose from all, {', '.join(WORKS)}")
    parallel, limit, timings = Parallel(all_devices()), arithmetic_limit(), []
    for name in names:
        note(f"Timing {name} ...")
        make, usual, devices = WORKS[name].make, WORKS[name].batch, 1 if WORKS[name].hosted else parallel.mesh.size
        batch = (batch_per_device or backend.inference_batch(usual)) * devices
        work = make(parallel, batch)
        seconds, compiling, memory, operations = (
            _time_hosted(work, repeats) if isinstance(work, Hosted) else _time_compiled(work, repeats)
        )
        device, precision = f"{devices} x {jax.devices()[0].device_kind}", np.dtype(backend.compute_dtype()).name
        share = operations / seconds / (limit * devices)
        timings.append(Timing(name, device, precision, batch, seconds, batch / seconds, compiling, memory / 1e9, share))
    return timings


def _durations(call: Callable[[], Any], count: int) -> list[float]:
    durations = []
    for _ in range(count):
        started = time.perf_counter()
        jax.block_until_ready(call())
        durations.append(time.perf_counter() - started)
    return durations


def _time_compiled(work: Compiled, repeats: int) -> tuple[float, float, float, float]:
    arguments, started = list(work.arguments), time.perf_counter()
    traced = work.function.trace(*arguments)
    compiled = traced.lower().compile()
    compile_seconds, memory = time.perf_counter() - started, compiled.memory_analysis()

    def call() -> Any:
        result = compiled(*arguments)
        if work.carries_state:
            arguments[0] = result[0]
        return result

    held = memory.argument_size_in_bytes + memory.output_size_in_bytes - memory.alias_size_in_bytes
    seconds = statistics.median(_durations(call, 1 + repeats)[1:])  # the first call warms up
    return seconds, compile_seconds, held + memory.temp_size_in_bytes, count_operations(traced.jaxpr)


def _time_hosted(work: Hosted, repeats: int) -> tuple[float, float, float, float]:
    first, *rest = _durations(work.call, 1 + repeats)
    seconds, resident = statistics.median(rest), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    peak = (jax.local_devices()[0].memory_stats() or {}).get(
        "peak_bytes_in_use", resident * (1 if sys.platform == "darwin" else 1024)
    )
    return seconds, max(first - seconds, 0), peak, count_operations(jax.make_jaxpr(work.arithmetic or work.call)())
