"""The input pipeline gives the same batches however it is run, and survives bad photos."""

import contextlib
import errno
import multiprocessing
import os
import shutil
import types

import numpy as np
import pytest

import jaxmorph
from jaxmorph import InputError
from jaxmorph.data import pipeline
from jaxmorph.data.sources.photos import open_photo_set
from jaxmorph.errors import PassingError

BATCH = 4
TRAINING_PHOTOS = 7


class Shades:
    """Plain pictures, whose shade depends on the index and on the random draw."""

    def __init__(self, side):
        self.side = side

    def __len__(self):
        return 100

    def __call__(self, index, random):
        shade = index + random.integers(100)
        return {"image": np.full((self.side, self.side, 3), shade, np.uint8)}


@pytest.fixture(scope="module")
def prepared(people, made_once):
    return made_once("prepared_people", lambda out: jaxmorph.prepare(people, out, size=128))


def source(folder, **augmentation):
    return open_photo_set(str(folder), 32, folder, **augmentation).train


def read(sources, shares=(1,), seed=0, rows=range(BATCH), steps=range(7), workers=0):
    """All the batches, as arrays `[steps, rows, ...]`."""
    batches = pipeline.batches(sources, shares, seed, BATCH, rows, steps, workers)
    with contextlib.closing(batches):
        return pipeline.stack(list(batches))


def test_a_batch_depends_only_on_seed_step_and_row(prepared):
    sources = [source(prepared, blend=0.5, mirror=True)]
    whole = read(sources)["image"]
    part = read(sources, rows=range(2, 4), steps=range(3, 7), workers=2)["image"]

    assert np.array_equal(part, whole[3:, 2:])
    assert not np.array_equal(read(sources, seed=1)["image"], whole)


@pytest.mark.skipif(not os.path.isdir(pipeline.SHARED_MEMORY), reason="this system has no /dev/shm")
@pytest.mark.parametrize(("free", "sharers"), [(64 << 20, 1), (1 << 30, 8)])
def test_workers_that_would_outgrow_shared_memory_become_threads(
    free, sharers, monkeypatch, capsys
):
    """Two workers at 64 rows of 256 px, in a container's 64 MB or beside seven other trainers."""
    monkeypatch.setattr(shutil, "disk_usage", lambda path: types.SimpleNamespace(free=free))
    children = set(multiprocessing.active_children())

    def read_shades(workers):
        shades = []
        batches = pipeline.batches([Shades(256)], [1], 0, 64, range(64), range(3), workers, sharers)
        with contextlib.closing(batches):
            for batch in batches:
                assert set(multiprocessing.active_children()) <= children
                shades.append(batch["image"][:, 0, 0, 0].tolist())
        return shades

    assert read_shades(workers=2) == read_shades(workers=0)
    assert "Reading with 2 threads" in capsys.readouterr().err


def test_photos_on_a_file_server_that_is_away_are_worth_a_restart(prepared, monkeypatch):
    def stale(path):
        raise OSError(errno.ESTALE, "Stale file handle")

    sources = [source(prepared)]
    monkeypatch.setattr("pathlib.Path.read_bytes", stale)
    with pytest.raises(PassingError, match="Stale file handle"):
        read(sources)


def test_each_epoch_shows_every_photo_once_in_a_new_order(prepared):
    images = read([source(prepared)], steps=range(TRAINING_PHOTOS))["image"]
    epochs = images.reshape(BATCH, TRAINING_PHOTOS, -1).sum(axis=-1).tolist()

    assert all(len(set(epoch)) == TRAINING_PHOTOS for epoch in epochs)
    assert epochs[0] != epochs[1]


def test_sources_mix_by_share(prepared):
    images = read([source(prepared), Shades(32)], shares=(3, 1), steps=range(10))["image"]
    is_plain = np.ptp(images, axis=(2, 3, 4)) == 0
    assert is_plain.sum() == 10


def test_a_corrupt_photo_is_replaced_the_same_way_each_time_and_counted(prepared, tmp_path):
    copy = shutil.copytree(prepared, tmp_path / "copy")
    photos = source(copy)
    (copy / photos.paths[0]).write_text("no photo")

    batches = read([photos])
    np.testing.assert_equal(read([photos]), batches)
    assert batches["corrupt"].sum() == 4  # once in each epoch
    is_intact = batches["corrupt"] == 0
    expected = read([source(prepared)])["image"]
    assert np.array_equal(batches["image"][is_intact], expected[is_intact])

    shutil.rmtree(copy / "images")
    with pytest.raises(InputError, match="could not be read"):
        read([photos])
