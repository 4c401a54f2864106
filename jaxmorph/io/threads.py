"""Work on many inputs at once. Decoding, warping, the device and writing all let other threads run."""

import collections
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from jaxmorph.progress import track

Item = TypeVar("Item")
Result = TypeVar("Result")

_most = {"threads": min(os.cpu_count() or 1, 16) + 1}


def use_at_least(count: int) -> None:
    """An accelerator's batches fill only if as many threads wait for it."""
    _most["threads"] = max(_most["threads"], count)


def in_threads(
    work: Callable[[Item], Result], items: Sequence[Item], description: str
) -> list[Result]:
    """The results in order, with a progress bar. An error or Ctrl-C waits only for the items under way."""
    if len(items) < 2:
        return list(map(work, items))

    def results() -> Iterator[Result]:
        running = collections.deque[Future[Result]]()
        for item in items:
            running.append(pool.submit(work, item))
            if len(running) > 4 * _most["threads"]:
                yield running.popleft().result()
        yield from (future.result() for future in running)

    pool = ThreadPoolExecutor(_most["threads"])
    try:
        return list(track(results(), description, len(items)))
    finally:
        pool.shutdown(cancel_futures=True)
