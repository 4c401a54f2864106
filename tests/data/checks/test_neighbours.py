"""Look-alikes are the nearest of a group, and are found in little memory."""

import tracemalloc

import numpy as np

from jaxmorph.data.checks.neighbours import most_alike


def random_points(count):
    return np.random.default_rng(0).standard_normal((count, 4)).astype(np.float32)


def test_look_alikes_are_the_nearest_pairs_of_one_group():
    points = random_points(60)
    groups = np.arange(60) % 2
    pairs = [[a, b] for a in range(60) for b in range(a + 2, 60, 2)]
    pairs.sort(key=lambda pair: np.linalg.norm(points[pair[0]] - points[pair[1]]))

    assert most_alike(points, groups, 20, cosine=False).tolist() == pairs[:20]


def test_no_matrix_of_everyone_against_everyone_is_held():
    most_alike(random_points(2), np.zeros(2), 1, cosine=True)  # so that imports are not counted
    count = 8000
    tracemalloc.start()
    most_alike(random_points(count), np.zeros(count), 100, cosine=True)
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()

    assert peak_bytes < count**2 / 4
