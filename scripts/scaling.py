"""Measures what decides how training scales, for the tables in docs/speed.md.

python scripts/scaling.py input PREPARED_FOLDER     images a second of one core, from a folder made with --records
python scripts/scaling.py start PREPARED_FOLDER N   time and memory to the first batch, were the folder N photos long
python scripts/scaling.py collectives               the paper-size step's traffic on 8 simulated devices
python scripts/scaling.py training PREPARED_FOLDER  a starter ReStyle-ID run against its bare step
"""

import collections
import math
import re
import resource
import shutil
import sys
import tempfile
import time
from pathlib import Path

import jax
import numpy as np

from jaxmorph.data import pipeline
from jaxmorph.data.index.layouts import INDEX, PREPARED, open_photos
from jaxmorph.data.sources.photos import open_photo_set
from jaxmorph.io.tables.named import write_table

BATCH = 32


def read(entry: str, steps: int, blend: float = 0.0) -> float:
    """Images a second, after the first batch."""
    data = open_photo_set(entry, 256, Path(), blend=blend, mirror=True)
    batches = pipeline.batches(
        [data.train], [1], 0, BATCH, range(BATCH), range(1 + steps), workers=0
    )
    next(batches)
    started = time.process_time()
    return BATCH * sum(1 for _ in batches) / (time.process_time() - started)


def measure_input(folder: str) -> None:
    for name, entry, blend in (
        ("records", f"tfds:{folder}/records", 0),
        ("folder", folder, 0),
        ("blends", folder, 1),
    ):
        print(f"{name}: {read(entry, 5 if blend else 60, blend):.0f} images a CPU second")


def measure_start(folder: str, count: str) -> None:
    rows = list(open_photos(folder).rows())
    with tempfile.TemporaryDirectory() as scratch:
        (Path(scratch) / "images").symlink_to(Path(folder, "images").resolve())
        shutil.copy(Path(folder, PREPARED), scratch)
        write_table(
            Path(scratch, INDEX),
            (rows[i % len(rows)] | {"subject": str(i), "split": ""} for i in range(int(count))),
            list(rows[0]),
        )
        before, started = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.process_time()
        read(scratch, 0)
        grown = (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024
        print(
            f"{count} photos: first batch after {time.process_time() - started:.2f} CPU s; peak memory +{grown:.0f} MB"
        )


def measure_collectives() -> None:
    from jaxmorph.benchmarks import stand_ins
    from jaxmorph.benchmarks.calls import Setting
    from jaxmorph.benchmarks.steps import FIXED_CROP, paper_program
    from jaxmorph.training.distributed.parallel import Parallel, all_devices

    jax.config.update("jax_num_cpu_devices", 8)
    parallel = Parallel(all_devices())
    program = paper_program(Setting(parallel, 64, stand_ins.zeros), "restyle_id", **FIXED_CROP)
    batch = {"image": jax.ShapeDtypeStruct((64, 256, 256, 3), np.uint8, sharding=parallel.by_row)}
    step = program.jitted(program.task.updates(1)[0])
    text = (
        step.lower(program.abstract_state, program.frozen, batch, np.uint32(1)).compile().as_text()
    )
    totals: dict[tuple[str, str], list[int]] = collections.defaultdict(list)
    for line in text.splitlines():
        if match := re.search(
            r" = (.*?) (all-reduce|all-gather|reduce-scatter|all-to-all|collective-permute)\(", line
        ):
            counts = (
                math.prod(map(int, filter(None, shape.split(","))))
                for shape in re.findall(r"32\[([\d,]*)\]", match[1])
            )
            totals[match[2], "each iteration" if "while/body" in line else "once a step"].append(
                4 * sum(counts)
            )
    for (kind, when), sizes in totals.items():
        print(f"{kind}, {when}: {len(sizes)} calls, {sum(sizes) / 1e6:.2f} MB")


def measure_training(folder: str) -> None:
    from jaxmorph.configs.restyle_id import get_config

    from jaxmorph import backend
    from jaxmorph.training.distributed.parallel import Parallel, all_devices
    from jaxmorph.training.loop import train
    from jaxmorph.training.program import Program
    from jaxmorph.training.tasks import TASKS

    backend.tune_process()
    config, parallel = get_config(), Parallel(all_devices())
    config.data.root, config.total_steps, config.checkpoint_every = folder, 40, 20
    with tempfile.TemporaryDirectory() as run:
        train(config, run)
        first, last = (path.stat().st_mtime for path in sorted(Path(run, "samples").iterdir()))
    program = Program(TASKS[config.task].load(config, parallel), parallel, config.seed)
    batch = parallel.put_rows(
        {"image": np.random.default_rng(0).integers(0, 256, (4, 128, 128, 3), np.uint8)}
    )
    state, started = (
        jax.block_until_ready(program.step(program.start(), batch, 1)[0]),
        time.perf_counter(),
    )
    for step in range(20):
        state, _ = program.step(state, batch, step)
    jax.block_until_ready(state)
    print(
        f"20 steps: {time.perf_counter() - started:.1f} s bare, {last - first:.1f} s with input, logs and a checkpoint"
    )


if __name__ == "__main__":
    commands = {
        "input": measure_input,
        "start": measure_start,
        "collectives": measure_collectives,
        "training": measure_training,
    }
    if len(sys.argv) < 2 or sys.argv[1] not in commands:
        sys.exit(__doc__)
    commands[sys.argv[1]](*sys.argv[2:])  # type: ignore[operator]
