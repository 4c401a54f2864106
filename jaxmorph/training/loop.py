"""The training loop, which every config shares."""

import contextlib
import copy
import dataclasses
import math
import signal
import time
from collections.abc import Iterator
from typing import Any, NamedTuple

import jax
import numpy as np
from ml_collections import ConfigDict

from jaxmorph import backend
from jaxmorph.errors import InputError, TrainingError
from jaxmorph.io import files
from jaxmorph.progress import note, track
from jaxmorph.training.config import batch_size_on, check_numbers, count_steps, data_shares
from jaxmorph.training.distributed import cluster, failures
from jaxmorph.training.distributed.parallel import Metrics, Parallel, Tree, all_devices
from jaxmorph.training.feed import Feed
from jaxmorph.training.optimization.optimizers import make_optimizer
from jaxmorph.training.program import Program
from jaxmorph.training.requirements import check_present, data_entries, describe_inputs
from jaxmorph.training.storage.checkpoints import Checkpoints
from jaxmorph.training.storage.logs import Log
from jaxmorph.training.storage.workdir import (
    DATA,
    LOCAL_FIELDS,
    WorkDirectory,
    differences,
    fields_but,
)
from jaxmorph.training.tasks import TASKS
from jaxmorph.weights.folder import save_model


class Outcome(NamedTuple):
    step: int
    stop_signal: int  # 0 if the run finished


def settled(config: ConfigDict, devices: int, earlier_batch: int = 0) -> ConfigDict:
    """A copy with its global batch size, after every check that needs no file."""
    config = copy.deepcopy(config)
    check_numbers(config)
    if config.task not in TASKS:
        raise InputError(f"task {config.task}: choose from {', '.join(TASKS)}")
    config.batch_size = (
        config.batch_size or earlier_batch
    )  # a resumed run keeps its batch, whatever the devices are now
    config.batch_size = batch_size_on(config, devices)
    # Each of these refuses its own settings.
    backend.compute_dtype(config.precision)
    make_optimizer(config)
    data_shares(config, [1] * len(data_entries(config)))
    count_steps(config, 1)
    return config


def train(config: ConfigDict, workdir: files.PathLike, profile: range = range(0)) -> Outcome:
    """Runs `config` in `workdir`, or resumes it there. A trace is written of the steps in `profile`."""
    directory = WorkDirectory(workdir)
    check_present(config)
    config = settled(config, jax.device_count(), directory.batch_size())
    parallel = Parallel(all_devices(), config.accumulation, config.remat, config.shard_state)

    with contextlib.ExitStack() as resources, failures.reported():
        cluster.on_leader(lambda: resources.enter_context(directory.claimed()))
        task = TASKS[config.task].load(config, parallel)
        weights = describe_inputs(task.inputs)
        directory.check_same_run(config.to_dict(), weights=weights)
        feed = Feed(config, parallel, task, directory.local / DATA)
        contents = feed.describe()
        directory.check_same_run(config.to_dict(), **contents)
        config.total_steps = count_steps(config, feed.examples)
        _check_same_as_leader(
            fields_but(config.to_dict(), LOCAL_FIELDS)
            | weights
            | contents["data"]
            | contents["pictures"]
        )
        program = Program(task, parallel, config.seed)
        cluster.on_leader(
            lambda: directory.write_record(config.to_dict(), weights=weights, **contents)
        )
        directory.check_shared()

        checkpoints = Checkpoints(directory.root / "checkpoints", config.keep_checkpoints)
        resources.callback(checkpoints.close)
        _check_same_as_leader({"the last checkpoint": checkpoints.latest_step()})
        log = None
        if cluster.is_leader():
            resources.callback(directory.publish)
            log = Log(
                directory.local, checkpoints.latest_step(), config.total_steps, config.batch_size
            )
            resources.callback(log.close)
        return Run(config, program, feed, directory, checkpoints, log, profile).to_end()


def _check_same_as_leader(facts: dict[str, Any]) -> None:
    """A host with a stale copy of the weights, data or settings would spoil the run without any error."""
    if changed := differences(cluster.from_leader(facts), facts):
        raise InputError(
            "; ".join(
                f"{name} is {own} here, but {other} in process 0" for name, other, own in changed
            )
        )


class Dispatched(NamedTuple):
    """A step that the devices may still be working on."""

    step: int
    metrics: Metrics
    corrupt: jax.Array
    waited: float


