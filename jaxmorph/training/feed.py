"""A run's data, from its config to batches on the devices."""

import contextlib
import math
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
from jaxmorph.training.task import Task, evenly_spaced

# A data set's fingerprint is the hash of its list, followed by that of its pictures if it has one.
LIST_HASH_LENGTH = 64
SHOWN_HASH_LENGTH = 12
MOST_WORKERS = 8
MOST_PROCESSES_ON_A_HOST = 16


class Feed:
    """Opens the data sets of `data.root`. Each process then reads only its own rows of a batch."""

    def __init__(self, config: ConfigDict, parallel: Parallel, task: Task, scratch: Path) -> None:
        self.config = config
        self.parallel = parallel
        self.rows = parallel.own_rows(config.batch_size)

        self.sets = [task.open_data(entry, scratch) for entry in data_entries(config)]
        sizes = [len(data.train) for data in self.sets]
        self.examples = sum(sizes)
        self.shares = data_shares(config, sizes)

        for data in self.sets:  # so that an unreadable one is refused before anything is compiled
            pipeline.read_or_replace(data.train, 0, np.random.default_rng(0))

        held_out = self._read_held_out()
        self.validation = pipeline.stack(held_out)
        self.validation_count = len(held_out)

    @property
    def people(self) -> set[str]:
        """Those who are trained on, where the data sets name them."""
        return {person for data in self.sets for person in data.people}

    def describe(self) -> dict[str, dict[str, str]]:
        """What the run's record keeps of its data.

        `data` describes each data set's list, and `pictures` those that the user has prepared.
        """
        lists = {}
        pictures = {}
        for number, data in enumerate(self.sets, 1):
            list_hash = data.fingerprint[:SHOWN_HASH_LENGTH]
            lists[f"data set {number}"] = f"{len(data.train)} training examples ({list_hash})"

            pictures_hash = data.fingerprint[LIST_HASH_LENGTH:][:SHOWN_HASH_LENGTH]
            if pictures_hash:
                pictures[f"the hash of data set {number}'s pictures"] = pictures_hash
        return {"data": lists, "pictures": pictures}

    @contextlib.contextmanager
    def training_batches(self, steps_done: int) -> Iterator[Iterator[Tree]]:
        """The batches of the steps that are left, on the devices."""
        batches = pipeline.batches(
            [data.train for data in self.sets],
            self.shares,
            self.config.seed,
            self.config.batch_size,
            self.rows,
            range(steps_done, self.config.total_steps),
            self._count_workers(),
            min(jax.process_count(), MOST_PROCESSES_ON_A_HOST),
        )
        with contextlib.closing(batches):
            yield map(self.parallel.put_rows, batches)

    def validation_batches(self) -> Iterator[Tree]:
        """The held-out examples, on the devices. The last batch is filled up by starting over."""
        for first in range(0, self.validation_count, self.config.batch_size):
            indices = (first + np.array(self.rows)) % self.validation_count
            rows = {name: values[indices] for name, values in self.validation.items()}
            yield self.parallel.put_rows(rows)

    def _read_held_out(self) -> list[pipeline.Example]:
        """About `data.validation_images` examples, taken equally from the data sets."""
        count = math.ceil(self.config.data.validation_images / len(self.sets))
        examples = []
        for data in self.sets:
            for index in evenly_spaced(len(data.validation), count):
                random = np.random.default_rng(index)
                examples.append(pipeline.read_or_replace(data.validation, index, random))
        return examples

    def _count_workers(self) -> int:
        if self.config.data.workers >= 0:
            return self.config.data.workers
        if backend.on_cpu():  # the step needs the cores
            return 0
        spare_cores = (os.cpu_count() or 1) - 1
        return min(max(spare_cores, 1), MOST_WORKERS)
