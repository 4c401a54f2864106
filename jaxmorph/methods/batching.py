"""Methods are written for one photo at a time, and many threads run them at once.

`on_device` readies a network, `auto_batched` joins the threads' calls to it into batches, and
`cached_by_content` spares the threads from repeating each other's work.
"""

import collections
import dataclasses
import functools
import hashlib
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import DTypeLike

from jaxmorph import backend
from jaxmorph.io import threads
from jaxmorph.nn.variables import kernels_as

Network = TypeVar("Network")
Result = TypeVar("Result")
RowArguments = tuple[np.ndarray, ...]  # one call's arguments, without a batch axis

# While one batch runs, other threads fill the next and prepare the one after it.
BATCHES_UNDER_WAY = 3

# One batch runs at a time, whichever function it is for, so that the others fill up meanwhile.
_device_changed = threading.Condition()
_device_busy = threading.Event()


def on_device(network: Network, dtype: DTypeLike) -> Network:
    """The network on the device, with its kernels already in the type that it will run in."""
    if dtype != jnp.float32:
        network = kernels_as(dtype, network)
    return jax.device_put(network)


def auto_batched(function: Callable[..., Any], size: int | None = None) -> Callable[..., Any]:
    """Turns a function of `[B, ...]` arrays into one of single rows, which gives NumPy arrays.

    Calls from several threads share batches. Every batch is padded to `size`, so that a jitted
    function is compiled once.
    """
    if size is None:
        size = backend.inference_batch()
    threads.use_at_least(BATCHES_UNDER_WAY * size)
    return _AutoBatched(function, size)


class _Request(NamedTuple):
    row: RowArguments
    result: Future[Any]


class _AutoBatched:
    """It has no thread of its own: a caller that finds the device free runs the next batch."""

    def __init__(self, function: Callable[..., Any], size: int) -> None:
        self._function = function
        self._size = size
        self._waiting: collections.deque[_Request] = collections.deque()

    def __call__(self, *row: np.ndarray) -> Any:
        if self._size == 1:
            return self._run([row])[0]

        result: Future[Any] = Future()
        self._waiting.append(_Request(row, result))
        while True:
            with _device_changed:
                _device_changed.wait_for(lambda: result.done() or not _device_busy.is_set())
                if result.done():
                    return result.result()
                _device_busy.set()
                count = min(self._size, len(self._waiting))
                requests = [self._waiting.popleft() for _ in range(count)]

            # These are the oldest requests, among which the caller's own may not be.
            self._answer(requests)
            with _device_changed:
                _device_busy.clear()
                _device_changed.notify_all()

    def _answer(self, requests: list[_Request]) -> None:
        """An error, even Ctrl-C, goes to every caller of the batch, so that none waits forever."""
        try:
            results = self._run([request.row for request in requests])
        except BaseException as error:
            for request in requests:
                request.result.set_exception(error)
        else:
            for request, result in zip(requests, results, strict=True):
                request.result.set_result(result)

    def _run(self, rows: list[RowArguments]) -> list[Any]:
        padding = [rows[0]] * (self._size - len(rows))
        arguments = [np.stack(column) for column in zip(*(rows + padding), strict=True)]
        outputs = jax.device_get(self._function(*arguments))
        return [_row_of(outputs, index) for index in range(len(rows))]


def _row_of(batches: Any, index: int) -> Any:
    return jax.tree.map(lambda batch: batch[index], batches)


@dataclasses.dataclass
class _CacheEntry:
    computing: threading.Lock = dataclasses.field(default_factory=threading.Lock)
    result: Any = None


def cached_by_content(
    function: Callable[[np.ndarray], Result], most: int
) -> Callable[[np.ndarray], Result]:
    """Computes `function` once for each of the `most` latest arrays, however many threads ask.

    A list of pairs names the same people again and again.
    """
    looking_up = threading.Lock()

    @functools.lru_cache(most)
    def entry_for(digest: bytes) -> _CacheEntry:
        return _CacheEntry()

    def call(array: np.ndarray) -> Result:
        digest = hashlib.sha256(array.tobytes()).digest()
        with looking_up:
            entry = entry_for(digest)
        with entry.computing:
            if entry.result is None:
                entry.result = function(array)
        return entry.result

    return call
