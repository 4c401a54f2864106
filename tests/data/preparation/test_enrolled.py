"""A gallery is embedded once, and its stored embeddings follow its photos."""

import contextlib
import shutil
import sqlite3

import numpy as np
import pytest

import jaxmorph
from jaxmorph.data.preparation.enrolled import STORE, store_folder
from jaxmorph.methods.matchers import Matcher


@pytest.fixture
def folder(people, tmp_path):
    return shutil.copytree(people, tmp_path / "gallery")


@pytest.fixture
def embedded(monkeypatch):
    """The paths of the photos that are embedded during a test."""
    paths = []
    embed = Matcher.embed

    def recording(matcher, face):
        paths.append(face.label)
        return embed(matcher, face)

    monkeypatch.setattr(Matcher, "embed", recording)
    return paths


def test_a_stopped_run_goes_on_where_it_was(folder, embedded, monkeypatch):
    embed = Matcher.embed

    def stopping(matcher, face):
        if face.label.endswith("face5.png"):
            raise KeyboardInterrupt
        return embed(matcher, face)

    with monkeypatch.context() as patch:
        patch.setattr(Matcher, "embed", stopping)
        with pytest.raises(KeyboardInterrupt):
            jaxmorph.enrol(folder, "dlib")
    assert embedded

    gallery = jaxmorph.enrol(folder, "dlib")
    assert sorted(embedded) == gallery.paths


def test_a_broken_photo_is_named_and_the_rest_are_enrolled(folder):
    broken = folder / "007/broken.png"
    broken.write_bytes(b"no picture")
    gallery = jaxmorph.enrol(folder, "dlib")

    assert list(gallery.failures) == [str(broken)]
    assert len(gallery.paths) == 8


def test_only_a_changed_photo_is_embedded_again(folder, embedded, synthetic_faces):
    before = jaxmorph.enrol(folder, "dlib")
    changed = folder / "000/face0.png"
    shutil.copy(synthetic_faces / "009/009_0.png", changed)
    (folder / "001").rename(folder / "renamed")
    embedded.clear()
    after = jaxmorph.enrol(folder, "dlib")

    assert embedded == [str(changed)]
    assert not np.array_equal(after.embeddings[0], before.embeddings[0])
    renamed = after.subjects.index("renamed")
    np.testing.assert_array_equal(after.embeddings[renamed], before.embeddings[1])


def test_a_removed_persons_embedding_is_erased(folder):
    before = jaxmorph.enrol(folder, "dlib")
    shutil.rmtree(folder / "002")
    jaxmorph.enrol(folder, "dlib")

    path = store_folder(folder, before.matcher) / STORE
    with contextlib.closing(sqlite3.connect(path)) as store:
        assert store.execute("SELECT count(*) FROM entries").fetchone() == (7,)
    assert before.embeddings[1].tobytes() in path.read_bytes()
    assert before.embeddings[2].tobytes() not in path.read_bytes()
