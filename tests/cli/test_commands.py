import json
import shutil
import sys

import numpy as np
import pytest
from PIL import Image

import jaxmorph
from jaxmorph import train
from jaxmorph.data.index.pairs import read_pairs
from jaxmorph.errors import exit_code_of
from jaxmorph.io.photos import read_notes, read_photo, to_bytes
from jaxmorph.io.tables.named import read_table


def test_invert_carries_on_past_a_bad_photo_and_skips_what_is_done(run, people, tmp_path):
    face, out = people / "000/face0.png", tmp_path / "out"
    Image.new("RGB", (99, 99)).save(blank := tmp_path / "blank.png")
    output = run("invert", blank, face, "--out", out, "--json", code=1)
    assert json.loads(output.out) == {
        "out": str(out),
        "done": 1,
        "failed": {str(blank): f"{blank}: no face found"},
    }
    assert (
        np.load(out / "face0.npy").shape == (12, 128)
        and "failed" in (out / "status.csv").read_text()
    )
    assert "Reconstruction" in read_notes(out / "face0.png")["description"]
    assert json.loads(run("compare", face, out / "face0.png", "--json").out)["match"] is True

    written = (out / "face0.npy").stat().st_mtime_ns
    run("invert", face, "--out", out)
    assert (out / "face0.npy").stat().st_mtime_ns == written
    run("invert", face, "--out", out, "--iterations", 1)
    assert (out / "face0.npy").stat().st_mtime_ns != written


def test_invert_writes_over_no_photo(run, people, tmp_path):
    photo = shutil.copy(people / "000/face0.png", tmp_path / "face0.png")
    assert "would be overwritten" in run("invert", photo, "--out", tmp_path, code=2).err
    assert (
        "is no earlier result"
        in run("invert", people / "000/face0.png", "--out", tmp_path, code=2).err
    )
    assert photo.read_bytes() == (people / "000/face0.png").read_bytes()


def test_invert_checks_photos_that_are_said_to_be_aligned(run, people, tmp_path):
    face = people / "000/face0.png"
    Image.new("RGB", (99, 99), "skyblue").save(sky := tmp_path / "sky.png")
    Image.open(face).crop((-40, -10, 160, 190)).save(loose := tmp_path / "loose.png")
    errors = run("invert", face, loose, sky, "--no-align", "--out", tmp_path / "out").err
    assert (
        "loose.png: is not aligned" in errors
        and "sky.png: has no face" in errors
        and "face0" not in errors
    )
    assert [bool(row["warning"]) for row in status(tmp_path / "out")] == [False, True, True]
    result = jaxmorph.invert([sky, face])
    assert list(result.failures) == [0] and np.isnan(result.latents).any((1, 2)).tolist() == [
        True,
        False,
    ]


def test_nothing_of_the_users_is_replaced_without_overwrite(run, people, tmp_path):
    a, b = people / "000/face0.png", people / "001/face1.png"
    Image.new("RGB", (9, 9)).save(mine := tmp_path / "mine.jpg")
    (latent := tmp_path / "face0.npy").write_text("mine")
    for kept, command in (
        (mine, ("morph", a, b, "--out", mine)),
        (latent, ("invert", a, "--out", tmp_path)),
    ):
        before = kept.read_bytes()
        assert "--overwrite" in run(*command, code=2).err and kept.read_bytes() == before
        run(*command, "--overwrite")
        assert kept.read_bytes() != before
        run(*command)


def test_compare_reports_score_threshold_and_match(run, people):
    photos = people / "000/face0.png", people / "001/face1.png"
    result = json.loads(run("compare", *photos, "--json").out)
    assert result["score"] > result["threshold"] == 0.536 and result["match"] is False
    assert run("compare", *photos, "--threshold", 2).out.startswith("match: distance")


def test_convert_and_prepare_say_what_they_wrote(run, sface_file, people, tmp_path):
    assert (
        json.loads(run("convert", sface_file, "--out", tmp_path / "model", "--json").out)["kind"]
        == "sface"
    )
    assert run("prepare", people, "--out", tmp_path / "faces", "--size", 32).out.startswith(
        "Prepared 8 of 8"
    )


