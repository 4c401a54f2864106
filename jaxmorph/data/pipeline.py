"""The Grain input pipeline. A batch depends on the seed and the step alone, so any layout can resume any run."""

import dataclasses
import functools
import multiprocessing
import os
import shutil
import signal
import threading
from collections.abc import Sequence
from typing import Protocol

import cv2
import grain
import numpy as np

from jaxmorph.errors import InputError, PassingError, is_passing
from jaxmorph.progress import note

Example = dict[str, np.ndarray]  # photos are uint8

REPLACEMENT_TRIES = 64
BUFFERED_BATCHES = 2
SHARED_MEMORY = "/dev/shm"
# Each worker has two of Grain's buffers, and a batch waiting to enter each. The trainer holds a few more.
BATCHES_PER_WORKER, BATCHES_IN_USE = 2 * (BUFFERED_BATCHES + 1), 4


class Examples(Protocol):
    def __len__(self) -> int: ...

    def __call__(self, index: int, random: np.random.Generator) -> Example:
        """Raises `InputError` if a photo cannot be read."""


@dataclasses.dataclass
class DataSet:
    train: Examples
    validation: Examples
    fingerprint: str
    people: list[str]  # those trained on, where the data set names them


def read_or_replace(examples: Examples, index: int, random: np.random.Generator) -> Example:
    """The example or, flagged as `corrupt`, another that `random` picks."""
    for attempt in range(REPLACEMENT_TRIES):
        try:
            return examples(index, random) | {"corrupt": np.array(attempt > 0, np.int32)}
        except InputError as error:
            index, cause = int(random.integers(len(examples))), error
    kind = PassingError if is_passing(cause) else InputError
    raise kind(f"{REPLACEMENT_TRIES} examples in a row could not be read; the last: {cause}")


@dataclasses.dataclass
class _Batches:
    stream: grain.MapDataset
    batch_size: int
    rows: range

    def __call__(self, step: int) -> Example:
        return stack([self.stream[step * self.batch_size + row] for row in self.rows])


def stack(examples: Sequence[Example]) -> Example:
    return {name: np.stack([example[name] for example in examples]) for name in examples[0]}


def batches(
    sources: Sequence[Examples],
    shares: Sequence[float],
    seed: int,
    batch_size: int,
    rows: range,
    steps: range,
    workers: int,
    sharers: int = 1,
) -> grain.DatasetIterator:
    """This process's `rows` of the global batch of each of `steps`, which count from 0.

    The `workers` are processes if shared memory has room for `sharers` such pipelines, and otherwise threads.
    """
    streams = [
        grain.MapDataset.range(len(examples))
        .seed(seed * len(sources) + number)
        .shuffle()
        .repeat()
        .random_map(functools.partial(read_or_replace, examples))
        for number, examples in enumerate(sources)
    ]
    stream = grain.MapDataset.mix(streams, shares) if len(streams) > 1 else streams[0]
    dataset = grain.MapDataset.range(steps.start, steps.stop).map(
        _Batches(stream, batch_size, rows)
    )
    if not workers or not _fits_shared_memory(stream[0], len(rows), workers, sharers):
        threads = grain.ReadOptions(max(workers, 1), max(workers, BUFFERED_BATCHES))
        return dataset.to_iter_dataset(threads).__iter__()
    options = grain.MultiprocessingOptions(workers, BUFFERED_BATCHES)
    return (
        dataset.to_iter_dataset(grain.ReadOptions(0, 0))
        .mp_prefetch(options, _start_worker)
        .__iter__()
    )


def _fits_shared_memory(example: Example, rows: int, workers: int, sharers: int) -> bool:
    """A worker that outgrows it dies of SIGBUS, and a container has 64 MB unless it is given more."""
    if not os.path.isdir(SHARED_MEMORY):  # macOS keeps shared memory in no file system
        return True
    batch_bytes = rows * sum(values.nbytes for values in example.values())
    needed = sharers * (workers * BATCHES_PER_WORKER + BATCHES_IN_USE) * batch_bytes
    free = shutil.disk_usage(SHARED_MEMORY).free
    if needed > free:
        note(
            f"Reading with {workers} threads: worker processes need {needed / 1e6:.0f} MB in {SHARED_MEMORY}, "
            f"which has {free / 1e6:.0f} MB free"
        )
    return needed <= free


def _start_worker(index: int, count: int) -> None:
    """Schedulers and terminals signal every process, but a worker must last exactly as long as the trainer."""
    cv2.setNumThreads(1)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)

    def follow_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=follow_parent, daemon=True).start()
