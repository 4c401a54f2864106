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
from jaxmorph.data.index.layouts import open_photos
from jaxmorph.data.preparation.synthetic import draw_people
from jaxmorph.data.sources.photos import open_photo_set
from jaxmorph.imaging.warp import warp_similarity
from jaxmorph.io.photos import read_notes, read_photo
from jaxmorph.io.tables.named import read_table, write_table
from jaxmorph.weights.catalogue import open_model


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
        row["path"]: row["reason"]
        for row in read_table(out / "status.csv", ["path"])
        if row["status"] == "failed"
    }
    assert (
        failed == result.failures
        and "no face" in failed["001/blank.png"]
        and "not a photo" in failed["000/broken.jpg"]
    )
    rows = list(read_table(out / "images.csv", ["path"]))
    assert len({row["path"].lower() for row in rows}) == len(rows) == result.done == 9
    again = warp_similarity(
        read_photo(photos / rows[0]["source"]), np.array(json.loads(rows[0]["transform"])), 64
    )
    assert np.abs(again - read_photo(out / rows[0]["path"]).astype(int))[8:56, 8:56].max() <= 2


def test_workers_give_the_same_result_and_a_rerun_does_only_what_is_left(photos, tmp_path):
    jaxmorph.prepare(photos, alone := tmp_path / "alone", size=64, workers=1)
    jaxmorph.prepare(photos, out := tmp_path / "out", size=64, workers=2)
    assert (out / "images.csv").read_bytes() == (alone / "images.csv").read_bytes()
    before = written(out)
    (out / "images" / "face1.png").unlink()
    shutil.copy(photos / "003" / "face3.png", photos / "002" / "face2.png")
    jaxmorph.prepare(photos, out, size=64)
    assert {name for name, time in written(out).items() if time != before[name]} == {
        "face1.png",
        "face2.png",
    }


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
        for ours, theirs in (
            (records.train, folder.train),
            (records.validation, folder.validation),
        ):
            np.testing.assert_equal(
                *([source.read(index) for index in range(len(source))] for source in (ours, theirs))
            )
    assert (
        jaxmorph.prepare("tfds:jaxmorph_faces", tmp_path / "again", size=32, align=False).done == 8
    )
    assert {
        row["subject"] for row in read_table(tmp_path / "again" / "images.csv", ["path"])
    } >= set(folder.people)
    assert "tensorflow" not in sys.modules
    with pytest.raises(InputError, match="tfds build absent"):
        open_photo_set("tfds:absent", 64, tmp_path)


def test_every_file_is_accounted_for_and_a_morph_keeps_its_label(photos, tmp_path):
    (photos / "000/passport.pdf").write_text("%PDF-1.4")
    (photos / "README.txt").write_text("about")
    jaxmorph.morph(
        photos / "000/face0.png", photos / "001/face1.png", size=128, out=photos / "both.jpg"
    )
    result = jaxmorph.prepare(photos, tmp_path / "out", size=32)
    status = {row["path"]: row["status"] for row in read_table(result.status, ["path"])}
    assert (status["000/passport.pdf"], status["README.txt"], result.done) == (
        "failed",
        "skipped",
        9,
    )
    assert list(result.failures) == ["000/passport.pdf"]
    assert "Face morph" in read_notes(tmp_path / "out/images/both.png")["description"]


def test_no_align_takes_only_aligned_faces_and_a_turned_photo_keeps_its_transform(photos, tmp_path):
    Image.new("RGB", (128, 128), "white").save(photos / "000/mask.png")
    Image.open(photos / "001/face1.png").rotate(180).save(photos / "001/face1.png")
    failures = jaxmorph.prepare(photos, tmp_path / "as-is", size=32, align=False).failures
    assert (
        failures.keys() == {"000/mask.png", "001/face1.png"}
        and "not aligned" in failures["001/face1.png"]
    )
    jaxmorph.prepare(photos, out := tmp_path / "out", size=64)
    row = list(read_table(out / "images.csv", ["path"]))[1]
    again = warp_similarity(
        read_photo(photos / row["source"]), np.array(json.loads(row["transform"])), 64
    )
    assert np.abs(again - read_photo(out / row["path"]).astype(int))[8:56, 8:56].max() <= 2


