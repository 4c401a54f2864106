import json

import pytest

from jaxmorph import InputError
from jaxmorph.weights.catalogue import open_model
from jaxmorph.weights.folder import load_model, save_model

KINDS = ("stylegan2",)


@pytest.fixture
def config(tmp_path):
    """The description of a generator that has been saved in `tmp_path`."""
    save_model(open_model("starter", KINDS), tmp_path)
    return json.loads((tmp_path / "config.json").read_text())


def assert_refused(folder, config, cause):
    (folder / "config.json").write_text(json.dumps(config))
    with pytest.raises(InputError, match=cause):
        load_model(folder, KINDS)


@pytest.mark.parametrize(
    ("key", "value", "cause"),
    [
        ("format_version", 2, "newer than this jaxmorph"),
        ("kind", "arcface", "holds a arcface model, where stylegan2 is needed"),
        ("sha256", "0", "damaged"),
    ],
)
def test_a_folder_of_another_version_kind_or_hash_is_refused(key, value, cause, config, tmp_path):
    config[key] = value
    assert_refused(tmp_path, config, cause)


@pytest.mark.parametrize(
    ("size", "value", "cause"),
    [
        ("mapping_layers", 10**9, "outside the limits"),
        ("channels", [1] * 40, "past the limit"),
        ("latent", 64, "does not describe"),
        ("mapping_layers", 1, "does not describe"),
    ],
)
def test_a_folder_whose_sizes_do_not_fit_is_refused(size, value, cause, config, tmp_path):
    config["parts"]["generator"]["sizes"][size] = value
    assert_refused(tmp_path, config, cause)


def test_a_work_directory_is_answered_with_the_way_to_its_model(tmp_path):
    save_model(open_model("starter", KINDS), tmp_path / "model")
    with pytest.raises(InputError, match=r"the trained model is in .*model$"):
        load_model(tmp_path)
