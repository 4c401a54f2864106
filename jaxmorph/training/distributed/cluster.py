"""Several processes as one job: joining, agreeing, and stopping together."""

import contextlib
import itertools
import json
import os
import signal
import threading
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any

import jax
import numpy as np
from jax._src import distributed

from jaxmorph.errors import InputError
from jaxmorph.progress import note
from jaxmorph.training.distributed.parallel import Parallel

# After this long without a word from a process, as when its host is lost, the job ends.
HEARTBEAT_SECONDS = 20
# A peer may be preparing data for days. One that fails or dies ends the wait by other means.
PATIENCE_MS = 7 * 24 * 3600 * 1000
# JAX's own time-out for joining aborts the process with a stack dump, so it comes after ours.
JOIN_MARGIN_SECONDS = 30

# Gives each barrier and each exchange a name, which is the same in all processes.
_meetings = itertools.count()


def join(
    coordinator: str | None, count: int | None, index: int | None, bind: str | None, timeout: int
) -> None:
    """Joins a job, or exits with 1 if its processes have not all come within `timeout` seconds.

    With a `coordinator`, this is process `index` of `count`, and process 0 listens at `bind`.
    Without one, JAX detects the cluster.
    """
    _check_address(coordinator, count, index)

    def give_up() -> None:
        note(
            f"error: not every process joined {coordinator or 'the job'} within {timeout} s; "
            f"check that all {count or 'of them'} were started and can reach it, "
            "or raise --join_timeout"
        )
        os._exit(1)

    # `StopSignal` takes the place of this service, for Ctrl-C too.
    jax.config.update("jax_enable_preemption_service", False)

    timer = threading.Timer(timeout, give_up)
    timer.start()
    try:
        jax.distributed.initialize(
            coordinator,
            count,
            index,
            cluster_detection_method="deactivate" if coordinator else None,
            coordinator_bind_address=bind,
            initialization_timeout=timeout + JOIN_MARGIN_SECONDS,
            heartbeat_timeout_seconds=HEARTBEAT_SECONDS,
        )
    except ValueError as error:
        raise InputError(
            f"--distributed found no cluster ({error}); give --coordinator instead"
        ) from error
    finally:
        timer.cancel()


def _check_address(coordinator: str | None, count: int | None, index: int | None) -> None:
    if coordinator is None and count is None and index is None:
        return
    if coordinator is None or count is None or index is None:
        raise InputError("--coordinator, --num_processes and --process_id go together")
    if not 0 <= index < count:
        raise InputError(f"--process_id={index}: must be from 0 to {count - 1}")
    port = coordinator.rpartition(":")[2]
    if not port.isdigit():
        raise InputError(f"--coordinator={coordinator}: needs a port, as in host:1234")


def is_leader() -> bool:
    """Whether this is process 0, which alone logs, exports and holds the work directory."""
    return jax.process_index() == 0


def job() -> Any:
    """The job's `process_id`, `num_processes` and `client`, which talks to the coordinator.

    Unlike `jax.process_index`, these work before the devices have started.
    """
    return distributed.global_state


def wait_for_all() -> None:
    if jax.distributed.is_initialized():
        job().client.wait_at_barrier(f"jaxmorph-{next(_meetings)}", PATIENCE_MS)


def on_leader(action: Callable[[], object]) -> None:
    """Runs `action` on the leader while the others wait."""
    if is_leader():
        action()
    wait_for_all()


def from_leader(facts: dict[str, Any]) -> dict[str, Any]:
    """Every process gives its `facts`, and gets the leader's."""
    if not jax.distributed.is_initialized():
        return facts
    key = f"jaxmorph/facts/{next(_meetings)}"
    if is_leader():
        job().client.key_value_set(key, json.dumps(facts))
    return json.loads(job().client.blocking_key_value_get(key, PATIENCE_MS))


class StopSignal:
    """Notes SIGTERM and Ctrl-C, so that all processes can save at one step and then stop.

    A second Ctrl-C ends the process at once.
    """

    def __init__(self, parallel: Parallel) -> None:
        self.parallel = parallel
        self.received = 0  # the signal's number
        self._highest = jax.jit(lambda numbers: numbers.max(), out_shardings=parallel.replicated)
        self._last_vote: jax.Array | int = 0

    @contextlib.contextmanager
    def installed(self) -> Iterator[None]:
        """Handles the two signals within the block. Python allows that only in the main thread."""
        earlier_handlers = {}
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                earlier_handlers[number] = signal.signal(number, self._handle)
        try:
            yield
        finally:
            for number, handler in earlier_handlers.items():
                signal.signal(number, handler)

    def agreed(self) -> int:
        """The signal that any process has had, or 0. Every process must ask once a step."""
        if jax.process_count() == 1:
            return self.received

        own_votes = np.full(len(self.parallel.mesh.local_devices), self.received, np.int32)
        vote = self._highest(self.parallel.put_rows(own_votes))

        # Each vote is read a step late, so that no device waits for the reading.
        result = int(self._last_vote)
        self._last_vote = vote
        return result

    def _handle(self, number: int, frame: FrameType | None) -> None:
        self.received = number
        if number == signal.SIGINT:
            signal.signal(number, signal.SIG_DFL)
