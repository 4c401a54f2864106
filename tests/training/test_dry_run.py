import json
import shutil
import sys

import pytest

import jaxmorph
from jaxmorph import InputError
from jaxmorph.benchmarks.h100 import planning
from jaxmorph.errors import exit_code_of
from jaxmorph.train import main
from jaxmorph.training import dry_run
from jaxmorph.training.loop import train


@pytest.fixture(scope="module")
def photos(people, tmp_path_factory):
    return jaxmorph.prepare(people, tmp_path_factory.mktemp("photos"), size=16, align=False).folder


@pytest.fixture
def check(tiny_generator, photos, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    usual = ["--config=configs/restyle_id.py:test", f"--config.weights.generator={tiny_generator}"]
    usual += ["--config.image_size=16", f"--config.data.root={photos}"]

    def check(*arguments, code=0):
        monkeypatch.setattr(sys, "argv", ["train", "--dry_run", *usual, *arguments])
        assert exit_code_of(main) == code
        assert not list(tmp_path.iterdir())
        output = capsys.readouterr()
        return output.err if code else output.out

    return check


def test_a_dry_run_gives_the_runs_size_and_writes_nothing(check):
    settings = [
        "--config.batch_size=0",
        "--config.batch_per_device=2",
        "--config.total_steps=0",
        "--config.epochs=10",
    ]
    found = json.loads(check("--devices=8", "--json", *settings))
    assert (found["batch_size"], found["examples"], found["total_steps"], found["unchecked"]) == (
        16,
        7,
        5,
        [],
    )


@pytest.mark.parametrize(
    ("argument", "cause", "needs_files"),
    [
        ("--config.batch_sise=4", 'Did you mean "batch_size"', False),
        ("--wrokdir=run", "workdir", False),
        ("--plan=h100", "either --dry_run or --plan", False),
        ("--devices=3", "batch_size 4 does not divide over 3 devices", False),
        ("--config.optimizer.name=sgd", "optimizer.name=sgd", False),
        ("--config.precision=half", "precision 'half'", False),
        ("--config.data.shares=1,2", "data.shares", False),
        ("--config.data.root=absent", "data.root=absent: no such", True),
        ("--config.weights.generator=dlib", "dlib: is no stylegan2", True),
        ("--config.model.variant=tower", "model.variant=tower", True),
        (f"--workdir={__file__}/run", "no folder that you can write to", True),
    ],
)
def test_a_dry_run_refuses_what_the_run_would(check, argument, cause, needs_files):
    refusal = check(argument, code=2)
    assert cause in refusal and refusal.count("\n") == 1
    if needs_files:
        assert "Not checked: the weights" in check(argument, "--settings_only")
    else:
        assert check(argument, "--settings_only", code=2) == refusal


def test_a_plan_needs_no_files_and_is_given_as_text_or_json(tmp_path, monkeypatch, capsys):
    def plan(config, target):
        return planning.Plan(target, config.batch_size, 10, "as set", 1.5, 60.0, True, 0.1, 2.0)

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(planning, "plan", plan)
    outputs = []
    for form in ([], ["--json"]):
        arguments = [
            "--config=configs/restyle_id.py:paper",
            "--config.batch_size=16",
            "--plan=h100:8",
            *form,
        ]
        monkeypatch.setattr(sys, "argv", ["train", *arguments])
        assert exit_code_of(main) == 0
        outputs.append(capsys.readouterr().out)
    assert outputs[0].startswith("Estimated for h100:8") and not list(tmp_path.iterdir())
    assert (
        json.loads(outputs[1]).items()
        >= {"batch_size": 16, "memory_gb": 1.5, "fits": True, "hours": 2.0}.items()
    )


def test_a_large_unprepared_data_set_is_sampled(config, people, tmp_path, monkeypatch):
    monkeypatch.setattr(dry_run, "FEW_PHOTOS", 4)
    config.data.root = str(shutil.copytree(people, tmp_path / "people"))
    found = dry_run.check_run(config, tmp_path / "run", 1)
    assert found.examples is None and "first makes from" in found.unchecked[0]
    for photo in tmp_path.glob("people/*/*.png"):
        photo.write_text("no photo")
    with pytest.raises(InputError, match="sampled photos can be used"):
        dry_run.check_run(config, tmp_path / "run", 1)


@pytest.mark.slow
def test_neither_a_run_nor_its_dry_run_resumes_after_a_prepared_picture_has_changed(
    config, photos, tmp_path
):
    config.data.root, config.total_steps = str(photos), 2
    train(config, run := tmp_path / "run")
    config.data.root = str(shutil.copytree(photos, tmp_path / "moved"))
    written = {path: path.stat().st_mtime_ns for path in run.rglob("*")}
    assert dry_run.check_run(config, run, 1).resumes_from == 2
    assert written == {path: path.stat().st_mtime_ns for path in run.rglob("*")}

    first, second, *_ = sorted(tmp_path.glob("moved/images/*.png"))
    shutil.copy(first, second)
    for attempt in (lambda: train(config, run), lambda: dry_run.check_run(config, run, 1)):
        with pytest.raises(InputError, match="data set 1's pictures was"):
            attempt()
