"""`prepare` aligns every photo once, accounts for every file, and keeps nothing stale."""

import json
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import jaxmorph
from jaxmorph import InputError
from jaxmorph.data.index import rules
from jaxmorph.data.index.layouts import open_photos
from jaxmorph.data.sources.photos import open_photo_set
from jaxmorph.imaging.warp import warp_similarity
from jaxmorph.io.claims import LEDGER
from jaxmorph.io.photos import read_notes, read_photo, write_photo
from jaxmorph.io.tables.named import read_table, write_table
from tests.support.named_people import NAMES, draw_named_people

PREPARE_AND_DIE = """
import multiprocessing, os, signal, sys
import jaxmorph

jaxmorph.prepare(*sys.argv[1:], size=32, workers=2)
print(*(child.pid for child in multiprocessing.active_children()), flush=True)
os.kill(os.getpid(), signal.SIGKILL)
"""


@pytest.fixture
def photos(people, tmp_path):
    return shutil.copytree(people, tmp_path / "photos")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def index_of(folder):
    return list(read_table(folder / "images.csv", ["path"]))


def write_times(folder):
    return {path.name: path.stat().st_mtime_ns for path in folder.glob("images/*")}


def assert_transform_gives_the_photo(row, photos, out):
    aligned = read_photo(out / row["path"])
    transform = np.array(json.loads(row["transform"]))
    again = warp_similarity(read_photo(photos / row["source"]), transform, len(aligned))
    differences = np.abs(again - aligned.astype(int))
    assert differences[8:-8, 8:-8].max() <= 2


def test_failures_are_listed_and_transforms_kept(photos, out):
    (photos / "000/broken.jpg").write_text("no photo")
    Image.new("RGB", (99, 99)).save(photos / "001/blank.png")
    shutil.copy(photos / "002/face2.png", photos / "003/FACE2.png")
    result = jaxmorph.prepare(photos, out, size=64)

    status = read_table(out / "status.csv", ["path"])
    failed = {row["path"]: row["reason"] for row in status if row["status"] == "failed"}
    assert failed == result.failures
    assert "no face" in failed["001/blank.png"]
    assert "not a photo" in failed["000/broken.jpg"]

    rows = index_of(out)
    assert len({row["path"].lower() for row in rows}) == len(rows) == result.done == 9
    assert_transform_gives_the_photo(rows[0], photos, out)


def test_workers_give_the_same_result_and_a_rerun_does_only_what_is_left(photos, out, tmp_path):
    jaxmorph.prepare(photos, tmp_path / "alone", size=64, workers=1)
    jaxmorph.prepare(photos, out, size=64, workers=2)
    assert index_of(out) == index_of(tmp_path / "alone")

    before = write_times(out)
    (out / "images/face1.png").unlink()
    shutil.copy(photos / "003/face3.png", photos / "002/face2.png")
    jaxmorph.prepare(photos, out, size=64)
    rewritten = {name for name, time in write_times(out).items() if time != before[name]}
    assert rewritten == {"face1.png", "face2.png"}


def test_nothing_of_the_users_is_overwritten(photos, out):
    jaxmorph.prepare(photos, out, size=32, align=False)
    with pytest.raises(InputError, match="own folder"):
        jaxmorph.prepare(out, out)
    with pytest.raises(InputError, match="was prepared with size 32"):
        jaxmorph.prepare(photos, out)
    with pytest.raises(InputError, match="holds other files"):
        jaxmorph.prepare(out, photos)


def test_a_persons_folder_is_never_made_the_output(photos):
    """It would be marked as output, and the next run would drop that person."""
    with pytest.raises(InputError, match="the data set's photos"):
        jaxmorph.prepare(photos, photos / "000", overwrite=True)
    assert [path.name for path in (photos / "000").iterdir()] == ["face0.png"]


