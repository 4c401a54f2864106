import json
import shutil
import sqlite3

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jaxmorph
from jaxmorph import InputError
from jaxmorph.data.index.dataset import document_first
from jaxmorph.data.index.layouts import open_photos
from jaxmorph.data.preparation.enrolled import STORE, store_folder
from jaxmorph.methods.matchers import Matcher, open_matcher
from jaxmorph.metrics.restoration import rank_of


@pytest.fixture
def enrolled(few_sitters, tmp_path):
    """Eight women's smiling photos, a folder each; and the first two's names and neutral photos."""
    people = document_first(open_photos(few_sitters).rows())
    for name, (_, smiling) in people.items():
        (tmp_path / "gallery" / name).mkdir(parents=True)
        shutil.copy(few_sitters / smiling["path"], tmp_path / "gallery" / name / "photo.jpg")
    return tmp_path / "gallery", {
        name: few_sitters / rows[0]["path"] for name, rows in list(people.items())[:2]
    }


def test_a_morphs_contributors_are_named(enrolled, sface, run, tmp_path):
    folder, documents = enrolled
    (criminal, a), (accomplice, b) = documents.items()
    jaxmorph.morph(a, b, out=(morph := tmp_path / "morph.png"))
    alone = json.loads(
        run("trace", morph, "--gallery", folder, "--matcher", sface, "--top", 3, "--json").out
    )
    assert alone["verdict"] == "morph" and "both" in alone["reason"] and alone["matcher"] == "sface"
    assert {each["subject"] for each in alone["candidates"][:2]} == {criminal, accomplice}
    assert [each["match"] for each in alone["candidates"]] == [True, True, False]

    shutil.copy(folder / criminal / "photo.jpg", live := tmp_path / "live.jpg")
    shutil.copytree(folder / accomplice, folder / "alias")
    gallery = jaxmorph.enrol(folder, sface)
    found, genuine = jaxmorph.trace([morph, a], live, gallery)
    assert (found.verdict, found.presenter.subject, found.candidates[0].subject) == (
        "morph",
        criminal,
        accomplice,
    )
    assert criminal not in [each.subject for each in found.candidates]
    assert (genuine.verdict, genuine.candidates[0].subject) == ("genuine", criminal)
    assert (
        jaxmorph.trace(b, gallery=gallery).verdict == "genuine"
    )  # one person under two names is no morph

    shutil.rmtree(folder / criminal)
    found = jaxmorph.trace(
        morph, live, folder, matcher=sface, threshold=1.0
    )  # which no detector's score passes
    assert (found.verdict, found.presenter, found.candidates[0].subject) == (
        "morph",
        None,
        accomplice,
    )
    assert jaxmorph.trace(morph, gallery=folder, matcher=sface).verdict != "genuine"
    assert jaxmorph.trace(a, gallery=folder, matcher=sface).verdict == "undecided"


def test_a_gallery_is_embedded_once_and_follows_its_photos(people, tmp_path, monkeypatch):
    folder, embedded, embed = shutil.copytree(people, tmp_path / "gallery"), [], Matcher.embed
    (folder / "007/broken.png").write_bytes(b"no picture")

    def counting(matcher, face):
        if stopping and face.label.endswith("face5.png"):
            raise KeyboardInterrupt
        embedded.append(face.label)
        return embed(matcher, face)

    monkeypatch.setattr(Matcher, "embed", counting)
    stopping = True
    with pytest.raises(KeyboardInterrupt):
        jaxmorph.enrol(folder, "dlib")
    stopping = False
    first = jaxmorph.enrol(folder, "dlib")
    assert sorted(embedded) == first.paths and list(first.failures) == [
        str(folder / "007/broken.png")
    ]

    (folder / "001").rename(folder / "renamed")
    shutil.rmtree(folder / "002")
    jaxmorph.morph(people / "003/face3.png", people / "004/face4.png", out=tmp_path / "other.png")
    (folder / "000/face0.png").write_bytes((tmp_path / "other.png").read_bytes())
    embedded.clear()
    second = jaxmorph.enrol(folder, "dlib")
    assert embedded == [str(folder / "000/face0.png")] and not np.array_equal(
        second.embeddings[0], first.embeddings[0]
    )
    assert np.array_equal(second.embeddings[second.subjects.index("renamed")], first.embeddings[1])
    store = store_folder(folder, open_matcher("dlib").method) / STORE
    assert sqlite3.connect(store).execute("SELECT count(*) FROM entries").fetchone() == (8,)
    assert first.embeddings[2].tobytes() not in store.read_bytes()


def test_bad_input_is_refused_before_the_gallery_is_embedded(people, tmp_path):
    with pytest.raises(InputError, match=r"absent\.png"):
        jaxmorph.trace(tmp_path / "absent.png", gallery=tmp_path / "no gallery")
    with pytest.raises(InputError, match="top 0"):
        jaxmorph.trace(people / "000/face0.png", gallery=people, top=0)


@given(st.lists(st.integers(0, 5), min_size=2, max_size=12))
def test_a_rank_is_the_last_place_among_equals_once_the_criminal_is_left_out(scores):
    others = sorted(scores[1:])
    assert rank_of(np.array(scores, float), 1, left_out=0) == len(others) - others.index(scores[1])
    assert rank_of(np.array([np.nan, *scores]), 0) == np.inf
