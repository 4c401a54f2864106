"""What the commands print, and how they refuse bad input."""

import json
import sys

import pytest

from jaxmorph import train
from jaxmorph.errors import exit_code_of
from jaxmorph.io.photos import read_notes
from tests.support.commands import status_rows

TEST_CONFIG = "--config=configs/restyle_id.py:test"


@pytest.fixture
def morph(run, two_photos, tmp_path):
    run("morph", *two_photos, "--out", tmp_path / "morph.png")
    return tmp_path / "morph.png"


def test_compare_reports_score_threshold_and_match(run, two_photos):
    result = json.loads(run("compare", *two_photos, "--json").out)
    assert result["score"] > result["threshold"] == 0.536
    assert result["match"] is False
    assert run("compare", *two_photos, "--threshold", 2).out.startswith("match: distance")


def test_detect_and_demorph_agree_on_a_morph(run, morph, two_photos, tmp_path):
    live = two_photos[0]
    strip = tmp_path / "strip.png"
    verdict = json.loads(run("detect", morph, live, "--json", "--out", strip).out)
    assert verdict["verdict"] in ("morph", "undecided")
    assert verdict["morph_score"] > verdict["genuine_threshold"]
    assert read_notes(strip)["results"]["verdict"] == verdict["verdict"]

    recovered = tmp_path / "recovered.png"
    result = json.loads(run("demorph", morph, live, "--json", "--out", recovered).out)
    assert result["demorphed"]
    assert result["factor"] == verdict["factor"]
    assert "Reconstruction" in read_notes(recovered)["description"]


def test_a_photo_is_neither_its_own_live_capture_nor_an_output(run, morph, two_photos):
    live = two_photos[0]
    assert "same photo" in run("detect", live, live, code=2).err
    assert "would be overwritten" in run("demorph", morph, live, "--out", morph, code=2).err


def test_demorphing_a_list_reports_each_verdict(run, morph, two_photos, tmp_path):
    a, b = two_photos
    pairs = tmp_path / "pairs.csv"
    pairs.write_text(f"document,live,use_factor\n{morph.name},{a},\n{a},{a},\n{morph.name},{b},1\n")
    run("demorph", "--pairs", pairs, "--out", tmp_path / "out", "--threshold", 0.2, code=1)

    good, same_photo, bad_factor = status_rows(tmp_path / "out")
    assert (good["verdict"], good["is_morph"]) == ("morph", "True")
    assert same_photo["verdict"] == bad_factor["verdict"] == ""
    assert "same photo" in same_photo["reason"]
    assert "factor 1" in bad_factor["reason"]


def test_convert_says_what_it_wrote(run, sface_file, tmp_path):
    output = run("convert", sface_file, "--out", tmp_path / "model", "--json")
    assert json.loads(output.out)["kind"] == "sface"


def test_prepare_says_what_it_wrote(run, people, tmp_path):
    output = run("prepare", people, "--out", tmp_path / "faces", "--size", 32)
    assert output.out.startswith("Prepared 8 of 8")


@pytest.mark.slow
def test_bench_times_synthesis(run):
    (result,) = json.loads(run("bench", "synthesis", "--repeats", 1, "--json").out)["results"]
    assert (result["work"], result["device"], result["batch"]) == ("synthesis", "1 x cpu", 1)
    assert result["memory_gb"] > 0.1
    assert result["share_of_limit"] > 0


@pytest.mark.parametrize(
    "arguments",
    [
        ("convert", __file__, "--out", "out"),
        ("prepare", "absent", "--out", "out"),
        ("compare", "absent.jpg", "absent.jpg"),
        ("compare", "a.jpg", "b.jpg", "--matcher", "absent"),
        ("invert", "a.jpg", "--out", "out", "--model", "."),
        ("morph", "a.jpg", "--out", "out.png"),
        ("morph", "--pairs", "pairs.csv", "--face", "2", "--out", "out"),
        ("bench", "absent"),
    ],
)
def test_bad_input_is_one_line_and_exit_code_2(run, arguments, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    output = run(*arguments, code=2)
    assert output.err.startswith("error: ")
    assert output.err.count("\n") == 1
    assert output.out == ""
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "give one --config"),
        (["--config=absent.py"], "no such config file"),
        (["--config=configs/restyle_id.py:huge"], "choose from starter, paper"),
        (["--config.totl_steps=3", TEST_CONFIG], "totl_steps"),
        ([TEST_CONFIG, "--config.total_steps=many"], "total_steps"),
        ([TEST_CONFIG, "--config.log_every=0"], "log_every=0"),
        ([TEST_CONFIG, "--profile=5"], "first and last step"),
        ([TEST_CONFIG, "--num_processes=2"], "go together"),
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