@dataclasses.dataclass
class Run:
    config: ConfigDict
    program: Program
    feed: Feed
    directory: WorkDirectory
    checkpoints: Checkpoints
    log: Log | None
    profile: range

    def to_end(self) -> Outcome:
        start, total = self.checkpoints.latest_step(), self.config.total_steps
        self.state, self.counts = (
            self.checkpoints.restore(self.program.abstract_state)
            if start
            else (self.program.start(), {"corrupt_photos": 0})
        )
        self.best_loss = self.checkpoints.best_loss()
        if start >= total:
            self._export(start, ["model"])
            self._say(
                f"Already trained for {start} steps. The model is in {self.directory.root / 'model'}"
            )
            return Outcome(start, 0)
        devices = self.program.parallel.mesh.devices
        self._say(
            f"{f'Resuming from step {start}' if start else 'Training'} in {self.directory.root}: {total} steps, "
            f"batch {self.config.batch_size}, {self.feed.examples} examples, "
            f"{len(devices)} x {devices[0].device_kind}. "
            "The first step compiles."
        )
        stop = cluster.StopSignal(self.program.parallel)
        with (
            stop.installed(),
            self.feed.training_batches(start) as batches,
            contextlib.ExitStack() as self._trace,
            failures.reported(),
        ):
            outcome = self._take_steps(range(start + 1, total + 1), batches, stop)
            self.checkpoints.close()
        if outcome.stop_signal:
            name = signal.Signals(outcome.stop_signal).name
            self._say(f"Saved step {outcome.step} after {name}; the same command resumes.")
        else:
            root = self.directory.root
            self._say(
                f"Done. Model: {root / 'model'}  Pictures: {root / 'samples' / f'{total:08}.png'}"
            )
        return outcome

    def _take_steps(
        self, steps: range, batches: Iterator[Tree], stop: cluster.StopSignal
    ) -> Outcome:
        """Keeps the devices one step ahead: a step's metrics are read, and the next batch sent, while another runs."""
        count = jax.jit(lambda flags: flags.sum(), out_shardings=self.program.parallel.replicated)
        pending: list[Dispatched] = []
        self._clock = time.monotonic()
        for step in track(steps, "Training", steps[-1], steps[0] - 1) if self.log else steps:
            asked = time.monotonic()
            batch = next(batches)
            waited = time.monotonic() - asked
            if self.log and step == max(self.profile.start, steps[0]) and step in self.profile:
                self._trace.enter_context(jax.profiler.trace(self.directory.local / "tensorboard"))
            with jax.profiler.StepTraceAnnotation("train", step_num=step):
                self.state, metrics = self.program.step(self.state, batch, step)
            pending.append(Dispatched(step, metrics, count(batch["corrupt"]), waited))

            stop_signal = stop.agreed() if step < steps[-1] else 0
            saves = step % self.config.checkpoint_every == 0 or step == steps[-1]
            ends_trace = step + 1 == self.profile.stop
            while len(pending) > (0 if stop_signal or saves or ends_trace else 1):
                done = pending.pop(0)
                self._settle(done)
                reports = done.step % self.config.log_every == 0 or done.step == steps[0]
                if done.step == step and (saves or stop_signal):
                    self._checkpoint(step, validates=saves)
                elif reports and self.log:
                    self.log.report(done.step, self.counts)
            if ends_trace:
                self._trace.close()
            if stop_signal:
                return Outcome(step, stop_signal)
        return Outcome(steps[-1], 0)

    def _settle(self, done: Dispatched) -> None:
        metrics = {name: float(value) for name, value in jax.device_get(done.metrics).items()}
        self._check_finite(done.step, metrics)
        self.checkpoints.check()
        self.counts["corrupt_photos"] += int(done.corrupt)
        previous, self._clock = self._clock, time.monotonic()
        if self.log:
            self.log.add(done.step, metrics, self._clock - previous, done.waited)

    def _check_finite(self, step: int, metrics: dict[str, float]) -> None:
        if broken := [
            f"{name} is {value}" for name, value in metrics.items() if not math.isfinite(value)
        ]:
            self.checkpoints.wait()  # every process sees the same numbers, so none is left waiting
            last = self.checkpoints.latest_step()
            kept = (
                f"the checkpoint of step {last} is intact"
                if last
                else "no checkpoint had been saved"
            )
            raise TrainingError(f"step {step}: {', '.join(broken)}; {kept}")

    def _checkpoint(self, step: int, validates: bool) -> None:
        """A run that has been told to stop may have only seconds, so it saves without validating or exporting."""
        scores = self._validate(step) if validates else None
        if self.log:
            self.log.report(step, self.counts)
        self.directory.check_claim()
        self.checkpoints.save(step, self.state, dict(self.counts), scores)
        if scores:
            self._export(
                step, ["model", "best_model"] if scores["loss"] < self.best_loss else ["model"]
            )
            self.best_loss = min(self.best_loss, scores["loss"])
        self._clock = time.monotonic()

    def _validate(self, step: int) -> dict[str, float]:
        parts = [
            self.program.validate(self.state, batch, n)
            for n, batch in enumerate(self.feed.validation_batches())
        ]
        outputs = {
            name: np.concatenate([part[name] for part in parts])[: self.feed.validation_count]
            for name in parts[0]
        }
        scores, images = self.program.task.summarise(outputs)
        self._check_finite(step, {f"validation_{name}": value for name, value in scores.items()})
        if self.log:
            self.log.add_validation(step, scores, images, self.program.task.pictures)
        return scores

    def _export(self, step: int, names: list[str]) -> None:
        task = self.program.task
        weights = self.program.parallel.to_host({name: self.state[name] for name in task.exported})
        if not self.log:
            return
        model = task.export(weights)
        earlier = [each.about.get("trained_with", {}) for each in task.inputs.values()]
        people = {person for data in self.feed.sets for person in data.people}
        matchers = {each.kind for role, each in task.inputs.items() if role in ("matcher", "trunk")}
        model.about |= {
            "origin": {"task": self.config.task, "preset": self.config.preset, "step": step},
            "trained_with": {
                "people": sorted(people.union(*(each.get("people", ()) for each in earlier))),
                "matchers": sorted(matchers.union(*(each.get("matchers", ()) for each in earlier))),
                "models": {role: each.sha256 for role, each in task.inputs.items()},
            },
        }
        for name in names:
            save_model(model, self.directory.local / name)
        self.directory.publish()

    def _say(self, message: str) -> None:
        if self.log:
            note(message)
