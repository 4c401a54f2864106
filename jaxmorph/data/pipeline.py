"""The Grain input pipeline.

A batch depends only on the seed and the step, so a run can resume on any number of hosts.
"""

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

# Arrays by name, for one example or stacked for a batch. Photos are bytes.
Example = dict[str, np.ndarray]

REPLACEMENT_TRIES = 64
SHARED_MEMORY = "/dev/shm"
BUFFERED_BATCHES = 2
# Each worker has two of Grain's buffers, and a batch waiting to enter each.
BATCHES_PER_WORKER = 2 * (BUFFERED_BATCHES + 1)
BATCHES_IN_TRAINER = 4


class Examples(Protocol):
    """One split of a data set. It must pickle, because it is sent to the input workers."""

    def __len__(self) -> int: ...

    def __call__(self, index: int, random: np.random.Generator) -> Example:
        """An example, augmented by `random`. Raises `InputError` if a photo cannot be read."""


@dataclasses.dataclass
class TrainingData:
    """What a task trains and validates on."""

    train: Examples
    validation: Examples
    fingerprint: str  # a run resumes only if this is unchanged
    people: list[str]  # those trained on, where the data set names them


def read_or_replace(examples: Examples, index: int, random: np.random.Generator) -> Example:
    """The example or, if it cannot be read, a random other one, with `corrupt` set to 1."""
    for attempt in range(REPLACEMENT_TRIES):
        try:
            example = examples(index, random)
        except InputError as error:
            cause = error
            index = int(random.integers(len(examples)))
        else:
            return example | {"corrupt": np.array(attempt > 0, np.int32)}

    message = f"{REPLACEMENT_TRIES} examples in a row could not be read; the last: {cause}"
    if is_passing(cause):
        raise PassingError(message)
    raise InputError(message)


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
    """This process's part of each step's batch.

    Args:
        sources: The data sets. Each is shuffled anew for every epoch.
        shares: Each source's share of the examples.
        seed: Decides the order and the augmentation.
        batch_size: The number of examples in a step, over all processes.
        rows: Those of a batch that this process reads.
        steps: The steps to read, counted from 0.
        workers: The number of readers. They are processes if shared memory has room for them, and
            otherwise threads.
        sharers: The number of such pipelines that share this host's memory.
    """
    stream = _endless_stream(sources, shares, seed)
    read_step = functools.partial(_read_step, stream, batch_size, rows)
    by_step = grain.MapDataset.range(steps.start, steps.stop).map(read_step)

    if workers and _fits_shared_memory(stream[0], len(rows), workers, sharers):
        without_threads = by_step.to_iter_dataset(grain.ReadOptions(0, 0))
        processes = grain.MultiprocessingOptions(workers, BUFFERED_BATCHES)
        return without_threads.mp_prefetch(processes, _start_worker).__iter__()

    threads = grain.ReadOptions(max(workers, 1), max(workers, BUFFERED_BATCHES))
    return by_step.to_iter_dataset(threads).__iter__()


def _endless_stream(
    sources: Sequence[Examples], shares: Sequence[float], seed: int
) -> grain.MapDataset:
    streams = []
    for number, examples in enumerate(sources):
        indexes = grain.MapDataset.range(len(examples)).seed(seed * len(sources) + number)
        read = functools.partial(read_or_replace, examples)
        streams.append(indexes.shuffle().repeat().random_map(read))

    if len(streams) == 1:
        return streams[0]
    return grain.MapDataset.mix(streams, shares)


def _read_step(stream: grain.MapDataset, batch_size: int, rows: range, step: int) -> Example:
    return stack([stream[step * batch_size + row] for row in rows])


def _fits_shared_memory(example: Example, rows: int, workers: int, sharers: int) -> bool:
    """A worker that outgrows shared memory dies of SIGBUS, and a container has 64 MB by default."""
    if not os.path.isdir(SHARED_MEMORY):  # macOS keeps shared memory in no file system
        return True

    batch_bytes = rows * sum(values.nbytes for values in example.values())
    needed = sharers * (workers * BATCHES_PER_WORKER + BATCHES_IN_TRAINER) * batch_bytes
    free = shutil.disk_usage(SHARED_MEMORY).free
    if needed > free:
        note(
            f"Reading with {workers} threads: worker processes need {needed / 1e6:.0f} MB in "
            f"{SHARED_MEMORY}, which has {free / 1e6:.0f} MB free"
        )
    return needed <= free


def _start_worker(index: int, count: int) -> None:
    """Makes a worker last exactly as long as the trainer.

    Schedulers and terminals signal every process, but the trainer still needs batches until it has
    saved a checkpoint.
    """
    cv2.setNumThreads(1)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    if parent:
        parent.join()
        os._exit(1)
