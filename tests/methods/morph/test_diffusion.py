"""The diffusion autoencoder's morph and WaFusion, with the starter model."""

import numpy as np
import pytest

import jaxmorph
from jaxmorph.faces.alignment import align
from jaxmorph.faces.finding.landmarks import find_face
from jaxmorph.imaging.ranges import to_bytes
from jaxmorph.io.photos import read_notes, read_photo
from jaxmorph.methods.morph.diffusion import Autoencoder, paths

FEW_STEPS = {"encode_steps": 10, "decode_steps": 10}


def distance(morph, path):
    """The mean difference, in grey levels, between a morph and the aligned photo at `path`."""
    aligned = align(find_face(read_photo(path), ""), len(morph)).photo
    return np.abs(to_bytes(morph) - aligned.astype(int)).mean()


@pytest.mark.parametrize(
    ("method", "options", "side"), [("diffae", {}, 64), ("wafusion", {"levels": 2}, 256)]
)
def test_a_photo_morphed_with_itself_comes_back(method, options, side, two_photos):
    photo = two_photos[0]
    morph = jaxmorph.morph(photo, photo, method, **FEW_STEPS, **options)
    assert morph.shape == (side, side, 3)
    assert distance(morph, photo) < 2


@pytest.mark.parametrize(("alpha", "averaging"), [(0, False), (1, True)])
def test_alpha_zero_and_one_give_the_two_people(alpha, averaging, two_photos):
    morph = jaxmorph.morph(*two_photos, "wafusion", alpha, **FEW_STEPS, averaging=averaging)
    assert distance(morph, two_photos[alpha]) < 2
    assert distance(morph, two_photos[1 - alpha]) > 8


@pytest.mark.parametrize(
    ("flags", "encodings", "decodings"),
    [(["--no-averaging"], 3, 3), ([], 6, 3), (["--all-bands"], 24, 12)],
)
def test_a_list_encodes_each_person_once_where_it_can(
    flags, encodings, decodings, people, tmp_path, run, monkeypatch
):
    calls = []

    def count_instead(self, path, x, z_sem, description):
        calls.append(description)
        return x

    monkeypatch.setattr(Autoencoder, "_along", count_instead)
    pairs = tmp_path / "pairs.csv"
    pairs.write_text("subject_a,subject_b\n000,001\n000,002\n001,002\n")

    # No other test has this depth, so none will be handed this morpher's false noises.
    method = ["--method=wafusion", "--depth=123", *flags]
    run("morph", "--pairs", pairs, "--dataset", people, "--out", tmp_path / "out", *method)

    assert calls.count("Encoding") == encodings
    assert calls.count("Decoding") == decodings
    notes = read_notes(tmp_path / "out/000_001.png")
    assert notes["description"] == "Face morph, by the wafusion method"


@pytest.mark.parametrize(("solver", "calls"), [("ddim", 300), ("second-order", 85)])
def test_the_solvers_spend_the_calls_that_they_promise(solver, calls):
    up, down = paths(solver, (None, None), None, 990)
    assert 2 * len(up.t) + len(down.t) == calls


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"levels": 7}, "levels 7: this model takes from 1 to 6"),
        ({"solver": "euler"}, "solver 'euler'"),
        ({"depth": 5}, "from 2 to the depth"),
        ({"depth": 1000}, "below 1000"),
        ({"solver": "ddim", "depth": 500}, "takes no depth"),
        ({"encode_steps": 0}, "encode-steps"),
    ],
)
def test_settings_that_make_no_sense_are_refused(options, cause, two_photos):
    with pytest.raises(jaxmorph.InputError, match=cause):
        jaxmorph.morph(*two_photos, "wafusion", **options)
