import json
import shutil
import sys

import numpy as np
import pytest
from PIL import Image

import jaxmorph
from jaxmorph import InputError
from jaxmorph.data.photo_sources import open_photo_set
from jaxmorph.data.tables import read_table
from jaxmorph.imaging.photos import read_photo
from jaxmorph.imaging.warp import warp_similarity


@pytest.fixture
def photos(people, tmp_path):
    return shutil.copytree(people, tmp_path / "photos")


def written(folder):
    return {path.name: path.stat().st_mtime_ns for path in folder.glob("images/*")}


def test_failures_are_listed_and_transforms_kept(photos, tmp_path):
    (photos / "000" / "broken.jpg").write_text("no photo")
    Image.new("RGB", (99, 99)).save(photos / "001" / "blank.png")
    shutil.copy(photos / "002" / "face2.png", photos / "003" / "FACE2.png")
    result = jaxmorph.prepare(photos, out := tmp_path / "out", size=64)
    failed = {
        row["path"]: row["reason"] for row in read_table(out / "status.csv", ["path"]) if row["status"] == "failed"
    }
    assert (
        failed == result.failures and "no face" in failed["001/blank.png"] and "not a photo" in failed["000/broken.jpg"]
    )
    rows = list(read_table(out / "images.csv", ["path"]))
    assert len({row["path"].lower() for row in rows}) == len(rows) == result.done == 9
    again = warp_similarity(read_photo(photos / rows[0]["source"]), np.array(json.loads(rows[0]["transform"])), 64)
    assert np.abs(again - read_photo(out / rows[0]["path"]).astype(int))[8:56, 8:56].max() <= 2


def test_workers_give_the_same_result_and_a_rerun_does_only_what_is_left(photos, tmp_path):
    jaxmorph.prepare(photos, alone := tmp_path / "alone", size=64, workers=1)
    jaxmorph.prepare(photos, out := tmp_path / "out", size=64, workers=2)
    assert (out / "images.csv").read_bytes() == (alone / "images.csv").read_bytes()
    before = written(out)
    (out / "images" / "face1.png").unlink()
    shutil.copy(photos / "003" / "face3.png", photos / "002" / "face2.png")
    jaxmorph.prepare(photos, out, size=64)
    assert {name for name, time in written(out).items() if time != before[name]} == {"face1.png", "face2.png"}


def test_nothing_of_the_users_is_overwritten(photos, tmp_path):
    jaxmorph.prepare(photos, out := tmp_path / "out", size=32, align=False)
    for dataset, folder, cause in (
        (photos, photos / "000", "other files"),
        (out, out, "own folder"),
        (photos, out, "size 32"),
    ):
        with pytest.raises(InputError, match=cause):
            jaxmorph.prepare(dataset, folder)


def test_records_hold_the_same_photos_and_load_without_tensorflow(photos, tmp_path, monkeypatch):
    jaxmorph.prepare(photos, out := tmp_path / "out", size=64, records=True)
    shutil.copytree(out / "records", tmp_path / "catalogue" / "jaxmorph_faces" / "1.0.0")
    monkeypatch.setattr("tensorflow_datasets.core.constants.DATA_DIR", str(tmp_path / "catalogue"))
    folder = open_photo_set(str(out), 64, tmp_path / "scratch")
    for entry in (f"tfds:{out / 'records'}", "tfds:jaxmorph_faces"):
        records = open_photo_set(entry, 64, tmp_path)
        assert (records.fingerprint, records.people) == (folder.fingerprint, folder.people)
        for ours, theirs in ((records.train, folder.train), (records.validation, folder.validation)):
            np.testing.assert_equal(
                *([source.read(index) for index in range(len(source))] for source in (ours, theirs))
            )
    assert jaxmorph.prepare("tfds:jaxmorph_faces", tmp_path / "again", size=32, align=False).done == 8
    assert {row["subject"] for row in read_table(tmp_path / "again" / "images.csv", ["path"])} >= set(folder.people)
    assert "tensorflow" not in sys.modules
    with pytest.raises(InputError, match="tfds build absent"):
        open_photo_set("tfds:absent", 64, tmp_path)
