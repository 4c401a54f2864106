"""The errors that commands report in one line, and their exit codes."""

import errno
import math
from collections.abc import Callable

from jaxmorph.progress import note

EXIT_RESTART_MAY_HELP = 1
EXIT_BAD_INPUT = 2
EXIT_RUN_FAILED = 3
EXIT_INTERRUPTED = 130

# What a network file system gives while its server is away.
PASSING_ERRNOS = (
    errno.EIO,
    errno.ESTALE,
    errno.ENOTCONN,
    errno.ETIMEDOUT,
    errno.ENETDOWN,
    errno.ENETUNREACH,
    errno.EHOSTUNREACH,
)


class InputError(ValueError):
    """The user's file, argument or setting cannot be used. The message names it and the cause."""


class TrainingError(RuntimeError):
    """A run cannot go on. Its last checkpoint is intact."""


class PassingError(RuntimeError):
    """A service or device failed, and the same command may well succeed later."""


# Any other error is a fault in the code, and is shown with its traceback.
EXPECTED = (InputError, TrainingError, PassingError, OSError)


def check_threshold(threshold: float | None) -> None:
    """Refuses NaN and infinity, at which every comparison would have the same outcome."""
    if threshold is not None and not math.isfinite(threshold):
        raise InputError(f"threshold {threshold}: must be a finite number")


def is_passing(error: BaseException) -> bool:
    """Says whether the error's cause may go away by itself, as a network's outage does."""
    # Readers blame the file for whatever kept them from it, so their cause is what counts.
    underlying = error.__cause__ if isinstance(error, InputError) else error
    if isinstance(underlying, OSError) and underlying.errno in PASSING_ERRNOS:
        return True
    return isinstance(error, PassingError | ConnectionError | TimeoutError)


def exit_code_for(error: BaseException) -> int:
    """Returns the exit code, from which launchers tell whether a restart may help."""
    if isinstance(error, KeyboardInterrupt):
        return EXIT_INTERRUPTED
    if isinstance(error, TrainingError):
        return EXIT_RUN_FAILED
    if isinstance(error, InputError | OSError) and not is_passing(error):
        return EXIT_BAD_INPUT
    return EXIT_RESTART_MAY_HELP


def cause_of(error: BaseException) -> str:
    """Describes an error in one line."""
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    if isinstance(error, EXPECTED):
        return str(error)

    name = type(error).__name__
    lines = str(error).splitlines()
    return f"{name}: {lines[0]}" if lines else name


def exit_code_of(command: Callable[[], int | None]) -> int:
    """Runs a command, reports an expected error in one line, and returns the exit code."""
    try:
        return command() or 0
    except EXPECTED as error:
        note(f"error: {cause_of(error)}")
        return exit_code_for(error)
    except KeyboardInterrupt:
        return EXIT_INTERRUPTED
