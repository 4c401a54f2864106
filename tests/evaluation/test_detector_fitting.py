"""`fit-detector` learns from the training people, and writes a model that `detect` takes."""

import json

import jaxmorph
from jaxmorph.weights.folder import load_model


def test_a_fitted_detector_serves_detect(ten_people, texture_detector, run, tmp_path):
    bona_fide = ten_people / "images/000006-0.png"
    morph = tmp_path / "morph.png"
    jaxmorph.morph(bona_fide, ten_people / "images/000007-0.png", size=128, out=morph)

    def is_morph(path):
        output = run("detect", path, "--model", texture_detector, "--json")
        return json.loads(output.out)["is_morph"]

    assert is_morph(morph)
    assert not is_morph(bona_fide)
    assert "either a live capture or --model" in run("detect", bona_fide, code=2).err


def test_the_model_says_what_it_was_fitted_on(texture_detector):
    about = load_model(texture_detector).about
    assert [person[-1] for person in about["trained_with"]["people"]] == ["6", "7", "8", "9"]
    assert about["methods"] == ["landmark:size=128"]
    assert (about["validation"]["morphs"], about["validation"]["genuine"]) == (2, 4)