def test_every_file_is_accounted_for_and_a_morph_keeps_its_label(photos, out):
    (photos / "000/passport.pdf").write_text("%PDF-1.4")
    (photos / "README.txt").write_text("about")
    morph = photos / "both.jpg"
    jaxmorph.morph(photos / "000/face0.png", photos / "001/face1.png", size=128, out=morph)
    result = jaxmorph.prepare(photos, out, size=32)

    status = {row["path"]: row["status"] for row in read_table(result.status, ["path"])}
    assert status["000/passport.pdf"] == "failed"
    assert status["README.txt"] == "skipped"
    assert result.done == 9
    assert list(result.failures) == ["000/passport.pdf"]
    assert "Face morph" in read_notes(out / "images/both.png")["description"]


def test_no_align_takes_only_aligned_faces(photos, out):
    Image.new("RGB", (128, 128), "white").save(photos / "000/mask.png")
    Image.open(photos / "001/face1.png").rotate(180).save(photos / "001/face1.png")

    failures = jaxmorph.prepare(photos, out, size=32, align=False).failures
    assert failures.keys() == {"000/mask.png", "001/face1.png"}
    assert "not aligned" in failures["001/face1.png"]


def test_the_transform_of_an_upside_down_photo_starts_from_its_file(photos, out):
    Image.open(photos / "001/face1.png").rotate(180).save(photos / "001/face1.png")
    jaxmorph.prepare(photos / "001", out, size=64)
    assert_transform_gives_the_photo(index_of(out)[0], photos / "001", out)


def test_white_balance_removes_a_cast(people, tmp_path, out):
    photo = read_photo(people / "000/face0.png")
    (tmp_path / "photos").mkdir()
    Image.fromarray(photo).save(tmp_path / "photos/plain.png")
    Image.fromarray((photo * [1, 0.9, 0.7]).astype(np.uint8)).save(tmp_path / "photos/tinted.png")
    jaxmorph.prepare(tmp_path / "photos", out, size=128, align=False, white_balance=True)

    plain = read_photo(out / "images/plain.png").mean(axis=(0, 1))
    tinted = read_photo(out / "images/tinted.png").mean(axis=(0, 1))
    np.testing.assert_allclose(tinted / tinted.sum(), plain / plain.sum(), atol=0.003)


def test_a_person_who_leaves_the_photos_leaves_the_images_records_and_morphs(
    made_once, tmp_path, out
):
    photos = shutil.copytree(made_once("named_people", draw_named_people), tmp_path / "photos")
    jaxmorph.prepare(photos, out, 128, records=True, morphs="landmark", neighbours=2, blended=2)
    (out / "images/mine.png").write_text("mine")
    (out / "records/notes.txt").write_text("mine")
    (out / LEDGER).unlink()  # as release 0.2 left it

    gone = next(read_table(out / "morphs.csv", ["document"]))["accomplice_subject"]
    shutil.rmtree(photos / gone)
    jaxmorph.prepare(photos, out, 128)

    morphs = list(read_table(out / "morphs.csv", ["document"]))
    assert morphs
    assert gone not in str(morphs)
    assert set(out.glob("morphs/*")) == {out / row["document"] for row in morphs}
    assert not list(out.glob("blended/*"))

    aligned = {out / row["path"] for row in index_of(out)}
    assert len(aligned) == 10
    assert set(out.glob("images/*")) == aligned | {out / "images/mine.png"}

    records = open_photos(f"tfds:{out / 'records'}")
    assert {row["subject"] for row in records.rows()} == set(NAMES) - {gone}
    assert (out / "records/notes.txt").read_text() == "mine"


def test_a_changed_picture_changes_the_fingerprint(photos, out, tmp_path):
    jaxmorph.prepare(photos, out, size=32)
    before = open_photo_set(str(out), 32, tmp_path / "scratch").fingerprint
    shutil.copy(out / "images/face1.png", out / "images/face2.png")
    after = open_photo_set(str(out), 32, tmp_path / "scratch").fingerprint

    assert before != after
    assert before[:64] == after[:64]  # the index's hash, which is all that release 0.2 stored


