"""Whether a training run fits on H100s, and how long it takes, without the weights, the data or a GPU."""

import copy
import dataclasses
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from jax.sharding import Mesh
from ml_collections import ConfigDict

from jaxmorph import backend
from jaxmorph.benchmarks import stand_ins
from jaxmorph.benchmarks.h100 import compiler as h100
from jaxmorph.benchmarks.h100.estimating import Priced, price
from jaxmorph.benchmarks.works import step_calls
from jaxmorph.data.sources.prepared import split_root
from jaxmorph.errors import InputError
from jaxmorph.io.tables.named import read_table
from jaxmorph.progress import note
from jaxmorph.training.config import batch_size_on, check_numbers, count_steps
from jaxmorph.training.task import Program
from jaxmorph.training.tasks import TASKS

MEMORY_SHARE, JAX_MEMORY_SHARE, HIGHEST_MEMORY_SHARE = "XLA_PYTHON_CLIENT_MEM_FRACTION", 0.75, 0.92
PAPER_EXAMPLES = {"restyle_id": 106_652, "styledemorpher": 36_983, "dmfp": 1_125}
ASSUMED_EXAMPLES = 100_000  # where the paper gives no number
EXAMPLE_TABLES = {"restyle_id": "images.csv", "styledemorpher": "morphs.csv", "dmfp": "morphs.csv"}


@dataclasses.dataclass
class Plan:
    target: str
    batch_size: int
    steps: int
    length_from: str
    memory_gb: float  # on each device
    usable_gb: float
    fits: bool
    step_seconds: float
    hours: float
    needs: str | None = (
        None  # a setting that the plan assumes, without which the run would be refused
    )
    would_fit: str | None = None  # the settings to add, where it does not fit and some do
    estimated: bool = True

    def describe(self) -> str:
        memory = f"{self.memory_gb:.1f} of {self.usable_gb:.1f} GB on each device"
        lines = [
            f"Estimated for {self.target}, not measured:",
            f"  memory  {memory}: {'fits' if self.fits else 'does not fit'}",
            f"  step    {self.step_seconds:.3g} s for a batch of {self.batch_size}",
            f"  run     {self.hours:.3g} hours for {self.steps:,} steps ({self.length_from})",
            "The times leave out reading the data, validation, and the links between devices.",
        ]
        if self.needs:
            lines.append(
                f"Each device needs a row of the batch, so this plan and the run take {self.needs}"
            )
        if not self.fits:
            lines.append(
                f"It fits with {self.would_fit}"
                if self.would_fit
                else "Only a smaller model would fit."
            )
        return "\n".join(lines)


def plan(config: ConfigDict, target: str) -> Plan:
    config = copy.deepcopy(config)
    check_numbers(config)
    if config.task not in TASKS:
        raise InputError(f"task {config.task}: choose from {', '.join(TASKS)}")
    devices, needs = h100.count_of(target), None
    if (
        0 < config.batch_size < devices
    ):  # a paper's batch may be too small for the machine in question
        config.batch_size = devices * config.accumulation
        needs = f"--config.batch_size={config.batch_size}"
    config.batch_size = batch_size_on(config, devices)
    mesh = h100.mesh_of(target)
    examples, length_from = _examples(config)
    config.total_steps = count_steps(config, examples)

    note(f"Compiling the step for {mesh.size} x H100 ...")
    priced = _price_step(config, mesh)
    usable = h100.MEMORY_BYTES * float(os.environ.get(MEMORY_SHARE) or JAX_MEMORY_SHARE)
    fits = priced.memory_bytes <= usable
    return Plan(
        target=f"{mesh.size} x H100",
        batch_size=config.batch_size,
        steps=config.total_steps,
        length_from=length_from,
        memory_gb=priced.memory_bytes / 1e9,
        usable_gb=usable / 1e9,
        fits=fits,
        step_seconds=priced.seconds,
        hours=priced.seconds * config.total_steps / 3600,
        needs=needs,
        would_fit=None if fits else _setting_that_fits(config, mesh, priced.memory_bytes, usable),
    )


def _price_step(config: ConfigDict, mesh: Mesh) -> Priced:
    parallel = h100.Absent(mesh, config.accumulation, config.remat, config.shard_state)
    with backend.accelerator_forms():
        inputs = stand_ins.inputs_of(config, stand_ins.zeros, use_folders=True)
        program = Program(TASKS[config.task](config, parallel, inputs), parallel, config.seed)
        return price(step_calls(program, program.abstract_state))


def _examples(config: ConfigDict) -> tuple[int, str]:
    """How many examples an epoch has, and what the run's length therefore rests on."""
    if config.total_steps or not config.epochs:
        return 0, "as set"
    epochs = f"{config.epochs:g} epochs of"
    listed = _listed_examples(config)
    if listed:
        return listed, f"{epochs} the {listed:,} examples in data.root"
    if config.task in PAPER_EXAMPLES:
        return PAPER_EXAMPLES[
            config.task
        ], f"{epochs} the paper's {PAPER_EXAMPLES[config.task]:,} examples"
    return ASSUMED_EXAMPLES, f"{epochs} an assumed {ASSUMED_EXAMPLES:,} examples"


def _listed_examples(config: ConfigDict) -> int:
    """The training rows of `data.root`, or 0 unless every entry has a table of them."""
    if not config.data.root or config.task not in EXAMPLE_TABLES:
        return 0
    tables = [
        Path(entry).expanduser() / EXAMPLE_TABLES[config.task]
        for entry in split_root(config.data.root)
    ]
    if not all(table.is_file() for table in tables):
        return 0
    methods = {
        name.strip().lower() for name in config.data.get("methods", "").split(",") if name.strip()
    }
    rows = (row for table in tables for row in read_table(table, ()))
    training = (row for row in rows if row.get("split", "train") == "train")
    return sum(not methods or row.get("method", "").lower() in methods for row in training)


def _setting_that_fits(config: ConfigDict, mesh: Mesh, needed: int, usable: float) -> str | None:
    """Each suggestion is compiled before it is made. The batch stays as it is."""
    if (
        needed <= HIGHEST_MEMORY_SHARE * h100.MEMORY_BYTES
        and usable < HIGHEST_MEMORY_SHARE * h100.MEMORY_BYTES
    ):
        return f"{MEMORY_SHARE}={HIGHEST_MEMORY_SHARE} in the environment"
    for changes in _savings(config, mesh.size, needed / usable):
        flags = " ".join(f"--config.{name}={value}" for name, value in changes.items())
        note(f"It does not fit. Trying {flags} ...")
        changed = copy.deepcopy(config)
        changed.update(changes)
        if _price_step(changed, mesh).memory_bytes <= usable:
            return flags
    return None


def _savings(config: ConfigDict, devices: int, excess: float) -> Iterator[dict[str, Any]]:
    """The cheapest first. At best, memory falls as the micro-batch does, so fewer parts than that are not tried."""
    rows = config.batch_size // devices
    batch = {"batch_size": config.batch_size}
    for parts in range(config.accumulation + 1, rows + 1):
        if rows % parts == 0 and parts >= excess * config.accumulation:
            yield batch | {"accumulation": parts}
    yield batch | {"accumulation": rows, "remat": True, "shard_state": devices > 1}
