"""The errors that commands report in one line, and their exit codes."""

import errno
import math
from collections.abc import Callable

from jaxmorph.progress import note

# What a network file system gives while its server is away.
PASSING_ERRNOS = (
    *(errno.EIO, errno.ESTALE, errno.ENOTCONN, errno.ETIMEDOUT),
    *(errno.ENETDOWN, errno.ENETUNREACH, errno.EHOSTUNREACH),
)


class InputError(ValueError):
    """The user's file, argument or setting cannot be used. The message names it and the cause."""


class TrainingError(RuntimeError):
    """A run cannot go on. Its last checkpoint is intact."""


class PassingError(RuntimeError):
    """A service or device failed, and the same command may well succeed later."""


def check_threshold(threshold: float | None) -> None:
    if threshold is not None and not math.isfinite(threshold):
        raise InputError(f"threshold {threshold}: must be a finite number")


def is_passing(error: BaseException) -> bool:
    # Readers blame the file for whatever kept them from it.
    underlying = error.__cause__ if isinstance(error, InputError) else error
    if isinstance(underlying, OSError) and underlying.errno in PASSING_ERRNOS:
        return True
    return isinstance(error, PassingError | ConnectionError | TimeoutError)


EXPECTED = (
    InputError,
    TrainingError,
    PassingError,
    OSError,
)  # any other error is shown with its traceback


def exit_code_for(error: BaseException) -> int:
    """2 for bad input or an unusable path, 3 for a failed run, 130 for Ctrl-C, and 1 where a restart may help."""
    if isinstance(error, KeyboardInterrupt):
        return 130
    if isinstance(error, TrainingError):
        return 3
    if isinstance(error, InputError | OSError) and not is_passing(error):
        return 2
    return 1


def cause_of(error: BaseException) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    if isinstance(error, EXPECTED):
        return str(error)
    return ": ".join([type(error).__name__, *str(error).splitlines()[:1]])


def exit_code_of(command: Callable[[], int | None]) -> int:
    """Runs a command, and reports an expected error in one line."""
    try:
        return command() or 0
    except EXPECTED as error:
        note(f"error: {cause_of(error)}")
        return exit_code_for(error)
    except KeyboardInterrupt as error:
        return exit_code_for(error)