def test_a_person_who_leaves_the_photos_leaves_the_images_records_and_morphs(tmp_path):
    draw_people(open_model("starter", ("stylegan2",)), 6, 128, photos := tmp_path / "photos", 2)
    rows = list(read_table(photos / "images.csv", ["path"]))
    jaxmorph.prepare(
        photos,
        out := tmp_path / "out",
        size=128,
        records=True,
        morphs="landmark",
        neighbours=2,
        blended=2,
    )
    for name in ("images/mine.png", "records/notes.txt"):
        (out / name).write_text("mine")
    (out / ".written.jsonl").unlink()  # as release 0.2 left it
    gone = next(read_table(out / "morphs.csv", ["document"]))["accomplice_subject"]
    write_table(photos / "images.csv", [row for row in rows if row["subject"] != gone])
    jaxmorph.prepare(photos, out, size=128)
    morphs = list(read_table(out / "morphs.csv", ["document"]))
    assert morphs and gone not in str(morphs) and not list(out.glob("blended/*"))
    assert {path.name for path in out.glob("morphs/*")} == {
        row["document"].partition("/")[2] for row in morphs
    }
    assert len(written(out)) == 10 + 1 and (out / "records/notes.txt").read_text() == "mine"
    assert {row["subject"] for row in open_photos(f"tfds:{out / 'records'}").rows()} == {
        row["subject"] for row in rows
    } - {gone}


def test_a_changed_picture_changes_the_fingerprint(photos, tmp_path):
    jaxmorph.prepare(photos, out := tmp_path / "out", size=32)
    before = open_photo_set(str(out), 32, tmp_path / "scratch").fingerprint
    shutil.copy(out / "images/face1.png", out / "images/face2.png")
    after = open_photo_set(str(out), 32, tmp_path / "scratch").fingerprint
    assert before != after and before[:64] == after[:64]


def test_records_without_a_validation_split_hold_out_whole_people(photos, tmp_path, monkeypatch):
    rows = [{"path": f"00{i}/face{i}.png", "subject": f"p{i % 4}"} for i in range(8)]
    write_table(photos / "images.csv", rows)
    monkeypatch.setattr(
        "jaxmorph.data.preparation.records.split_people",
        lambda rows, _: {row["subject"]: "train" for row in rows},
    )
    jaxmorph.prepare(photos, out := tmp_path / "out", size=32, records=True)
    train, validation = open_photos(f"tfds:{out / 'records'}").training_paths()
    assert (validation, len(train)) == (["train/3", "train/7"], 6)


@pytest.mark.skipif(sys.platform != "linux", reason="finds the workers through /proc")
def test_workers_end_with_a_killed_parent(photos, tmp_path):
    def running(pid):
        stat = Path(f"/proc/{pid}/stat")
        return stat.exists() and stat.read_text().rpartition(")")[2].split()[0] != "Z"

    program = (
        "import multiprocessing, os, sys, jaxmorph; jaxmorph.prepare(*sys.argv[1:], size=32, workers=2);"
        "print(*(child.pid for child in multiprocessing.active_children()), flush=True); os.kill(os.getpid(), 9)"
    )
    with (tmp_path / "pids").open("w") as pids:
        subprocess.run(
            [sys.executable, "-c", program, photos, tmp_path / "out"],
            stdout=pids,
            stderr=subprocess.DEVNULL,
        )
    workers, deadline = (tmp_path / "pids").read_text().split(), time.monotonic() + 20
    while any(map(running, workers)) and time.monotonic() < deadline:
        time.sleep(0.1)
    assert len(workers) == 2 and not any(map(running, workers))
