"""DemorphDB morphs each person with look-alikes, and other people's morphs can stand in for it."""

import shutil

import numpy as np
import pytest
from PIL import Image

import jaxmorph
from jaxmorph import InputError
from jaxmorph.data.index.morph_list import people_of, read_morphs, split_morphs
from jaxmorph.data.preparation.demorphdb import Recipe
from jaxmorph.data.sources.morphs import open_morphs
from jaxmorph.io.photos import read_notes, read_photo
from jaxmorph.io.tables.named import write_table

OPTIONS = {
    "size": 128,
    "morphs": "landmark,splice-swap",
    "factors": "0.3,0.7",
    "neighbours": 2,
    "blended": 3,
}


@pytest.fixture(scope="module")
def database(made_once):
    return made_once("demorphdb", lambda out: jaxmorph.prepare("synthetic:12", out, **OPTIONS))


@pytest.fixture
def rows(database):
    return read_morphs(database / "morphs.csv")


def test_people_are_morphed_within_their_split(database, rows):
    splits = split_morphs(rows, "")
    methods = 2
    assert len(splits["train"]) == (10 + OPTIONS["blended"]) * OPTIONS["neighbours"] * methods
    assert len(splits["validation"]) == 2 * methods  # each of the two has only one neighbour

    train = {person for row in splits["train"] for person in people_of(row)}
    validation = {person for row in splits["validation"] for person in people_of(row)}
    assert train.isdisjoint(validation)
    assert {row["factor"] for row in rows} == {"0.3", "0.7"}
    for row in rows:
        assert row["live"] != row["criminal"]
        assert "morph" in read_notes(database / row["document"])["description"]


def test_a_person_is_morphed_with_their_nearest_other(database, rows):
    real = [row for row in rows if row["split"] == "train" and "images/" in row["accomplice"]]
    accomplice = real[0]["accomplice"]
    others = sorted({row["accomplice"] for row in real} - {accomplice})
    results = jaxmorph.compare(database / accomplice, [database / other for other in others])
    nearest = others[np.argmin([result.score for result in results])]

    assert nearest in {row["criminal"] for row in real if row["accomplice"] == accomplice}


def test_the_factor_is_the_criminals_share(database, rows):
    def distance(row, column):
        morph = read_photo(database / row["document"]).astype(float)
        return np.abs(morph - read_photo(database / row[column])).mean()

    for row in rows:
        if row["method"] == "landmark":
            is_nearer_the_criminal = distance(row, "criminal") < distance(row, "accomplice")
            assert is_nearer_the_criminal == (row["factor"] == "0.7")


def test_building_again_remakes_only_a_morph_that_was_lost(database, rows, tmp_path):
    copy = shutil.copytree(database, tmp_path / "copy")
    emptied = copy / rows[0]["document"]
    emptied.write_bytes(b"")
    before = {path: path.stat().st_mtime_ns for path in copy.rglob("*.png")}
    jaxmorph.prepare("synthetic:12", copy, **OPTIONS)

    rewritten = [path for path in copy.rglob("*.png") if path.stat().st_mtime_ns != before[path]]
    assert rewritten == [emptied]
    assert emptied.read_bytes() == (database / rows[0]["document"]).read_bytes()
    assert read_morphs(copy / "morphs.csv") == rows


def test_morphs_made_elsewhere_are_aligned_from_their_list(database, rows, tmp_path):
    rows = [row for row in rows if row["method"] == "landmark"]
    listed = [
        {
            "Document": database / row["document"],
            "Live": database / row["live"],
            "Factor": row["factor"].replace(".", ","),
            "Scenario": "2",
            "criminal_subject": row["criminal_subject"],
            "accomplice_subject": row["accomplice_subject"],
            "split": row["split"],
        }
        for row in rows
    ]
    Image.new("RGB", (99, 99)).save(tmp_path / "blank.png")
    table = tmp_path / "theirs.csv"
    write_table(table, [*listed, listed[0] | {"Document": "blank.png"}])

    def open_table(methods, needed):
        return open_morphs(str(table), 64, tmp_path / "scratch", "", Recipe(methods), needed)

    morphs = open_table("", ["factor"])
    factors = [row["factor"] for row in morphs.train + morphs.validation]
    assert sorted(factors) == sorted(row["factor"] for row in rows)
    assert morphs.photos[morphs.train[0]["document"]].shape == (64, 64, 3)
    assert morphs.train[0]["scenario"] == "2"

    with pytest.raises(InputError, match="has no accomplice"):
        open_table("", ["accomplice"])
    with pytest.raises(InputError, match="has no splice morphs"):
        open_table("splice", [])
