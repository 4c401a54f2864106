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
from jaxmorph.data.augmentation import blending
from jaxmorph.data.sources.photos import open_photo_set
from jaxmorph.errors import PassingError
from jaxmorph.faces.finding.landmarks import Face, find_face


@pytest.fixture(scope="module")
def prepared(people, tmp_path_factory):
    return jaxmorph.prepare(people, tmp_path_factory.mktemp("prepared"), size=128).folder


def source(folder, size=32, **augmentation):
    return open_photo_set(str(folder), size, folder, **augmentation).train


def faces(folder):
    return [Face.prepared(*source(folder, 128).read(index)) for index in range(6)]


def read(examples, shares=(1,), seed=0, rows=range(4), steps=range(7), workers=0):
    with contextlib.closing(
        pipeline.batches(examples, shares, seed, 4, rows, steps, workers)
    ) as batches:
        return pipeline.stack(list(batches))


def test_a_batch_depends_only_on_seed_step_and_row(prepared):
    examples = [source(prepared, blend=0.5, mirror=True)]
    whole = read(examples)["image"]
    assert np.array_equal(
        read(examples, rows=range(2, 4), steps=range(3, 7), workers=2)["image"], whole[3:, 2:]
    )
    assert not np.array_equal(read(examples, seed=1)["image"], whole)


@pytest.mark.skipif(not os.path.isdir(pipeline.SHARED_MEMORY), reason="this system has no /dev/shm")
@pytest.mark.parametrize(("free", "sharers"), [(64 << 20, 1), (1 << 30, 8)])
def test_workers_that_would_outgrow_shared_memory_become_threads(
    free, sharers, monkeypatch, capsys
):
    """Two workers at 64 rows of 256 px, in a container's 64 MB or beside seven other trainers."""
    monkeypatch.setattr(shutil, "disk_usage", lambda path: types.SimpleNamespace(free=free))
    before, examples = set(multiprocessing.active_children()), [Shades()]
    with contextlib.closing(
        pipeline.batches(examples, [1], 0, 64, range(64), range(3), 2, sharers)
    ) as batches:
        first = next(batches)
        assert set(multiprocessing.active_children()) <= before
        shades = np.stack([batch["image"][:, 0, 0, 0] for batch in (first, *batches)])
    assert "Reading with 2 threads" in capsys.readouterr().err
    alone = pipeline.batches(examples, [1], 0, 64, range(64), range(3), 0)
    assert np.array_equal(shades, [batch["image"][:, 0, 0, 0] for batch in alone])


class Shades:
    def __len__(self):
        return 100

    def __call__(self, index, random):
        return {"image": np.full((256, 256, 3), index + random.integers(100), np.uint8)}


def test_photos_on_a_file_server_that_is_away_are_worth_a_restart(prepared, monkeypatch):
    def stale(path):
        raise OSError(errno.ESTALE, "Stale file handle")

    examples = [source(prepared)]
    monkeypatch.setattr("pathlib.Path.read_bytes", stale)
    with pytest.raises(PassingError, match="Stale file handle"):
        read(examples)


def test_each_epoch_shows_every_photo_once_in_a_new_order(prepared):
    epochs = read([source(prepared)])["image"].reshape(4, 7, -1).sum(-1).tolist()
    assert all(len(set(epoch)) == 7 for epoch in epochs) and epochs[0] != epochs[1]


def test_sources_mix_by_share(prepared):
    dark = source(prepared)
    dark.read = lambda index: (np.zeros((32, 32, 3), np.uint8), None)
    images = read([source(prepared), dark], shares=(3, 1), steps=range(10))["image"]
    assert (images.max((2, 3, 4)) == 0).sum() == 10


def test_a_corrupt_photo_is_replaced_the_same_way_each_time_and_counted(prepared, tmp_path):
    photos = source(shutil.copytree(prepared, tmp_path / "copy"))
    (tmp_path / "copy" / photos.paths[0]).write_text("no photo")
    examples = [photos]
    first = read(examples)
    np.testing.assert_equal(read(examples), first)
    assert first["corrupt"].sum() == 4
    assert (first["image"] == read([source(prepared)])["image"])[first["corrupt"] == 0].all()
    shutil.rmtree(tmp_path / "copy" / "images")
    with pytest.raises(InputError, match="could not be read"):
        read(examples)


def test_a_blend_is_a_new_face_with_known_landmarks(prepared):
    blend = blending.blend(donors := faces(prepared), np.random.default_rng(1))
    assert min(np.abs(blend.photo - donor.photo.astype(int)).mean() for donor in donors) > 3
    assert np.abs(find_face(blend.photo, "blend").landmarks - blend.landmarks).mean() < 1.5


def test_a_blend_of_one_photo_with_itself_changes_only_its_gamma(prepared):
    face = faces(prepared)[0]
    assert (
        np.corrcoef(
            blending.blend([face] * 6, np.random.default_rng(0)).photo.ravel(), face.photo.ravel()
        )[0, 1]
        > 0.999
    )
