"""Several processes as one job: joining, agreeing, and stopping together."""

import contextlib
import itertools
import json
import os
import signal
import threading
from collections.abc import Callable, Iterator
from typing import Any

import jax
import numpy as np
from jax._src import distributed

from jaxmorph.errors import InputError
from jaxmorph.progress import note
from jaxmorph.training.distributed.parallel import Parallel

HEARTBEAT_SECONDS = 20  # after which a process that was killed, or whose host is lost, ends the job
PATIENCE_MS = (
    7 * 24 * 3600 * 1000
)  # a peer may be preparing data; one that fails or dies ends the wait by other means

_meetings = itertools.count()


def join(
    coordinator: str | None, count: int | None, index: int | None, bind: str | None, timeout: int
) -> None:
    """With a `coordinator`, joins as process `index` of `count`. Without, JAX detects the cluster."""
    if len({coordinator is None, count is None, index is None}) > 1:
        raise InputError("--coordinator, --num_processes and --process_id go together")
    if count is not None and index not in range(count):
        raise InputError(f"--process_id={index}: must be from 0 to {count - 1}")
    if coordinator is not None and not coordinator.rpartition(":")[2].isdigit():
        raise InputError(f"--coordinator={coordinator}: needs a port, as in host:1234")

    def give_up() -> None:  # JAX's own time-out aborts the process with a stack dump
        note(
            f"error: not every process joined {coordinator or 'the job'} within {timeout} s; check that all "
            f"{count or 'of them'} were started and can reach it, or raise --join_timeout"
        )
        os._exit(1)

    jax.config.update(
        "jax_enable_preemption_service", False
    )  # StopSignal takes its place, for Ctrl-C too
    timer = threading.Timer(timeout, give_up)
    timer.start()
    try:
        jax.distributed.initialize(
            coordinator,
            count,
            index,
            cluster_detection_method="deactivate" if coordinator else None,
            coordinator_bind_address=bind,
            initialization_timeout=timeout + 30,
            heartbeat_timeout_seconds=HEARTBEAT_SECONDS,
        )
    except ValueError as error:
        raise InputError(
            f"--distributed found no cluster ({error}); give --coordinator instead"
        ) from error
    finally:
        timer.cancel()


def is_leader() -> bool:
    return jax.process_index() == 0


def job() -> Any:
    """JAX's `process_id`, `num_processes` and coordinator's `client`, which unlike its devices work from the start."""
    return distributed.global_state


def wait_for_all() -> None:
    if jax.distributed.is_initialized():
        job().client.wait_at_barrier(f"jaxmorph-{next(_meetings)}", PATIENCE_MS)


def on_leader(action: Callable[[], Any]) -> None:
    """Runs `action` on the leader while the others wait."""
    if is_leader():
        action()
    wait_for_all()


def from_leader(facts: dict[str, Any]) -> dict[str, Any]:
    """The `facts` that the leader gave."""
    if not jax.distributed.is_initialized():
        return facts
    key = f"jaxmorph/facts/{next(_meetings)}"
    if is_leader():
        job().client.key_value_set(key, json.dumps(facts))
    return json.loads(job().client.blocking_key_value_get(key, PATIENCE_MS))


class StopSignal:
    """Notes SIGTERM and Ctrl-C, so that all processes can save at one step. A second Ctrl-C ends it at once."""

    def __init__(self, parallel: Parallel) -> None:
        self.parallel = parallel
        self.received = 0
        self._highest = jax.jit(lambda numbers: numbers.max(), out_shardings=parallel.replicated)
        self._vote: Any = 0

    @contextlib.contextmanager
    def installed(self) -> Iterator[None]:
        def handle(number: int, _: Any) -> None:
            self.received = number
            if number == signal.SIGINT:
                signal.signal(number, signal.SIG_DFL)

        in_main_thread = threading.current_thread() is threading.main_thread()
        before = {
            number: signal.signal(number, handle)
            for number in (signal.SIGINT, signal.SIGTERM)
            if in_main_thread
        }
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)

    def agreed(self) -> int:
        """The signal that any process has had, or 0. Every process must ask once a step."""
        if jax.process_count() == 1:
            return self.received
        votes = self.parallel.put_rows(
            np.full(len(self.parallel.mesh.local_devices), self.received, np.int32)
        )
        previous, self._vote = (
            self._vote,
            self._highest(votes),
        )  # read a step late, so that no device waits for it
        return int(previous)
