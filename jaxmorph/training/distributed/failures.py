"""Ends every process of a job, with one cause and one exit code, when any of them fails.

A process that waits for a failed peer sits in a collective or a barrier, where no exception can reach it. So the first
failure is posted at the coordinator, and a thread in each process watches for it and exits.
"""

import contextlib
import json
import os
import socket
import threading
import time
import traceback
from collections.abc import Iterator
from typing import Any, NoReturn

import jax

from jaxmorph.errors import EXPECTED, cause_of, exit_code_for
from jaxmorph.progress import note
from jaxmorph.training.distributed import cluster

FAILURE, LEFT = "jaxmorph/failure", "jaxmorph/left"
POLL_SECONDS = 0.5
TIDY_SECONDS = 4.0  # for the main thread to close its files, unless it is stuck
FAREWELL_SECONDS = 4.0


def report(error: BaseException) -> None:
    """Tells the job, if there is one, of an error in this process. Only the job's first error counts."""
    if not jax.distributed.is_initialized():
        return
    job = cluster.job()
    failure = {
        "process": job.process_id,
        "host": socket.gethostname(),
        "cause": cause_of(error),
        "code": exit_code_for(error),
    }
    with contextlib.suppress(jax.errors.JaxRuntimeError):  # the key is taken
        job.client.key_value_set(f"{FAILURE}/first", json.dumps(failure))
        if not isinstance(error, (*EXPECTED, KeyboardInterrupt)):
            traceback.print_exception(error)


@contextlib.contextmanager
def reported() -> Iterator[None]:
    """Reports an error before the blocks around this one tidy up, which may mean waiting for the other processes."""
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
    succeeded, tidied = threading.Event(), threading.Event()
    watcher = threading.Thread(target=_watch, args=(succeeded, tidied), daemon=True)
    watcher.start()
    try:
        yield
        cluster.wait_for_all()  # the leader may yet fail to export
        succeeded.set()
    except BaseException as error:
        report(error)
        tidied.set()
    watcher.join()


def _watch(succeeded: threading.Event, tidied: threading.Event) -> None:
    try:
        while not succeeded.wait(POLL_SECONDS):
            for _, failure in cluster.job().client.key_value_dir_get(FAILURE):
                _leave(json.loads(failure), tidied)
    except jax.errors.JaxRuntimeError as error:
        note(f"error: process 0 is gone ({cause_of(error)})")
        os._exit(1)


def _leave(failure: dict[str, Any], tidied: threading.Event) -> NoReturn:
    """Skips Python's exit handlers, where JAX would wait for the other processes and then abort."""
    job = cluster.job()
    try:
        origin = (
            ""
            if failure["process"] == job.process_id
            else f"process {failure['process']} on {failure['host']}: "
        )
        note(f"error: {origin}{failure['cause']}")
        tidied.wait(TIDY_SECONDS)
        job.client.key_value_set(f"{LEFT}/{job.process_id}", "left")
        if (
            job.process_id == 0
        ):  # it is the coordinator, and JAX aborts any process that outlives that
            deadline = time.monotonic() + TIDY_SECONDS + FAREWELL_SECONDS
            while (
                len(job.client.key_value_dir_get(LEFT)) < job.num_processes
                and time.monotonic() < deadline
            ):
                time.sleep(POLL_SECONDS)
            time.sleep(POLL_SECONDS)
    finally:
        os._exit(failure["code"])
