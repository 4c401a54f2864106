"""Runs are compiled for H100s, by XLA's own GPU compiler."""

import importlib

import pytest

from jaxmorph.benchmarks.h100 import compiler
from jaxmorph.benchmarks.h100.planning import plan
from jaxmorph.training.tasks import TASKS

pytestmark = pytest.mark.usefixtures("plan_extra")


def small_config(task):
    config = importlib.import_module(f"jaxmorph.configs.{task}").get_config("test")
    config.batch_size = 16
    return config


@pytest.mark.slow
@pytest.mark.parametrize("task", TASKS)
def test_every_step_compiles_for_eight(task):
    config = small_config(task)
    planned = plan(config, "h100:8")
    assert planned.fits
    assert planned.step_seconds > 0
    assert planned.hours == pytest.approx(config.total_steps * planned.step_seconds / 3600)


@pytest.mark.slow
def test_a_run_that_does_not_fit_is_told_a_setting_under_which_it_does(monkeypatch):
    config = small_config("iris_segmenter")
    config.batch_size = 1024
    needed = plan(config, "h100").memory_gb * 1e9
    monkeypatch.setattr(compiler, "MEMORY_BYTES", needed)

    planned = plan(config, "h100")
    assert not planned.fits
    assert planned.would_fit in planned.describe()

    config.accumulation = int(planned.would_fit.partition("--config.accumulation=")[2])
    assert plan(config, "h100").fits


def test_an_epoch_is_the_training_rows_of_the_chosen_methods(tmp_path):
    rows = ["landmark,train", "Splice,train", "splice,test", "stylegan,train"]
    (tmp_path / "morphs.csv").write_text("\n".join(["method,split", *rows]))
    config = small_config("dmfp")
    config.update(total_steps=0, epochs=80.0)
    config.data.update(root=str(tmp_path), methods="landmark, splice")
    assert plan(config, "h100").steps == 80 * 2 // config.batch_size
