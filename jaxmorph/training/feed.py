"""A run's data, from its config to batches on the devices."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

import jax
import numpy as np
from ml_collections import ConfigDict

from jaxmorph import backend
from jaxmorph.data import pipeline
from jaxmorph.training.config import data_shares
from jaxmorph.training.distributed.parallel import Parallel, Tree
from jaxmorph.training.requirements import data_entries
from jaxmorph.training.task import Task

LIST_HASH_LENGTH = 64  # the rest of a data set's fingerprint is its pictures'
MOST_WORKERS = 8
MOST_PROCESSES_ON_A_HOST = 16


class Feed:
    def __init__(self, config: ConfigDict, parallel: Parallel, task: Task, scratch: Path) -> None:
        self.config, self.parallel = config, parallel
        self.rows = parallel.own_rows(config.batch_size)
        self.sets = [task.open_data(entry, scratch) for entry in data_entries(config)]
        self.examples = sum(len(data.train) for data in self.sets)
        self.shares = data_shares(config, [len(data.train) for data in self.sets])
        for data in self.sets:  # an unreadable data set is refused before anything is compiled
            pipeline.read_or_replace(data.train, 0, np.random.default_rng(0))
        count = -(-config.data.validation_images // len(self.sets))
        held_out = [
            pipeline.read_or_replace(data.validation, index, np.random.default_rng(index))
            for data in self.sets
            for index in np.unique(
                np.linspace(0, len(data.validation) - 1, count).round().astype(int)
            ).tolist()
        ]
        self.validation, self.validation_count = pipeline.stack(held_out), len(held_out)

    def describe(self) -> dict[str, dict[str, str]]:
        """The groups of a run's record: each data set's list, and its prepared pictures where they are the user's."""
        lists, pictures = {}, {}
        for number, data in enumerate(self.sets, 1):
            lists[f"data set {number}"] = (
                f"{len(data.train)} training examples ({data.fingerprint[:12]})"
            )
            if of_pictures := data.fingerprint[LIST_HASH_LENGTH:]:
                pictures[f"the hash of data set {number}'s pictures"] = of_pictures[:12]
        return {"data": lists, "pictures": pictures}

    @contextlib.contextmanager
    def training_batches(self, start: int) -> Iterator[Iterator[Tree]]:
        config, workers = self.config, self.config.data.workers
        if workers < 0:
            workers = (
                0 if backend.on_cpu() else min(max((os.cpu_count() or 1) - 1, 1), MOST_WORKERS)
            )
        steps = range(start, config.total_steps)
        sources = [data.train for data in self.sets]
        sharers = min(jax.process_count(), MOST_PROCESSES_ON_A_HOST)
        batches = pipeline.batches(
            sources, self.shares, config.seed, config.batch_size, self.rows, steps, workers, sharers
        )
        with contextlib.closing(batches):
            yield map(self.parallel.put_rows, batches)

    def validation_batches(self) -> Iterator[Tree]:
        """The last batch is filled up by starting over."""
        for first in range(0, self.validation_count, self.config.batch_size):
            rows = (first + np.array(self.rows)) % self.validation_count
            yield self.parallel.put_rows(
                {name: values[rows] for name, values in self.validation.items()}
            )
