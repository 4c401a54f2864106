import re

import numpy as np
import pytest

import jaxmorph
from jaxmorph import InputError
from jaxmorph.nn.variables import arrays
from jaxmorph.weights.folder import load_model
from tests.support.parity import Case
from tests.support.torch_files import save_zip

NARROWING = 16


def narrowed_shape(name, shape):
    """A sixteenth of each width, so that the sizes have to come from the tensors."""
    if "noises" in name:
        return shape
    shape = [side // NARROWING if side >= 64 else side for side in shape]

    # Squeeze-and-excitation has a sixteenth of its block's width in the middle, but at least 1.
    if name.endswith("fc1.weight"):
        shape[0] = max(shape[1] // 16, 1)
    if name.endswith("fc2.weight"):
        shape[1] = max(shape[0] // 16, 1)
    return shape


@pytest.fixture
def content():
    """What a ReStyle file holds, with narrow layers. Tests change it before they convert it."""
    random = np.random.default_rng(0)
    tensors = {}
    for name, entry in Case("restyle_train_step").manifest["tensors"].items():
        if name.endswith("kernel"):  # a blur filter
            tensors[name] = np.array(entry["values"], np.float32)
        else:
            tensors[name] = random.random(narrowed_shape(name, entry["shape"]), np.float32)
    return {
        "latent_avg": tensors.pop("latent_avg"),
        "state_dict": tensors,
        "opts": {"encoder_type": "BackboneEncoder"},
    }


@pytest.fixture
def convert(content, tmp_path):
    """Saves `content` as it now is, and converts it into the folder `model`."""

    def convert(kind=None):
        return jaxmorph.convert(save_zip(tmp_path / "file.pt", content), tmp_path / "model", kind)

    return convert


def assert_same_values(model, other):
    assert model.parts.keys() == other.parts.keys()
    for role, network in model.parts.items():
        np.testing.assert_equal(arrays(network), arrays(other.part(role)))


def test_sizes_come_from_the_tensors_and_survive_the_folder(convert, tmp_path):
    converted = convert()
    loaded = load_model(tmp_path / "model")

    sizes = loaded.part("encoder").sizes
    assert sizes.widths == (4, 8, 16, 32)
    assert sizes.depths == (3, 4, 14, 3)
    assert sizes.rows == 14
    assert sizes.resolution == 256
    assert loaded.part("generator").sizes.channels == (32, 32, 32, 32, 32, 16, 8)
    assert_same_values(loaded, converted)


def test_without_options_the_kind_is_asked_for(content, convert):
    with pytest.raises(InputError, match="holds restyle_psp, not restyle_e4e"):
        convert("restyle_e4e")

    del content["opts"]
    with pytest.raises(InputError, match="--kind restyle_psp or --kind restyle_e4e"):
        convert()
    assert convert("restyle_e4e").part("encoder").sizes.variant == "e4e"


def test_restyle_starts_from_the_average_whatever_its_options_say(content, convert):
    usual = convert()
    content["opts"]["start_from_latent_avg"] = False
    assert_same_values(convert(), usual)


def test_a_psp_that_does_not_start_from_the_average_is_refused(content, convert):
    content["opts"]["start_from_latent_avg"] = False
    stem = "encoder.input_layer.0.weight"
    content["state_dict"][stem] = content["state_dict"][stem][:, :3].copy()
    with pytest.raises(InputError, match="step from the average latent"):
        convert()


def test_a_snapshot_without_noise_maps_or_average_gets_them_and_says_so(content, convert, capsys):
    """rosinality's 550000.pt is such a snapshot."""
    whole = convert()
    assert "supplied" not in whole.about["origin"]
    assert capsys.readouterr().err == ""

    snapshot = {}
    for name, tensor in content["state_dict"].items():
        if name.startswith("decoder.") and not name.startswith("decoder.noises."):
            snapshot[name.removeprefix("decoder.")] = tensor
    content.clear()
    content["g_ema"] = snapshot

    model = convert()
    assert len(model.about["origin"]["supplied"]) == 2
    notes = capsys.readouterr().err
    assert re.search("no noise maps.*no average latent, so one is estimated", notes)
    assert_same_values(convert(), model)  # the maps are seeded

    got = arrays(model.part("generator"))
    assert got["convs.12.noise"].std() == pytest.approx(1, abs=0.02)
    for name, stored in arrays(whole.part("generator")).items():
        was_supplied = name.endswith((".noise", "w_average"))
        assert np.array_equal(got[name], stored) != was_supplied, name


def test_sizes_past_the_limits_are_refused(content, convert):
    content["opts"]["n_iters_per_batch"] = 10**9
    with pytest.raises(InputError, match=r"file\.pt: iterations is 1000000000, outside the limits"):
        convert()

    content["state_dict"]["decoder.style.999999999.weight"] = np.ones(1, np.float32)
    with pytest.raises(InputError, match="past the limit"):
        convert()


def test_unused_tensors_are_listed(content, convert):
    content["state_dict"]["encoder.extra"] = np.ones(2, np.float32)
    assert convert().about["origin"]["unused_tensors"] == ["state_dict.encoder.extra"]


@pytest.mark.parametrize(
    "name",
    [
        "encoder.body.23.res_layer.2.weight",
        "encoder.styles.13.linear.bias",
        "decoder.style.8.weight",
        "decoder.noises.noise_12",
    ],
)
def test_a_missing_tensor_is_named(name, content, convert, tmp_path):
    del content["state_dict"][name]
    with pytest.raises(InputError, match=f"{name} is missing"):
        convert()
    assert not (tmp_path / "model").exists()


def test_of_many_missing_tensors_three_are_named_and_the_rest_counted(content, convert):
    for row in range(5):
        del content["state_dict"][f"encoder.styles.{row}.linear.bias"]
    with pytest.raises(InputError, match=r"styles\.2\.linear\.bias is missing; and 2 more$"):
        convert()


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("encoder.body.3.res_layer.1.weight", lambda x: x.swapaxes(0, 1).copy(), "does not fit"),
        ("encoder.styles.5.convs.2.weight", lambda x: x[1:], "does not fit"),
        ("decoder.conv1.conv.weight", lambda x: x * np.nan, "NaN"),
        ("decoder.convs.0.conv.blur.kernel", np.ones_like, "blur filter"),
    ],
)
def test_a_mismatched_tensor_is_named(name, change, cause, content, convert):
    content["state_dict"][name] = change(content["state_dict"][name])
    with pytest.raises(InputError, match=f"{name} .*{cause}"):
        convert()


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("layer.weight", "not a model that jaxmorph knows"),
        ("lin0.model.1.weight", "LPIPS needs two files"),
    ],
)
def test_an_unknown_model_and_half_of_a_model_are_explained(name, cause, tmp_path):
    path = save_zip(tmp_path / "file.pt", {name: np.ones(2, np.float32)})
    with pytest.raises(InputError, match=cause):
        jaxmorph.convert(path, tmp_path / "model")


def test_another_librarys_model_folder_is_not_replaced(convert, tmp_path):
    folder = tmp_path / "model"
    folder.mkdir()
    for name in ("config.json", "model.safetensors"):
        (folder / name).write_text("{}")
        with pytest.raises(InputError, match="holds other files"):
            convert()
    assert (folder / "config.json").read_text() == "{}"
