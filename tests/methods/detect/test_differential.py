"""The four verdicts, the user's own thresholds, and a document given as its own capture."""

import json
from pathlib import Path

import cv2
import numpy as np
import pytest

import jaxmorph
from jaxmorph import InputError
from jaxmorph.imaging.corruptions import through_jpeg
from jaxmorph.imaging.ranges import to_bytes
from jaxmorph.io.photos import read_notes, read_photo
from jaxmorph.methods.detect.differential_rules import RULES

STORED = Path(__file__).parents[2] / "stored"


@pytest.fixture(scope="module")
def morph_and_live(two_photos, tmp_path_factory):
    """The files of a synthetic morph and of its criminal."""
    path = tmp_path_factory.mktemp("morph") / "morph.png"
    jaxmorph.morph(*two_photos, out=path)
    return path, two_photos[0]


@pytest.fixture(scope="module")
def steady_sitters(synthetic_faces):
    """Like `synthetic_sitters`, whose `a` changes so much that it lies on the strict threshold."""
    return {
        "a": read_photo(synthetic_faces / "003/003_0.png"),
        "a_live": read_photo(synthetic_faces / "003/003_1.png"),
        "b": read_photo(synthetic_faces / "001/001_0.png"),
    }


@pytest.mark.parametrize("photos", ["sitters", "steady_sitters"])
@pytest.mark.parametrize("name", ["dlib", "sface"])
def test_owners_morphs_and_strangers_are_told_apart_in_either_mirror_image(name, photos, request):
    people = request.getfixturevalue(photos)
    matcher = request.getfixturevalue("sface") if name == "sface" else name
    documents = [people["a"], jaxmorph.morph(people["a"], people["b"]), people["b"]]

    for is_selfie in (False, True):
        live = people["a_live"][:, ::-1] if is_selfie else people["a_live"]
        results = jaxmorph.detect(documents, live, matcher=matcher)

        assert [result.verdict for result in results] == ["genuine", "morph", "different_person"]
        assert [result.is_morph for result in results] == [False, True, None]
        assert results[0].mirrored == is_selfie
        assert results[0].matcher == name
        assert len(results[0].matcher_sha256) == 64


def test_the_document_is_refused_as_its_own_live_capture(synthetic_sitters):
    morph = to_bytes(jaxmorph.morph(synthetic_sitters["a"], synthetic_sitters["b"]))
    smaller = through_jpeg(cv2.resize(morph, (200, 200), interpolation=cv2.INTER_AREA), 75)
    cropped = morph[40:, 30:-20]
    darker = (0.7 * morph).astype(np.uint8)

    for failure in jaxmorph.detect(morph, [morph, smaller, cropped, morph[:, ::-1], darker]):
        assert "is the same photo as document" in failure.reason
    with pytest.raises(InputError, match="same photo"):
        jaxmorph.demorph(morph, smaller, force=True)


def test_between_the_thresholds_the_verdict_is_open_unless_the_user_gives_one(
    morph_and_live, monkeypatch, tmp_path
):
    score = jaxmorph.detect(*morph_and_live, matcher="dlib").morph_score
    just_below = score - 1e-4
    rule = RULES["dlib"]._replace(
        genuine_threshold=just_below, strict_genuine_threshold=just_below, morph_threshold=score
    )
    monkeypatch.setitem(RULES, "dlib", rule)

    out = tmp_path / "b.png"
    result = jaxmorph.demorph(*morph_and_live, out=out, matcher="dlib")
    assert (result.verdict, result.is_morph, result.demorphed) == ("undecided", None, True)
    assert "may be genuine" in read_notes(out)["description"]

    assert jaxmorph.detect(*morph_and_live, just_below, matcher="dlib").verdict == "morph"
    assert jaxmorph.detect(*morph_and_live, score, matcher="dlib").verdict == "genuine"


@pytest.mark.parametrize("rule", RULES.values(), ids=RULES)
def test_the_genuine_threshold_falls_only_where_the_photos_agree_very_well(rule):
    poor, fair, good, best = map(rule.genuine_threshold_at, (0.3, 0.8, 0.85, 0.97))

    assert poor == fair == rule.genuine_threshold
    assert fair > good > best
    assert best == pytest.approx(rule.strict_genuine_threshold)


def test_a_morph_that_is_mostly_the_live_person_is_not_cleared(sitters, sface):
    morph = jaxmorph.morph(sitters["a"], sitters["b"], alpha=0.25)
    result = jaxmorph.demorph(morph, sitters["a_live"], matcher=sface)

    lenient = RULES["sface"].genuine_threshold
    assert result.genuine_threshold < result.morph_score < lenient
    assert (result.verdict, result.demorphed) == ("undecided", True)
    # The user's own threshold is taken as it is.
    assert jaxmorph.detect(morph, sitters["a_live"], lenient, matcher=sface).verdict == "genuine"


def test_a_threshold_file_works_in_the_commands_with_its_own_matcher(run, morph_and_live, tmp_path):
    path = STORED / "thresholds-2.json"
    matcher_row, detector_row = json.loads(path.read_text())["thresholds"]

    for command in (["detect"], ["demorph", "--out", tmp_path / "b.png"]):
        result = json.loads(run(*command, *morph_and_live, "--threshold", path, "--json").out)
        assert result["matcher"] == "dlib"
        assert result["threshold"] == result["genuine_threshold"] == detector_row["value"]
    assert jaxmorph.compare(*morph_and_live, "dlib", path).threshold == matcher_row["value"]


def test_a_threshold_file_is_refused_under_another_matcher(morph_and_live, sface):
    with pytest.raises(InputError, match="set under dlib, not sface"):
        jaxmorph.detect(*morph_and_live, STORED / "thresholds-2.json", matcher=sface)


def test_a_decimal_comma_is_refused(run, morph_and_live):
    assert "neither a number" in run("detect", *morph_and_live, "--threshold", "0,5", code=2).err


def test_a_threshold_for_the_old_score_is_never_applied(morph_and_live, tmp_path):
    released = STORED / "thresholds-1.json"
    unversioned = tmp_path / "map.json"
    unversioned.write_text('{"differential": [0.55, true]}')

    for path in (released, unversioned):
        with pytest.raises(InputError, match="not for this release's score"):
            jaxmorph.detect(*morph_and_live, path)

    # The matcher's score has not changed, so its threshold in that file still holds.
    comparison = jaxmorph.compare(*morph_and_live, "dlib", released)
    assert comparison.threshold == pytest.approx(0.515, abs=1e-3)
