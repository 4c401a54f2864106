"""An evaluation's folder loses nothing of the user's, and holds nothing stale."""

import contextlib
import errno
import shutil
import sqlite3

import pytest

import jaxmorph
from jaxmorph import InputError
from jaxmorph.evaluation.report import outputs
from jaxmorph.evaluation.scoring import cache
from jaxmorph.io import files
from jaxmorph.io.claims import LEDGER
from jaxmorph.io.photos import read_photo
from tests.support.named_people import PAIRS


def cached_digests(out):
    with contextlib.closing(sqlite3.connect(out / "cache.sqlite")) as database:
        rows = database.execute("SELECT pictures FROM kept").fetchall()
    return {digest for (pictures,) in rows for digest in pictures.split()}


def test_a_rerun_keeps_the_users_files_and_forgets_who_has_left(attack, named_photos, tmp_path):
    out = tmp_path / "out"
    digest = files.sha256(named_photos / "finn/doc.png")
    attack()
    assert digest in cached_digests(out)

    (out / "scores/mine.csv").write_text("my own")
    for ledger in out.rglob(LEDGER):  # as release 0.2 left it
        ledger.unlink()
    shutil.rmtree(named_photos / "finn")
    with pytest.raises(InputError, match="has no person finn"):
        attack()

    assert attack(pairs=PAIRS[:2])["vulnerability"][0]["mmpmr"]["count"] == 2
    assert (out / "scores/mine.csv").read_text() == "my own"
    assert digest not in cached_digests(out)
    assert not list(out.rglob("*finn*"))
    for path in filter(lambda path: path.is_file(), out.rglob("*")):
        assert b"finn" not in path.read_bytes(), path


@pytest.mark.parametrize("name", ["scores/comparisons.csv", "morphs/landmark_size=128/status.csv"])
def test_a_file_that_the_user_has_edited_is_replaced_only_on_request(name, attack, tmp_path):
    attack(pairs=PAIRS[:1])
    edited = tmp_path / "out" / name
    edited.write_text(edited.read_text() + "hours,of,work\n")

    with pytest.raises(InputError, match="exists, and was changed"):
        attack(pairs=PAIRS[:1])
    assert "hours" in edited.read_text()

    attack(pairs=PAIRS[:1], overwrite=True)
    assert "hours" not in edited.read_text()


def test_a_folder_of_other_files_is_not_written_into(named_photos, tmp_path):
    with pytest.raises(InputError, match="holds other files"):
        jaxmorph.evaluate(named_photos, tmp_path)


@pytest.mark.parametrize("inside", [".", "anna"])
def test_the_data_sets_own_folders_are_never_made_the_output(inside, named_photos):
    """They would be marked as output, and the next run would not see their photos."""
    with pytest.raises(InputError, match="the data set's photos"):
        jaxmorph.evaluate(named_photos, named_photos / inside, overwrite=True)


def test_a_stopped_run_goes_on_without_repeating_anything(
    evaluated, results, ten_people, texture_detector, quick, tmp_path, monkeypatch
):
    def read_only_the_blank(path):
        assert "blank" in path, "a photo was decoded again"  # failures are not cached
        return read_photo(path)

    def fill_the_disk(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    out = shutil.copytree(evaluated, tmp_path / "out")
    write_times = {path: path.stat().st_mtime_ns for path in out.glob("morphs/*/*.png")}
    assert write_times
    settings = quick | {"demorphers": [], "detectors": texture_detector, "images": False}
    monkeypatch.setattr(cache, "read_photo", read_only_the_blank)

    monkeypatch.setattr(outputs, "write_report", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        jaxmorph.evaluate(ten_people, out, **settings)
    assert not (out / "results.json").exists()

    monkeypatch.setattr(outputs, "write_report", lambda *_: None)
    assert jaxmorph.evaluate(ten_people, out, **settings)["detection"] == results["detection"]
    assert {path: path.stat().st_mtime_ns for path in write_times} == write_times
