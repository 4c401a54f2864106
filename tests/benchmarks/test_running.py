import importlib.metadata
import json

import pytest

from jaxmorph.benchmarks import running


def results_of(output):
    return json.loads(output.out)["results"]


def test_a_cpu_runs_only_the_quick_works_unless_others_are_named(capsys):
    assert running._chosen([], target=None) == ("synthesis", "matching")
    assert "minutes and 8 GB" in capsys.readouterr().err
    assert running._chosen(["train_step"], target=None) == ["train_step"]


def test_a_timing_is_marked_as_measured(run):
    (timing,) = results_of(run("bench", "sface", "--repeats", 1, "--batch", 2, "--json"))
    assert (timing["work"], timing["batch"], timing["estimated"]) == ("sface", 2, False)
    assert timing["images_per_second"] == pytest.approx(2 / timing["seconds"])


def test_an_estimate_is_marked_and_its_program_replaces_no_file_of_the_users(
    run, plan_extra, tmp_path
):
    command = ["bench", "sface", "--target", "h100:8", "--hlo", tmp_path, "--json"]
    program = tmp_path / "sface.txt"
    program.write_text("mine")
    assert "--overwrite" in run(*command, code=2).err
    assert program.read_text() == "mine"

    (estimate,) = results_of(run(*command, "--overwrite"))
    assert (estimate["device"], estimate["batch"], estimate["estimated"]) == ("8 x H100", 512, True)
    assert sum(estimate["seconds_by_kind"].values()) == pytest.approx(estimate["seconds"])
    assert "__cudnn$conv" in program.read_text()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["synthesys"], "choose from"),
        (["--target", "a100"], "give h100"),
        (["--target", "h100:12"], "a multiple of"),
        (["alignment", "--target", "h100"], "runs on the host"),
        (["--hlo", "programs"], "goes with --target"),
    ],
)
def test_bad_arguments_are_named(run, arguments, cause):
    assert cause in run("bench", *arguments, code=2).err


def test_without_the_extra_one_line_says_how_to_get_it(run, monkeypatch):
    def absent(name):
        raise importlib.metadata.PackageNotFoundError(name)

    monkeypatch.setattr(importlib.metadata, "version", absent)
    (line,) = run("bench", "--target", "h100", code=2).err.splitlines()
    assert "pip install '.[plan]'" in line
