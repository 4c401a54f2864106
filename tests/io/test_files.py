"""Fingerprints follow contents, and a write that fails loses nothing."""

import hashlib

import numpy as np
import pytest

from jaxmorph.io import files


def test_a_fingerprint_keeps_the_form_that_stored_folders_hold():
    assert files.fingerprint(["a", (1, 0.5)]) == hashlib.sha256(b"['a', (1, 0.5)]").hexdigest()


def test_a_fingerprint_sees_what_repr_would_leave_out():
    changed = np.zeros(5000)
    changed[2500] = 1
    assert files.fingerprint(changed) != files.fingerprint(np.zeros(5000))
    with pytest.raises(TypeError):
        files.fingerprint(object())


def test_files_are_fingerprinted_by_their_contents(tmp_path):
    a = tmp_path / "a"
    b = tmp_path / "b"
    a.write_text("1")
    b.write_text("1")
    before = files.fingerprint_files([a])
    assert files.fingerprint_files([b]) == before
    assert files.fingerprint_files([a]) == before  # now from the cache

    files.write_text(a, "2")
    assert files.fingerprint_files([a]) != before
    assert files.fingerprint(a) != files.fingerprint(b)


def test_a_write_that_is_stopped_leaves_only_the_earlier_file(tmp_path):
    path = tmp_path / "result.txt"
    path.write_text("earlier")
    with pytest.raises(KeyboardInterrupt), files.staged(path) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert [each.read_text() for each in tmp_path.iterdir()] == ["earlier"]
