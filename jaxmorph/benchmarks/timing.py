"""Times works on the devices that are present."""

import dataclasses
import resource
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxmorph import backend
from jaxmorph.benchmarks import stand_ins
from jaxmorph.benchmarks.arithmetic import arithmetic_limit, count_operations
from jaxmorph.benchmarks.h100.compiler import bytes_held
from jaxmorph.benchmarks.works import WORKS, Call, Setting
from jaxmorph.training.distributed.parallel import Parallel, all_devices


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
    estimated: bool = False


class Cost(NamedTuple):
    seconds: float
    compile_seconds: float
    memory_bytes: float


def time_work(name: str, batch_per_device: int | None, repeats: int) -> Timing:
    work = WORKS[name]
    mesh = (
        jax.sharding.Mesh(jax.local_devices()[:1], (backend.BATCH_AXIS,))
        if work.hosted
        else all_devices()
    )
    batch = (batch_per_device or backend.inference_batch(work.batch)) * mesh.size
    calls = (
        work.calls(Setting(Parallel(mesh), batch, stand_ins.random_values)) if work.calls else []
    )
    operations = sum(
        call.share * count_operations(call.function.trace(*call.arguments).jaxpr) for call in calls
    )
    cost = _time_hosted(work.hosted(batch), repeats) if work.hosted else _time_calls(calls, repeats)
    return Timing(
        work=name,
        device=f"{mesh.size} x {jax.devices()[0].device_kind}",
        precision=np.dtype(backend.compute_dtype()).name,
        batch=batch,
        seconds=cost.seconds,
        images_per_second=batch / cost.seconds,
        compile_seconds=cost.compile_seconds,
        memory_gb=cost.memory_bytes / 1e9,
        share_of_limit=operations / cost.seconds / (arithmetic_limit() * mesh.size),
    )


def _duration(call: Callable[[], Any]) -> float:
    started = time.perf_counter()
    jax.block_until_ready(call())
    return time.perf_counter() - started


def _time_calls(calls: list[Call], repeats: int) -> Cost:
    seconds = compile_seconds = memory = 0.0
    first = calls[0].arguments[0]
    for call in calls:
        started = time.perf_counter()
        compiled = call.function.lower(first, *call.arguments[1:]).compile()
        compile_seconds += time.perf_counter() - started
        memory = max(memory, bytes_held(compiled))
        durations = []
        for _ in range(1 + repeats):
            started = time.perf_counter()
            result = jax.block_until_ready(compiled(first, *call.arguments[1:]))
            durations.append(time.perf_counter() - started)
            if call.carries_state:
                first = result[0]
        seconds += call.share * statistics.median(durations[1:])  # the first call warms up
    return Cost(seconds, compile_seconds, memory)


def _time_hosted(call: Callable[[], Any], repeats: int) -> Cost:
    first, *rest = (_duration(call) for _ in range(1 + repeats))
    seconds = statistics.median(rest)
    resident = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (
        1 if sys.platform == "darwin" else 1024
    )
    peak = (jax.local_devices()[0].memory_stats() or {}).get("peak_bytes_in_use", resident)
    return Cost(seconds, max(first - seconds, 0), peak)
