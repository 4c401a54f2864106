"""Notes and progress bars. They go to standard error, which leaves standard output to results."""

import sys
import threading
from collections.abc import Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")


def note(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def track(
    items: Iterable[Item], description: str, total: int, completed: int = 0
) -> Iterator[Item]:
    """Yields `items`, and shows a bar with the time left if the main thread has a terminal."""
    is_main_thread = threading.current_thread() is threading.main_thread()
    if not (is_main_thread and sys.stderr.isatty()):
        yield from items
        return

    # Imported here, so that commands without a bar start sooner.
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(description, total=total, completed=completed)
        for item in items:
            yield item
            bar.advance(task)
