"""Methods are written for one photo at a time. These make that efficient when many threads run them."""

import collections
import functools
import hashlib
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

import jax
import numpy as np

from jaxmorph import backend
from jaxmorph.io import threads

_device = threading.Condition()  # one batch runs at a time, so that the next fills up meanwhile
_busy = threading.Event()


def auto_batched(function: Callable[..., Any], size: int | None = None) -> Callable[..., Any]:
    """Turns a function of batches into one of single rows. Calls from several threads share batches of one size."""
    size = size or backend.inference_batch()
    threads.use_at_least(3 * size)
    waiting = collections.deque[tuple[tuple, Future]]()

    def run(rows: list[tuple]) -> list[Any]:
        results = jax.device_get(
            function(*map(np.stack, zip(*rows, *rows[:1] * (size - len(rows)), strict=True)))
        )
        return [jax.tree.map(lambda part, row=row: part[row], results) for row in range(len(rows))]

    def call(*row: np.ndarray) -> Any:
        if size == 1:
            return run([row])[0]
        waiting.append((row, own := Future[Any]()))
        while True:
            with _device:
                _device.wait_for(lambda: own.done() or not _busy.is_set())
                if own.done():
                    return own.result()
                _busy.set()
                rows, futures = zip(
                    *(waiting.popleft() for _ in range(min(size, len(waiting)))), strict=True
                )
            try:
                for future, result in zip(futures, run(list(rows)), strict=True):
                    future.set_result(result)
            except BaseException as error:
                for future in futures:
                    future.set_exception(error)
            with _device:
                _busy.clear()
                _device.notify_all()

    return call


def cached_by_content(
    function: Callable[[np.ndarray], Any], most: int
) -> Callable[[np.ndarray], Any]:
    """`function`, computed once for each of the latest arrays, however many threads ask. People recur in pairs."""
    lock = threading.Lock()
    slot: Any = functools.lru_cache(most)(lambda key: (threading.Lock(), []))

    def call(array: np.ndarray) -> Any:
        key = hashlib.sha256(array.tobytes()).digest()
        with lock:
            computing, result = slot(key)
        with computing:
            if not result:
                result.append(function(array))
        return result[0]

    return call
