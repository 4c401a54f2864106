"""Times benchmarks on the devices that are present."""

import dataclasses
import resource
import statistics
import sys
import time
from typing import NamedTuple

import jax
import numpy as np
from jax.sharding import Mesh

from jaxmorph import backend
from jaxmorph.benchmarks import stand_ins
from jaxmorph.benchmarks.arithmetic import arithmetic_limit, count_operations
from jaxmorph.benchmarks.calls import Call, Setting
from jaxmorph.benchmarks.catalogue import BENCHMARKS
from jaxmorph.benchmarks.h100.compiler import bytes_held
from jaxmorph.benchmarks.hosted import HostedJob
from jaxmorph.training.distributed.parallel import Parallel, all_devices


@dataclasses.dataclass
class Timing:
    """A row of `jaxmorph bench`. The fields are its JSON keys."""

    work: str  # the benchmark's name
    device: str
    precision: str
    batch: int
    seconds: float
    images_per_second: float
    compile_seconds: float
    memory_gb: float  # of one program on one device; for a hosted job, the peak so far
    share_of_limit: float  # of the rate that the devices reach on a large matrix product
    estimated: bool = False


class Cost(NamedTuple):
    seconds: float
    compile_seconds: float
    memory_bytes: float


def time_benchmark(name: str, batch_per_device: int | None, repeats: int) -> Timing:
    benchmark = BENCHMARKS[name]
    if benchmark.hosted:
        mesh = Mesh(jax.local_devices()[:1], (backend.BATCH_AXIS,))
    else:
        mesh = all_devices()
    batch = (batch_per_device or backend.inference_batch(benchmark.batch)) * mesh.size

    calls = []
    if benchmark.calls:
        calls = benchmark.calls(Setting(Parallel(mesh), batch, stand_ins.random_values))
    operations = 0.0
    for call in calls:
        operations += call.share * count_operations(call.function.trace(*call.arguments).jaxpr)

    if benchmark.hosted:
        cost = _time_job(benchmark.hosted(batch), repeats)
    else:
        cost = _time_calls(calls, repeats)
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


def _time_calls(calls: list[Call], repeats: int) -> Cost:
    seconds = 0.0
    compile_seconds = 0.0
    memory_bytes = 0
    state = calls[0].arguments[0]  # a step donates it, so each call takes the last one's
    for call in calls:
        inputs = call.arguments[1:]
        started = time.perf_counter()
        compiled = call.function.lower(state, *inputs).compile()
        compile_seconds += time.perf_counter() - started
        memory_bytes = max(memory_bytes, bytes_held(compiled))

        durations = []
        for _ in range(1 + repeats):
            started = time.perf_counter()
            result = jax.block_until_ready(compiled(state, *inputs))
            durations.append(time.perf_counter() - started)
            if call.carries_state:
                state = result[0]
        seconds += call.share * statistics.median(durations[1:])  # the first call warms up
    return Cost(seconds, compile_seconds, memory_bytes)


def _time_job(job: HostedJob, repeats: int) -> Cost:
    """The first run compiles too, so what it takes beyond the others counts as compiling."""
    durations = []
    for _ in range(1 + repeats):
        started = time.perf_counter()
        job()
        durations.append(time.perf_counter() - started)
    seconds = statistics.median(durations[1:])
    return Cost(seconds, max(durations[0] - seconds, 0), _peak_bytes())


def _peak_bytes() -> int:
    """The accelerator's, or else this process's."""
    device_statistics = jax.local_devices()[0].memory_stats()
    if device_statistics:
        return device_statistics["peak_bytes_in_use"]
    unit = 1 if sys.platform == "darwin" else 1024
    return unit * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
