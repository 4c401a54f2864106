import json
import shutil
import time

import pytest

import jaxmorph
from jaxmorph import InputError
from jaxmorph.weights import hub
from jaxmorph.weights.catalogue import open_model
from jaxmorph.weights.convert import DLIB_SHA256, SFACE_SHA256


@pytest.fixture
def offline(monkeypatch, tmp_path):
    """A machine with no hub file and no way to the hub. It gives the timeouts of its tries."""
    timeouts = []

    def refuse(url, timeout):
        timeouts.append(timeout)
        time.sleep(0.002)
        raise RuntimeError

    monkeypatch.setenv("JAXMORPH_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *_: None)
    monkeypatch.setattr("huggingface_hub.get_hf_file_metadata", refuse)
    return timeouts


def test_dlib_stands_in_and_says_so_until_sface_is_added(
    offline, run, two_photos, sface_file, tmp_path
):
    output = run("compare", *two_photos, "--json")
    result = json.loads(output.out)
    assert result["matcher"] == "dlib"
    assert result["matcher_sha256"] == DLIB_SHA256
    assert result["metric"] == "distance"
    assert "Using dlib" in output.err
    assert "weights add" in output.err
    assert "weights add" in run("compare", *two_photos, "--matcher", "sface", code=2).err

    renamed = tmp_path / "download"
    shutil.copyfile(sface_file, renamed)
    assert run("weights", "add", renamed).out.startswith("Added sface")
    renamed.unlink()

    output = run("compare", *two_photos, "--json")
    result = json.loads(output.out)
    assert result["matcher"] == "sface"
    assert result["matcher_sha256"] == SFACE_SHA256
    assert result["threshold"] == 0.42
    assert output.err == ""


def test_sface_says_how_to_get_it_without_the_hub(offline):
    with pytest.raises(InputError, match="jaxmorph weights add"):
        open_model("sface", ("sface",))


def test_sface_from_the_hubs_cache_is_checked_by_hash(offline, monkeypatch, sface_file):
    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *_: str(sface_file))
    assert open_model("sface", ("sface",)).about["threshold"]["value"] == 0.420

    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *_: __file__)
    with pytest.raises(InputError, match="not the file"):
        open_model("sface", ("sface",))


@pytest.mark.parametrize(
    ("name", "cause"), [("other.onnx", "its hash"), (".", "folder"), ("absent", "no such")]
)
def test_another_file_is_not_added(name, cause, offline, tmp_path):
    (tmp_path / "other.onnx").write_bytes(b"other")
    with pytest.raises(InputError, match=cause):
        jaxmorph.add_weights(tmp_path / name)
    assert not (tmp_path / "cache").exists()


def test_a_silent_hub_is_waited_for_once_unless_its_file_is_asked_for_by_name(offline, monkeypatch):
    monkeypatch.setattr(hub, "ANSWER_SECONDS", 0.001)
    for patient in (False, False, True):
        with pytest.raises(hub.UnavailableError):
            hub.hub_file("sface", patient)
    assert offline == [0.001, hub.PATIENT_SECONDS]