def test_records_hold_the_same_photos_and_load_without_tensorflow(
    photos, out, tmp_path, monkeypatch
):
    jaxmorph.prepare(photos, out, size=64, records=True)
    shutil.copytree(out / "records", tmp_path / "catalogue/jaxmorph_faces/1.0.0")
    monkeypatch.setattr("tensorflow_datasets.core.constants.DATA_DIR", str(tmp_path / "catalogue"))

    def read_all(examples):
        return [examples.read(index) for index in range(len(examples))]

    folder = open_photo_set(str(out), 64, tmp_path / "scratch")
    for entry in (f"tfds:{out / 'records'}", "tfds:jaxmorph_faces"):
        records = open_photo_set(entry, 64, tmp_path)
        assert records.fingerprint == folder.fingerprint
        assert records.people == folder.people
        np.testing.assert_equal(read_all(records.train), read_all(folder.train))
        np.testing.assert_equal(read_all(records.validation), read_all(folder.validation))

    again = jaxmorph.prepare("tfds:jaxmorph_faces", tmp_path / "again", size=32, align=False)
    assert again.done == 8
    assert {row["subject"] for row in index_of(again.folder)} >= set(folder.people)
    assert "tensorflow" not in sys.modules
    with pytest.raises(InputError, match="tfds build absent"):
        open_photo_set("tfds:absent", 64, tmp_path)


def test_records_without_a_validation_split_hold_out_whole_people(photos, out, monkeypatch):
    rows = [{"path": f"00{i}/face{i}.png", "subject": f"person{i % 4}"} for i in range(8)]
    write_table(photos / "images.csv", rows)
    all_training = {row["subject"]: "train" for row in rows}
    monkeypatch.setattr("jaxmorph.data.preparation.records.split_people", lambda *_: all_training)
    jaxmorph.prepare(photos, out, size=32, records=True)

    train, validation = open_photos(f"tfds:{out / 'records'}").training_paths()
    assert validation == ["train/3", "train/7"]
    assert len(train) == 6

    with rules.following(rules.FIRST):  # an earlier run must not be given its held-out photo
        _, validation = open_photos(f"tfds:{out / 'records'}").training_paths()
    assert validation == ["train/7"]


def test_other_tools_records_are_refused_if_they_are_not_aligned(photos, out):
    def as_foreign_records():
        jaxmorph.prepare(photos, out, size=128, records=True)
        (out / "records/metadata.json").write_text("{}")
        return open_photo_set(f"tfds:{out / 'records'}", 32, out)

    assert len(as_foreign_records().train) == 7

    shutil.rmtree(out / "records")
    for path in out.glob("images/*.png"):
        write_photo(path, read_photo(path)[::-1], read_notes(path))
    with pytest.raises(InputError, match=r"is not aligned.*jaxmorph prepare"):
        as_foreign_records()
    with rules.following(rules.FIRST):
        assert len(open_photo_set(f"tfds:{out / 'records'}", 32, out).train) == 7


def is_running(pid):
    try:
        state = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
    except OSError:
        return False
    return state != "Z"  # a zombie has ended


@pytest.mark.skipif(sys.platform != "linux", reason="finds the workers through /proc")
def test_workers_end_with_a_killed_parent(photos, out, tmp_path):
    # A file, because a pipe would stay open for as long as the workers live.
    with (tmp_path / "pids").open("w") as pids:
        command = [sys.executable, "-c", PREPARE_AND_DIE, photos, out]
        subprocess.run(command, stdout=pids, stderr=subprocess.DEVNULL)
    workers = (tmp_path / "pids").read_text().split()
    assert len(workers) == 2

    deadline = time.monotonic() + 20
    while any(map(is_running, workers)) and time.monotonic() < deadline:
        time.sleep(0.1)
    assert not any(map(is_running, workers))
