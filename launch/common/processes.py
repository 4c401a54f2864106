"""Running commands, stopping them, and starting them again."""

import contextlib
import os
import signal
import subprocess
import time
from collections.abc import Callable, Sequence
from types import FrameType

from common.console import note

TRAINER = ("-m", "jaxmorph.train")
# The exit codes after which a restart would not help.
FINAL_CODES = (
    0,  # finished
    2,  # bad input
    3,  # a non-finite loss
    126,  # Python cannot be executed
    127,  # Python is missing
    130,  # Ctrl-C
)
POLL_SECONDS = 0.05

Process = subprocess.Popen[bytes]


def signal_code(number: int) -> int:
    """The exit code that a shell gives for a signal."""
    return 128 + number


def shell_code(returncode: int) -> int:
    """Python gives a death by signal as a negative code, which a process cannot exit with."""
    return signal_code(-returncode) if returncode < 0 else returncode


def run(command: Sequence[str], stdin: str | None = None) -> int:
    """Runs a command to its end, and returns its exit code."""
    try:
        done = subprocess.run(command, input=None if stdin is None else os.fsencode(stdin))
    except KeyboardInterrupt:
        return signal_code(signal.SIGINT)
    return shell_code(done.returncode)


def start(command: Sequence[str], variables: dict[str, str] | None = None) -> Process:
    """Starts a command in a session of its own, so that Ctrl-C reaches it only by the launcher."""
    environment = os.environ | (variables or {})
    return subprocess.Popen(
        command, env=environment, stdin=subprocess.DEVNULL, start_new_session=True
    )


def kill_group(process: Process) -> None:
    """Kills a process from `start`, with its children."""
    # For a group that is gone, macOS gives a PermissionError.
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)


class StopRequest:
    """Records the signals that the launcher gets.

    The first asks the trainers to save and end. A second Ctrl-C does not wait for that.
    """

    def __init__(self) -> None:
        self.signal = 0
        self.at_once = False

        signal.signal(signal.SIGINT, self._record)
        signal.signal(signal.SIGTERM, self._record)
        if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # `nohup` has it ignored
            signal.signal(signal.SIGHUP, self._record)

    def sleep(self, seconds: float) -> None:
        """Waits, but not past a signal."""
        end = time.monotonic() + seconds
        while time.monotonic() < end and not self.signal:
            time.sleep(POLL_SECONDS)

    def _record(self, number: int, frame: FrameType | None) -> None:
        if number == signal.SIGINT and self.signal == signal.SIGINT:
            self.at_once = True
        self.signal = number


def with_restarts(attempt: Callable[[StopRequest], int], max_restarts: int, delay: int) -> int:
    """Repeats `attempt` until its exit code is final, a signal comes or no restart is left."""
    stop = StopRequest()
    restarts = 0
    while True:
        code = attempt(stop)
        if code in FINAL_CODES:
            return code
        if stop.signal:
            return signal_code(stop.signal)
        if restarts == max_restarts:
            note(f"error: exit code {code}, and --max-restarts={max_restarts} is used up")
            return code

        restarts += 1
        note(f"Exit code {code}; restart {restarts} of {max_restarts} in {delay} s")
        stop.sleep(delay)
        if stop.signal:
            return signal_code(stop.signal)
