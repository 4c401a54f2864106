import numpy as np
import pytest

import jaxmorph
from jaxmorph.faces.alignment import align
from jaxmorph.faces.finding.landmarks import find_face
from jaxmorph.io.photos import read_notes, read_photo, to_bytes
from jaxmorph.methods.morph import diffusion as diffusion_morph

FEW_STEPS = {"encode_steps": 10, "decode_steps": 10}


@pytest.fixture(scope="module")
def two(people):
    return people / "000/face0.png", people / "001/face1.png"


def error(morph, path):
    return np.abs(
        to_bytes(morph) - align(find_face(read_photo(path), ""), len(morph)).photo.astype(int)
    ).mean()


def test_a_photo_morphed_with_itself_comes_back_at_each_level(two):
    for method, options, side in (("diffae", {}, 64), ("wafusion", {"levels": 2}, 256)):
        morph = jaxmorph.morph(two[0], two[0], method, **FEW_STEPS, **options)
        assert morph.shape == (side, side, 3) and error(morph, two[0]) < 2


def test_alpha_zero_and_one_give_the_two_people(two):
    for alpha in (0, 1):
        morph = jaxmorph.morph(*two, "wafusion", alpha, **FEW_STEPS, averaging=bool(alpha))
        assert error(morph, two[alpha]) < 2 < error(morph, two[1 - alpha]) / 4


@pytest.mark.parametrize(
    ("flags", "encodings", "decodings"),
    [(["--no-averaging"], 3, 3), ([], 6, 3), (["--all-bands"], 24, 12)],
)
def test_a_list_encodes_each_person_once_where_it_can(
    flags, encodings, decodings, people, tmp_path, run, monkeypatch
):
    calls = []
    monkeypatch.setattr(
        diffusion_morph.Autoencoder,
        "_along",
        lambda self, path, x, z, name: calls.append(name) or x,
    )
    (tmp_path / "pairs.csv").write_text("subject_a,subject_b\n000,001\n000,002\n001,002\n")
    run(
        "morph",
        "--pairs",
        tmp_path / "pairs.csv",
        "--dataset",
        people,
        "--method",
        "wafusion",
        "--out",
        tmp_path / "out",
        "--depth",
        123,
        *flags,
    )
    assert (calls.count("Encoding"), calls.count("Decoding")) == (encodings, decodings)
    assert (
        read_notes(tmp_path / "out/000_001.png")["description"]
        == "Face morph, by the wafusion method"
    )


def test_the_solvers_spend_the_calls_that_they_promise():
    for solver, calls in (("ddim", 300), ("second-order", 85)):
        up, down = diffusion_morph.paths(solver, (None, None), None, 990)
        assert 2 * len(up.t) + len(down.t) == calls


@pytest.mark.parametrize(
    "options",
    [
        {"levels": 9},
        {"solver": "euler"},
        {"depth": 5},
        {"solver": "ddim", "depth": 500},
        {"encode_steps": 0},
    ],
)
def test_settings_that_make_no_sense_are_refused(options, two):
    with pytest.raises(jaxmorph.InputError, match=next(iter(options)).replace("_", "-")):
        jaxmorph.morph(*two, "wafusion", **options)
