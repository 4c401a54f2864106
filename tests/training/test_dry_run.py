"""`--dry_run` and `--plan`, which train nothing."""

import json
import shutil
import sys

import pytest

from jaxmorph import InputError
from jaxmorph.benchmarks.h100 import planning
from jaxmorph.errors import exit_code_of
from jaxmorph.train import main
from jaxmorph.training import dry_run
from jaxmorph.training.loop import train


@pytest.fixture
def trainer(tmp_path, monkeypatch, capsys):
    """Runs the trainer in an empty folder, which must stay so. Gives its result or its refusal."""
    monkeypatch.chdir(tmp_path)

    def trainer(*arguments, code=0):
        monkeypatch.setattr(sys, "argv", ["train", *arguments])
        assert exit_code_of(main) == code
        assert not list(tmp_path.iterdir())
        output = capsys.readouterr()
        return output.err if code else output.out

    return trainer


@pytest.fixture
def check(trainer, tiny_overrides):
    def check(*arguments, code=0):
        config = "--config=configs/restyle_id.py:test"
        return trainer("--dry_run", config, *tiny_overrides, *arguments, code=code)

    return check


def test_a_dry_run_gives_the_runs_size_and_writes_nothing(check):
    batch = ["--devices=8", "--config.batch_size=0", "--config.batch_per_device=2"]
    length = ["--config.total_steps=0", "--config.epochs=10"]
    found = json.loads(check("--json", *batch, *length))

    assert found["batch_size"] == 16
    assert found["examples"] == 7
    assert found["total_steps"] == 5
    assert found["unchecked"] == []


@pytest.mark.parametrize(
    ("argument", "cause"),
    [
        ("--config.batch_sise=4", 'Did you mean "batch_size"'),
        ("--wrokdir=run", "workdir"),
        ("--plan=h100", "either --dry_run or --plan"),
        ("--devices=3", "batch_size 4 does not divide over 3 devices"),
        ("--config.optimizer.name=sgd", "optimizer.name=sgd"),
        ("--config.precision=half", "precision 'half'"),
        ("--config.data.shares=1,2", "data.shares"),
    ],
)
def test_a_bad_setting_is_refused_with_or_without_the_files(check, argument, cause):
    (refusal,) = check(argument, code=2).splitlines()
    assert cause in refusal
    assert check(argument, "--settings_only", code=2).splitlines() == [refusal]


@pytest.mark.parametrize(
    ("argument", "cause"),
    [
        ("--config.data.root=absent", "data.root=absent: no such"),
        ("--config.weights.generator=dlib", "dlib: is no stylegan2"),
        ("--config.model.variant=tower", "model.variant=tower"),
        (f"--workdir={__file__}/run", "no folder that you can write to"),
    ],
    ids=["data", "weights", "sizes", "work directory"],
)
def test_a_fault_that_needs_the_files_is_refused_or_else_called_unchecked(check, argument, cause):
    (refusal,) = check(argument, code=2).splitlines()
    assert cause in refusal
    assert "Not checked: the weights" in check(argument, "--settings_only")


def test_a_plan_needs_no_files_and_is_given_as_text_or_json(trainer, monkeypatch):
    def plan(config, target):
        return planning.TrainingPlan(
            target, config.batch_size, 10, "as set", 1.5, 60.0, True, 0.1, 2.0
        )

    monkeypatch.setattr(planning, "plan", plan)
    arguments = ["--config=configs/restyle_id.py:paper", "--config.batch_size=16", "--plan=h100:8"]
    assert trainer(*arguments).startswith("Estimated for h100:8")

    found = json.loads(trainer(*arguments, "--json"))
    assert found.items() >= {"batch_size": 16, "memory_gb": 1.5, "fits": True, "hours": 2.0}.items()


def test_a_large_unprepared_data_set_is_sampled(config, people, tmp_path, monkeypatch):
    monkeypatch.setattr(dry_run, "FEW_PHOTOS", 4)
    config.data.root = str(shutil.copytree(people, tmp_path / "people"))
    found = dry_run.check_run(config, tmp_path / "run", devices=1)
    assert found.examples is None
    assert "first makes from" in found.unchecked[0]

    for photo in tmp_path.glob("people/*/*.png"):
        photo.write_text("no photo")
    with pytest.raises(InputError, match="sampled photos can be used"):
        dry_run.check_run(config, tmp_path / "run", devices=1)


@pytest.mark.slow
def test_neither_a_run_nor_its_dry_run_resumes_after_a_prepared_picture_has_changed(
    config, tmp_path
):
    workdir = tmp_path / "run"
    config.total_steps = 2
    train(config, workdir)

    def times_of_change():
        return {path: path.stat().st_mtime_ns for path in workdir.rglob("*")}

    # Moving the data is no change.
    config.data.root = str(shutil.copytree(config.data.root, tmp_path / "moved"))
    before = times_of_change()
    assert dry_run.check_run(config, workdir, devices=1).resumes_from == 2
    assert times_of_change() == before

    first, second, *_ = sorted(tmp_path.glob("moved/images/*.png"))
    shutil.copy(first, second)
    with pytest.raises(InputError, match="data set 1's pictures was"):
        train(config, workdir)
    with pytest.raises(InputError, match="data set 1's pictures was"):
        dry_run.check_run(config, workdir, devices=1)
