"""Ends every process of a job, with one cause and one exit code, when any of them fails.

A process that waits for a failed peer sits in a collective or a barrier, where no exception can
reach it. So the first failure is posted at the coordinator, and a thread in each process watches
for it and exits.
"""

import contextlib
import json
import os
import socket
import threading
import time
import traceback
from collections.abc import Iterator
from typing import NamedTuple, NoReturn

import jax

from jaxmorph.errors import EXPECTED, cause_of, exit_code_for
from jaxmorph.progress import note
from jaxmorph.training.distributed import cluster

# Folders in the coordinator's key-value store: the first failure, and the processes that have left.
FAILURE = "jaxmorph/failure"
LEFT = "jaxmorph/left"

POLL_SECONDS = 0.5
TIDY_SECONDS = 4.0  # for the main thread to close its files, unless it is stuck
FAREWELL_SECONDS = 4.0  # that process 0 waits beyond that for the others to leave


class JobFailure(NamedTuple):
    process: int
    host: str
    cause: str
    exit_code: int


def report(error: BaseException) -> None:
    """Tells the job, if there is one, of an error in this process. Only the job's first counts."""
    if not jax.distributed.is_initialized():
        return

    job = cluster.job()
    failure = JobFailure(
        job.process_id, socket.gethostname(), cause_of(error), exit_code_for(error)
    )
    try:
        job.client.key_value_set(f"{FAILURE}/first", json.dumps(failure._asdict()))
    except jax.errors.JaxRuntimeError:  # an earlier failure has taken the key
        return

    if not isinstance(error, (*EXPECTED, KeyboardInterrupt)):
        traceback.print_exception(error)


@contextlib.contextmanager
def reported() -> Iterator[None]:
    """Reports an error before the blocks around this one tidy up, which may wait for the peers."""
    try:
        yield
    except BaseException as error:
        report(error)
        raise


@contextlib.contextmanager
def ending_together() -> Iterator[None]:
    """Returns once the block has ended well in every process. Otherwise, every process exits."""
    if not jax.distributed.is_initialized():
        yield
        return

    succeeded = threading.Event()
    tidied = threading.Event()
    watcher = threading.Thread(target=_watch, args=(succeeded, tidied), daemon=True)
    watcher.start()
    try:
        yield
        cluster.wait_for_all()  # the leader may yet fail to export
        succeeded.set()
    except BaseException as error:
        report(error)
        tidied.set()
    watcher.join()  # after a failure, the watcher ends the process


def _watch(succeeded: threading.Event, tidied: threading.Event) -> None:
    try:
        while not succeeded.wait(POLL_SECONDS):
            for _, posted in cluster.job().client.key_value_dir_get(FAILURE):
                _leave(JobFailure(**json.loads(posted)), tidied)
    except jax.errors.JaxRuntimeError as error:
        note(f"error: process 0 is gone ({cause_of(error)})")
        os._exit(1)


def _leave(failure: JobFailure, tidied: threading.Event) -> NoReturn:
    """Exits without Python's handlers, in which JAX would wait for the peers and then abort."""
    job = cluster.job()
    try:
        if failure.process == job.process_id:
            note(f"error: {failure.cause}")
        else:
            note(f"error: process {failure.process} on {failure.host}: {failure.cause}")

        tidied.wait(TIDY_SECONDS)
        job.client.key_value_set(f"{LEFT}/{job.process_id}", "left")
        if job.process_id == 0:
            _outlast_the_others()
    finally:
        os._exit(failure.exit_code)


def _outlast_the_others() -> None:
    """Process 0 is the coordinator, and JAX aborts any process that outlives that."""
    job = cluster.job()
    deadline = time.monotonic() + TIDY_SECONDS + FAREWELL_SECONDS
    while time.monotonic() < deadline:
        if len(job.client.key_value_dir_get(LEFT)) >= job.num_processes:
            break
        time.sleep(POLL_SECONDS)
    time.sleep(POLL_SECONDS)  # for the last of them to exit
