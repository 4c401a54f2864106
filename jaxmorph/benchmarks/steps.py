"""The training steps of the `paper` presets, on made-up examples."""

import collections
import importlib
from typing import Any

import numpy as np

from jaxmorph.benchmarks import stand_ins
from jaxmorph.benchmarks.calls import Call, Setting
from jaxmorph.training.distributed.parallel import Tree
from jaxmorph.training.program import Program
from jaxmorph.training.task import Update
from jaxmorph.training.tasks import TASKS

COUNTED_STEPS = 1680  # a multiple of the usual intervals of lazy regularisers

# What the published training steps leave out, so that ours can be timed doing the same.
FIXED_CROP = {"loss": {"mask": "none"}, "weights": {"parser": "", "detector": ""}}
NO_PAIRS = {"loss": {"pairs": False, "identity_difference": False}}


def paper_step(setting: Setting, task: str, **changes: Any) -> list[Call]:
    """One step of a task's `paper` preset, with `changes` to its config."""
    program = paper_program(setting, task, **changes)
    if setting.fill is stand_ins.zeros:  # it is only compiled
        return step_calls(program, program.abstract_state)
    return step_calls(program, program.start())


def paper_program(setting: Setting, task: str, **changes: Any) -> Program:
    config = importlib.import_module(f"jaxmorph.configs.{task}").get_config("paper")
    config.update(batch_size=setting.batch, total_steps=1, **changes)
    inputs = stand_ins.inputs_of(config, setting.fill)
    return Program(TASKS[task](config, setting.parallel, inputs), setting.parallel, seed=0)


def step_calls(program: Program, state: Tree) -> list[Call]:
    """Each update of a training step, with the share of the steps that run it."""
    batch = program.parallel.put_rows(_made_up_batch(program))
    step_number = np.uint32(1)
    arguments = (state, program.frozen, batch, step_number)

    runs = collections.Counter[Update]()
    for step in range(1, COUNTED_STEPS + 1):
        runs.update(program.task.updates(step))
    return [
        Call(program.jitted(update), arguments, share=count / COUNTED_STEPS, carries_state=True)
        for update, count in runs.items()
    ]


def _made_up_batch(program: Program) -> dict[str, np.ndarray]:
    random = np.random.default_rng(0)
    batch = {}
    for name, blank in program.task.blank_example().items():
        shape = (program.task.config.batch_size, *blank.shape)
        highest = 256 if blank.dtype == np.uint8 else 1
        batch[name] = random.uniform(0, highest, shape).astype(blank.dtype)
    return batch
