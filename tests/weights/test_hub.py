import json
import time

import pytest

import jaxmorph
from jaxmorph.weights import hub
from jaxmorph.weights.convert import DLIB_SHA256, SFACE_SHA256


@pytest.fixture
def offline(monkeypatch, tmp_path):
    """A machine with no hub file and no way to the hub. Gives the list of its tries."""
    tries = []

    def refuse(url, timeout):
        tries.append(timeout)
        time.sleep(0.002)
        raise RuntimeError

    monkeypatch.setenv("JAXMORPH_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *_: None)
    monkeypatch.setattr("huggingface_hub.get_hf_file_metadata", refuse)
    return tries


def test_dlib_stands_in_and_says_so_until_sface_is_added(
    offline, run, people, sface_file, tmp_path
):
    photos = people / "000/face0.png", people / "001/face1.png"
    output = run("compare", *photos, "--json")
    result = json.loads(output.out)
    assert (result["matcher"], result["matcher_sha256"], result["metric"]) == (
        "dlib",
        DLIB_SHA256,
        "distance",
    )
    assert "Using dlib" in output.err and "weights add" in output.err
    assert "weights add" in run("compare", *photos, "--matcher", "sface", code=2).err

    (renamed := tmp_path / "download").write_bytes(sface_file.read_bytes())
    assert run("weights", "add", renamed).out.startswith("Added sface")
    renamed.unlink()
    output = run("compare", *photos, "--json")
    result = json.loads(output.out)
    assert (result["matcher"], result["matcher_sha256"], result["threshold"]) == (
        "sface",
        SFACE_SHA256,
        0.42,
    )
    assert not output.err


def test_another_file_is_not_added(offline, tmp_path):
    (tmp_path / "other.onnx").write_bytes(b"other")
    for path, cause in (
        (tmp_path / "other.onnx", "its hash"),
        (tmp_path, "folder"),
        (tmp_path / "no", "no such"),
    ):
        with pytest.raises(jaxmorph.InputError, match=cause):
            jaxmorph.add_weights(path)
    assert not (tmp_path / "cache").exists()


def test_a_silent_hub_is_waited_for_once_unless_its_file_is_asked_for_by_name(offline, monkeypatch):
    monkeypatch.setattr(hub, "ANSWER_SECONDS", 0.001)
    for patient in (False, False, True):
        with pytest.raises(hub.UnavailableError):
            hub.hub_file("sface", patient)
    assert offline == [0.001, 10]
