"""The recipes in `configs/`, and what follows from their fields."""

import importlib

import pytest

from jaxmorph.training.config import PRESETS, count_steps, flatten
from jaxmorph.training.loop import settled
from jaxmorph.training.optimization.optimizers import learning_rate
from jaxmorph.training.tasks import TASKS


def recipe(name, preset):
    return importlib.import_module(f"jaxmorph.configs.{name}").get_config(preset)


@pytest.mark.parametrize("name", TASKS)
def test_the_presets_are_valid_and_have_the_same_fields(name):
    """A misspelt field in a preset would add a new one, and leave the real one as it was."""
    paper_fields = dict(flatten(recipe(name, "paper").to_dict())).keys()
    for preset in PRESETS:
        config = settled(recipe(name, preset), devices=1)
        assert dict(flatten(config.to_dict())).keys() == paper_fields


@pytest.mark.parametrize("name", TASKS)
def test_the_scale_preset_multiplies_the_rate_by_the_root_of_the_batchs_growth(name):
    paper = recipe(name, "paper")
    scaled = recipe(name, "scale")
    scaled.batch_size = 4 * paper.batch_size
    scaled.total_steps = 1_000_000

    after_warmup = learning_rate(scaled)(1000)
    assert after_warmup == pytest.approx(2 * paper.optimizer.learning_rate)


def test_a_runs_length_is_its_steps_or_else_its_epochs_or_else_its_images():
    config = recipe("restyle_id", "test")
    config.update(total_steps=7, epochs=2.0, total_images=101, batch_size=4)
    assert count_steps(config, examples=9) == 7
    config.total_steps = 0
    assert count_steps(config, examples=9) == 5
    config.epochs = 0.0
    assert count_steps(config, examples=9) == 26


def test_the_scale_preset_on_32_devices():
    """ReStyle-ID gets 8 rows for each device, against the paper's 6 in all at a rate of 1e-4."""
    config = settled(recipe("restyle_id", "scale"), devices=32)
    assert config.batch_size == 256

    peak = 6.532e-4  # 1e-4 * sqrt(256 / 6)
    assert learning_rate(config)(249) == pytest.approx(peak / 2, rel=1e-3)  # half of the warm-up
    assert learning_rate(config)(499) == pytest.approx(peak, rel=1e-3)
