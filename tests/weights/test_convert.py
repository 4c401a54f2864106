import json
import re

import numpy as np
import pytest

import jaxmorph
from jaxmorph import InputError
from jaxmorph.nn.variables import arrays
from jaxmorph.weights.catalogue import open_model
from jaxmorph.weights.folder import load_model, save_model
from tests.support.parity import Case
from tests.support.torch_files import save_zip


def narrowed(case):
    """The case's tensor names at a sixteenth of their widths, so that sizes have to come from the tensors."""
    random, tensors = np.random.default_rng(0), {}
    for name, entry in Case(case).manifest["tensors"].items():
        shape = (
            [side // 16 if side >= 64 else side for side in entry["shape"]]
            if "noises" not in name
            else entry["shape"]
        )
        if squeeze := re.search(r"fc([12])\.weight", name):
            axis = int(squeeze[1]) - 1
            shape[axis] = max(shape[1 - axis] // 16, 1)
        tensors[name] = (
            np.array(entry["values"], np.float32)
            if name.endswith("kernel")
            else random.random(shape, np.float32)
        )
    return tensors


@pytest.fixture
def content():
    tensors = narrowed("restyle_train_step")
    return {
        "latent_avg": tensors.pop("latent_avg"),
        "state_dict": tensors,
        "opts": {"encoder_type": "BackboneEncoder"},
    }


@pytest.fixture
def convert(content, tmp_path):
    return lambda kind=None: jaxmorph.convert(
        save_zip(tmp_path / "file.pt", content), tmp_path / "model", kind
    )


def test_sizes_come_from_the_tensors_and_survive_the_folder(convert, tmp_path):
    converted, loaded = convert(), load_model(tmp_path / "model")
    sizes = loaded.part("encoder").sizes
    assert (sizes.widths, sizes.depths, sizes.rows, sizes.resolution) == (
        (4, 8, 16, 32),
        (3, 4, 14, 3),
        14,
        256,
    )
    assert loaded.part("generator").sizes.channels == (32, 32, 32, 32, 32, 16, 8)
    for role, network in converted.parts.items():
        np.testing.assert_equal(arrays(loaded.part(role)), arrays(network))


def test_without_options_the_kind_is_asked_for(content, convert):
    with pytest.raises(InputError, match="holds restyle_psp, not restyle_e4e"):
        convert("restyle_e4e")
    del content["opts"]
    with pytest.raises(InputError, match="--kind restyle_psp or --kind restyle_e4e"):
        convert()
    assert convert("restyle_e4e").part("encoder").sizes.variant == "e4e"


def test_restyle_starts_from_the_average_whatever_its_options_say_but_psp_does_not(
    content, convert
):
    usual = convert()
    content["opts"]["start_from_latent_avg"] = False
    for role, network in convert().parts.items():
        np.testing.assert_equal(arrays(network), arrays(usual.part(role)))
    stem = "encoder.input_layer.0.weight"
    content["state_dict"][stem] = content["state_dict"][stem][:, :3].copy()
    with pytest.raises(InputError, match="step from the average latent"):
        convert()


def test_a_snapshot_without_noise_maps_or_average_gets_them_and_says_so(content, convert, capsys):
    """As rosinality's 550000.pt."""
    whole = convert()
    assert "supplied" not in whole.about["origin"] and not capsys.readouterr().err
    stored = {
        name.removeprefix("decoder."): x
        for name, x in content["state_dict"].items()
        if "decoder." in name
    }
    content.clear()
    content["g_ema"] = {
        name: tensor for name, tensor in stored.items() if not name.startswith("noises.")
    }
    first, second = convert(), convert()
    assert len(first.about["origin"]["supplied"]) == 2
    assert re.search(
        "no noise maps.*no average latent, so one is estimated", capsys.readouterr().err
    )
    got, expected = arrays(first.part("generator")), arrays(whole.part("generator"))
    np.testing.assert_equal(got, arrays(second.part("generator")))
    assert got["convs.12.noise"].std() == pytest.approx(1, abs=0.02)
    for name in expected:
        assert np.array_equal(got[name], expected[name]) != name.endswith(
            (".noise", "w_average")
        ), name


def test_sizes_past_the_limits_are_refused(content, convert):
    content["opts"]["n_iters_per_batch"] = 10**9
    with pytest.raises(InputError, match=r"file\.pt: iterations is 1000000000, outside the limits"):
        convert()
    content["state_dict"]["decoder.style.999999999.weight"] = np.ones(1, np.float32)
    with pytest.raises(InputError, match="past the limit"):
        convert()


@pytest.mark.parametrize(
    "claim", [b"Nr\xff\xff\xff\x7f.", b"\x96" + (1 << 36).to_bytes(8, "little") + b"."]
)
def test_a_pickle_that_claims_gigabytes_is_refused(claim, tmp_path):
    (tmp_path / "file.pt").write_bytes(b"\x80\x05" + claim)
    with pytest.raises(InputError, match="truncated or damaged"):
        jaxmorph.convert(tmp_path / "file.pt", tmp_path / "model")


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


def test_an_unknown_model_and_half_of_lpips_are_explained(tmp_path):
    for name, cause in (
        ("layer.weight", "not a model that jaxmorph knows"),
        ("lin0.model.1.weight", "needs two files"),
    ):
        with pytest.raises(InputError, match=cause):
            jaxmorph.convert(
                save_zip(tmp_path / "file.pt", {name: np.ones(2, np.float32)}), tmp_path / "model"
            )


def test_a_folder_with_other_files_is_not_replaced(convert, tmp_path):
    (tmp_path / "model").mkdir()
    for name in ("config.json", "model.safetensors"):  # another library's model
        (tmp_path / "model" / name).write_text("{}")
        with pytest.raises(InputError, match="holds other files"):
            convert()
    assert (tmp_path / "model" / "config.json").read_text() == "{}"


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda config: config.update(format_version=2), "newer than this jaxmorph"),
        (
            lambda config: config.update(kind="arcface"),
            "holds a arcface model, where stylegan2 is needed",
        ),
        (lambda config: config.update(sha256="0"), "damaged"),
        (
            lambda config: config["parts"]["generator"]["sizes"].update(mapping_layers=10**9),
            "outside the limits",
        ),
        (
            lambda config: config["parts"]["generator"]["sizes"].update(channels=[1] * 40),
            "past the limit",
        ),
        (
            lambda config: config["parts"]["generator"]["sizes"].update(latent=64),
            "does not describe",
        ),
        (
            lambda config: config["parts"]["generator"]["sizes"].update(mapping_layers=1),
            "does not describe",
        ),
    ],
)
def test_a_folder_that_does_not_fit_is_refused(change, cause, tmp_path):
    save_model(open_model("starter", ("stylegan2",)), tmp_path)
    config = json.loads((tmp_path / "config.json").read_text())
    change(config)
    (tmp_path / "config.json").write_text(json.dumps(config))
    with pytest.raises(InputError, match=cause):
        load_model(tmp_path, ("stylegan2",))


def test_sface_says_how_to_get_it_without_the_hub(monkeypatch):
    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *_: None)
    monkeypatch.setattr(
        "huggingface_hub.get_hf_file_metadata", lambda *_, **__: open("/no/such/file")
    )  # noqa: SIM115
    with pytest.raises(InputError, match="jaxmorph weights add"):
        open_model("sface", ("sface",))


def test_sface_from_the_hub_is_checked_by_hash(monkeypatch, sface_file):
    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *_: str(sface_file))
    assert open_model("sface", ("sface",)).about["threshold"]["value"] == 0.420
    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *_: __file__)
    with pytest.raises(InputError, match="not the file"):
        open_model("sface", ("sface",))
