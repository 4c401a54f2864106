import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from jaxmorph.io import threads
from jaxmorph.methods.batching import auto_batched, cached_by_content


def test_threads_share_batches_of_one_size_and_get_their_own_rows(monkeypatch):
    monkeypatch.setattr(threads, "_most", {"threads": 1})
    sizes = []

    def function(a, b):
        sizes.append(len(a))
        time.sleep(0.02)
        return a + b, a * b

    call = auto_batched(function, 4)
    results = threads.in_threads(lambda i: call(np.array(i), np.array(2)), range(41), "")
    assert results == [(i + 2, 2 * i) for i in range(41)] and set(sizes) == {4} and len(sizes) < 30


def test_an_error_reaches_the_caller_and_frees_the_device():
    with pytest.raises(ZeroDivisionError):
        auto_batched(lambda x: 1 / 0, 2)(np.zeros(1))
    assert auto_batched(lambda x: x + 1, 2)(np.zeros(1)) == 1


def test_an_array_is_worked_on_once():
    seen = []
    call = cached_by_content(lambda x: seen.append(x[0]) or time.sleep(0.01) or x[0], most=4)
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(call, np.arange(12)[:, None] % 2)) == [0, 1] * 6
    assert sorted(seen) == [0, 1]
