"""The cache of what a network computes from each photo."""

import numpy as np

from jaxmorph.io.cache import cached


def test_each_photo_is_computed_once_in_batches_of_one_size(tmp_path):
    batches = []

    def lengths(photos):
        batches.append(photos)
        return [[len(photo)] for photo in photos]

    photos = ["a", "bb", "ccc"]
    cached(tmp_path / "lengths.npy", photos, lengths, 2, np.int8)
    cache = cached(tmp_path / "lengths.npy", photos, lengths, 2, np.int8)

    assert [cache[photo].item() for photo in photos] == [1, 2, 3]
    assert batches == [["a", "bb"], ["ccc", "ccc"]]


def test_an_empty_cache_file_is_rebuilt(tmp_path):
    path = tmp_path / "latents.npy"
    path.touch()
    assert cached(path, ["a"], lambda photos: [[7]], 1, np.int8)["a"] == [7]
