"""The search for a morph's contributors among enrolled synthetic people."""

import json
import shutil

import pytest

import jaxmorph
from jaxmorph import InputError
from jaxmorph.methods.detect.tracing import SCALES

CRIMINAL = "000"
ACCOMPLICE = "001"


@pytest.fixture
def gallery(people, tmp_path):
    return shutil.copytree(people, tmp_path / "gallery")


@pytest.fixture(scope="module")
def morph(two_photos, tmp_path_factory):
    path = tmp_path_factory.mktemp("morph") / "morph.png"
    jaxmorph.morph(*two_photos, out=path)
    return path


@pytest.fixture(scope="module")
def live(synthetic_faces):
    """A photo of the criminal that is not enrolled."""
    return synthetic_faces / "000/000_1.png"


def subjects_of(trace):
    return [candidate.subject for candidate in trace.candidates]


def test_a_morph_alone_names_both_contributors(morph, people, sface, run):
    printed = run("trace", morph, "--gallery", people, "--matcher", sface, "--top", 3, "--json")
    result = json.loads(printed.out)
    first, second, third = result["candidates"]

    assert (result["verdict"], result["matcher"]) == ("morph", "sface")
    assert "both" in result["reason"]
    assert {first["subject"], second["subject"]} == {CRIMINAL, ACCOMPLICE}
    assert first["score"] >= second["score"] > third["score"]
    assert first["match"] and second["match"]


def test_with_a_live_capture_the_accomplice_comes_first(morph, live, people, sface):
    result = jaxmorph.trace(morph, live, jaxmorph.enrol(people, sface))

    assert (result.verdict, result.presenter.subject) == ("morph", CRIMINAL)
    assert subjects_of(result)[0] == ACCOMPLICE
    assert CRIMINAL not in subjects_of(result)


def test_a_genuine_document_leads_to_its_owner(two_photos, live, people, sface):
    result = jaxmorph.trace(two_photos[0], live, people, matcher=sface)
    assert (result.verdict, subjects_of(result)[0]) == ("genuine", CRIMINAL)


def test_one_person_under_two_names_is_no_morph(live, gallery, sface):
    shutil.copytree(gallery / CRIMINAL, gallery / "alias")
    result = jaxmorph.trace(live, gallery=gallery, matcher=sface)

    assert result.verdict == "genuine"
    assert set(subjects_of(result)[:2]) == {CRIMINAL, "alias"}


def test_the_criminal_need_not_be_enrolled(morph, live, gallery, sface):
    shutil.rmtree(gallery / CRIMINAL)
    # No detector's score passes 1, so only the search can call it a morph.
    result = jaxmorph.trace(morph, live, gallery, matcher=sface, threshold=1.0)

    assert (result.verdict, result.presenter) == ("morph", None)
    assert subjects_of(result)[0] == ACCOMPLICE


def test_one_match_or_none_clears_nobody(morph, live, gallery, sface):
    shutil.rmtree(gallery / CRIMINAL)
    one_match, no_match = jaxmorph.trace([morph, live], gallery=gallery, matcher=sface)

    assert one_match.verdict != "genuine"
    assert no_match.verdict == "undecided"


def test_an_enrolled_photo_clears_a_document_only_at_a_low_score(live, people, sface, monkeypatch):
    assert jaxmorph.trace(live, gallery=people, matcher=sface).verdict == "genuine"

    monkeypatch.setitem(SCALES, "sface", SCALES["sface"]._replace(clearing_score=0.0))
    assert jaxmorph.trace(live, gallery=people, matcher=sface).verdict == "undecided"


def test_bad_input_is_refused_before_the_gallery_is_embedded(people, two_photos, tmp_path):
    with pytest.raises(InputError, match=r"absent\.png"):
        jaxmorph.trace(tmp_path / "absent.png", gallery=tmp_path / "no gallery")
    with pytest.raises(InputError, match="top 0"):
        jaxmorph.trace(two_photos[0], gallery=people, top=0)
