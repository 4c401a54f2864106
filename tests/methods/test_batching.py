import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from jaxmorph.methods.batching import auto_batched, cached_by_content


def test_threads_share_batches_of_one_size_and_get_their_own_rows():
    batch_sizes = []

    def sum_and_product(a, b):
        batch_sizes.append(len(a))
        time.sleep(0.02)  # lets the next batch fill
        return a + b, a * b

    call = auto_batched(sum_and_product, 4)
    with ThreadPoolExecutor(12) as pool:
        results = list(pool.map(call, np.arange(41), np.full(41, 2)))

    assert results == [(number + 2, number * 2) for number in range(41)]
    assert set(batch_sizes) == {4}
    assert len(batch_sizes) < 30


def test_an_error_reaches_the_caller_and_frees_the_device():
    with pytest.raises(ZeroDivisionError):
        auto_batched(lambda x: 1 / 0, 2)(np.zeros(1))
    assert auto_batched(lambda x: x + 1, 2)(np.zeros(1)) == 1


def test_an_array_is_worked_on_once():
    seen = []

    def first_element(array):
        seen.append(array[0])
        time.sleep(0.01)  # lets other threads ask for the same array
        return array[0]

    call = cached_by_content(first_element, most=4)
    arrays = [np.array([0]), np.array([1])] * 6
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(call, arrays)) == [0, 1] * 6
    assert sorted(seen) == [0, 1]
