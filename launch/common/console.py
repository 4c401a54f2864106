"""What a launcher prints: commands to standard output, and everything else to standard error."""

import contextlib
import shlex
import sys
from collections.abc import Sequence
from typing import NoReturn

BAD_INPUT = 2  # the exit code, as the trainer's


def note(message: str) -> None:
    # The terminal may be gone while the trainers still need stopping.
    with contextlib.suppress(OSError):
        print(" ".join(message.splitlines()), file=sys.stderr, flush=True)


def refuse(message: str) -> NoReturn:
    note(f"error: {message}")
    sys.exit(BAD_INPUT)


def show(command: Sequence[str], comment: str = "") -> None:
    """Prints a command in a form that can be pasted into a shell."""
    if comment:
        print(f"# {comment}")
    print(shlex.join(command))