@pytest.mark.parametrize(
    "arguments",
    [
        ("convert", __file__, "--out", "out"),
        ("prepare", "absent", "--out", "out"),
        ("compare", "absent.jpg", "absent.jpg"),
        ("compare", "a.jpg", "b.jpg", "--matcher", "absent"),
        ("invert", "a.jpg", "--out", "out", "--model", "."),
        ("bench", "absent"),
    ],
)
def test_bad_input_is_one_line_and_exit_code_2(run, arguments, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    output = run(*arguments, code=2)
    assert output.err.startswith("error: ") and output.err.count("\n") == 1 and not output.out
    assert not list(tmp_path.iterdir())


def test_bench_times_synthesis(run):
    (result,) = json.loads(run("bench", "synthesis", "--repeats", 1, "--json").out)["results"]
    assert (result["work"], result["device"], result["batch"]) == ("synthesis", "1 x cpu", 1)
    assert result["memory_gb"] > 0.1 and result["share_of_limit"] > 0


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "give one --config"),
        (["--config=absent.py"], "no such config file"),
        (["--config=configs/restyle_id.py:huge"], "choose from starter, paper"),
        (["--config.totl_steps=3", "--config=configs/restyle_id.py:test"], "totl_steps"),
        (["--config=configs/restyle_id.py:test", "--config.total_steps=many"], "total_steps"),
        (["--config=configs/restyle_id.py:test", "--config.log_every=0"], "log_every=0"),
        (["--config=configs/restyle_id.py:test", "--profile=5"], "first and last step"),
        (["--config=configs/restyle_id.py:test", "--num_processes=2"], "go together"),
    ],
)
def test_the_trainer_refuses_bad_arguments_in_one_line(
    arguments, cause, monkeypatch, capsys, tmp_path
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["train", *arguments])
    assert exit_code_of(train.main) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line


def status(folder):
    return list(read_table(folder / "status.csv", ["path"]))


def test_morph_detect_and_demorph_one_pair(run, people, tmp_path):
    a, b, morph = people / "000/face0.png", people / "001/face1.png", tmp_path / "morph.png"
    run("morph", a, b, "--out", morph)
    assert read_notes(morph)["description"] == "Face morph, by the landmark method"
    run("morph", a, b, "--out", tmp_path / "morph.JPG", "--method", "splice")
    assert "morph" in Image.open(tmp_path / "morph.JPG").getexif()[0x010E]

    verdict = json.loads(run("detect", morph, a, "--json", "--out", tmp_path / "strip.png").out)
    assert (
        verdict["verdict"] in ("morph", "undecided")
        and verdict["morph_score"] > verdict["genuine_threshold"]
    )
    assert verdict["verdict"] == read_notes(tmp_path / "strip.png")["results"]["verdict"]
    assert "same photo" in run("detect", a, a, code=2).err
    result = json.loads(run("demorph", morph, a, "--out", tmp_path / "b.png", "--json").out)
    assert result["demorphed"] and result["factor"] == verdict["factor"]
    assert "Reconstruction" in read_notes(tmp_path / "b.png")["description"]
    assert "would be overwritten" in run("demorph", morph, a, "--out", morph, code=2).err


@pytest.mark.parametrize(
    "text",
    [
        "A;B;Alpha\n000\\face0.png;001/face1.png;0,5\n000/face0.png;absent.png;\n",
        "subject_a,subject_b\n000,001\n000,nobody\n",
        "000/face0.png,001/face1.png\n000/face0.png\n",
    ],
)
def test_a_list_of_pairs_carries_on_past_a_bad_row(text, run, people, tmp_path):
    (tmp_path / "pairs.csv").write_text(text)
    arguments = (
        "morph",
        "--pairs",
        tmp_path / "pairs.csv",
        "--dataset",
        people,
        "--size",
        128,
        "--out",
        tmp_path / "out",
    )
    run(*arguments, code=1)
    good, bad = status(tmp_path / "out")
    assert (good["status"], good["alpha"], bad["status"]) == ("ok", "0.5", "failed") and bad[
        "reason"
    ]
    picture = tmp_path / "out" / good["output"]
    assert np.array_equal(
        read_photo(picture),
        to_bytes(jaxmorph.morph(people / "000/face0.png", people / "001/face1.png", size=128)),
    )
    written = picture.stat().st_mtime_ns
    run(*arguments, code=1)
    assert picture.stat().st_mtime_ns == written and status(tmp_path / "out") == [good, bad]
    again = read_pairs(tmp_path / "out/status.csv", ("a", "b"), people)[0]
    assert again.paths == (people / "000/face0.png", people / "001/face1.png")


def test_demorphing_a_list_reports_each_verdict(run, people, tmp_path):
    a, b = people / "000/face0.png", people / "001/face1.png"
    run("morph", a, b, "--out", tmp_path / "morph.png")
    (tmp_path / "pairs.csv").write_text(
        f"document,live,use_factor\nmorph.png,{a},\n{a},{a},\nmorph.png,{b},1\n"
    )
    run(
        "demorph",
        "--pairs",
        tmp_path / "pairs.csv",
        "--out",
        tmp_path / "out",
        "--threshold",
        0.2,
        code=1,
    )
    rows = status(tmp_path / "out")
    assert [row["verdict"] for row in rows] == ["morph", "", ""] and rows[0]["is_morph"] == "True"
    assert "same photo" in rows[1]["reason"] and "factor 1" in rows[2]["reason"]
