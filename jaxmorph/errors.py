"""The errors that commands report in one line."""

import math
from collections.abc import Callable

from jaxmorph.progress import note


class InputError(ValueError):
    """The user's file, argument or setting cannot be used. The message names it and the cause."""


class TrainingError(RuntimeError):
    """A run cannot go on. Its last checkpoint is intact."""


def check_threshold(threshold: float | None) -> None:
    if threshold is not None and not math.isfinite(threshold):
        raise InputError(f"threshold {threshold}: must be a finite number")


def exit_code_of(command: Callable[[], int | None]) -> int:
    """Runs a command: 2 for bad input or an unusable path, 3 for a failed run, 130 for Ctrl-C."""
    try:
        return command() or 0
    except (InputError, TrainingError) as error:
        note(f"error: {error}")
        return 2 if isinstance(error, InputError) else 3
    except OSError as error:
        note(f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}")
        return 2
    except KeyboardInterrupt:
        return 130
