import numpy as np
import pytest
from PIL import Image

import jaxmorph
from jaxmorph import InputError
from jaxmorph.data.index.morph_list import people_of, read_morphs, split_morphs
from jaxmorph.data.preparation.demorphdb import Recipe
from jaxmorph.data.sources.morphs import open_morphs
from jaxmorph.io.photos import balance_white, read_notes, read_photo
from jaxmorph.io.tables.named import write_table

OPTIONS = {
    "size": 128,
    "morphs": "landmark,splice-swap",
    "factors": "0.3,0.7",
    "neighbours": 2,
    "blended": 3,
}


@pytest.fixture(scope="module")
def database(tmp_path_factory):
    return jaxmorph.prepare("synthetic:12", tmp_path_factory.mktemp("database"), **OPTIONS).folder


def test_each_person_is_morphed_with_their_nearest_others_on_their_own_side(database):
    rows = read_morphs(database / "morphs.csv")
    splits = split_morphs(rows, "")
    assert (len(splits["train"]), len(splits["validation"])) == ((10 + 3) * 2 * 2, 2 * 2)
    train, validation = (
        {person for row in side for person in people_of(row)} for side in splits.values()
    )
    assert not train & validation and {row["factor"] for row in rows} == {"0.3", "0.7"}
    assert all(
        row["live"] != row["criminal"]
        and "morph" in read_notes(database / row["document"])["description"]
        for row in rows
    )

    real = [row for row in splits["train"] if row["accomplice"].startswith("images")]
    first, others = (
        real[0]["accomplice"],
        sorted({row["accomplice"] for row in real} - {real[0]["accomplice"]}),
    )
    distances = [
        result.score
        for result in jaxmorph.compare(database / first, [database / other for other in others])
    ]
    assert others[np.argmin(distances)] in {
        row["criminal"] for row in real if row["accomplice"] == first
    }


def test_the_factor_is_the_criminals_share(database):
    for row in read_morphs(database / "morphs.csv"):
        if row["method"] == "landmark":
            morph, a, b = (
                read_photo(database / row[name]).astype(float)
                for name in ("document", "criminal", "accomplice")
            )
            assert (np.abs(morph - a).mean() < np.abs(morph - b).mean()) == (row["factor"] == "0.7")


def test_building_again_changes_nothing(database):
    before = (
        {path: path.stat().st_mtime_ns for path in database.rglob("*.png")},
        (database / "morphs.csv").read_bytes(),
    )
    jaxmorph.prepare("synthetic:12", database, **OPTIONS)
    assert before == (
        {path: path.stat().st_mtime_ns for path in database.rglob("*.png")},
        (database / "morphs.csv").read_bytes(),
    )


def test_morphs_made_elsewhere_are_aligned_from_their_list(database, tmp_path):
    rows = [row for row in read_morphs(database / "morphs.csv") if row["method"] == "landmark"]
    listed = [
        {
            "Document": database / row["document"],
            "Live": database / row["live"],
            "Factor": row["factor"].replace(".", ","),
            "Scenario": "2",
        }
        | {name: row[name] for name in ("criminal_subject", "accomplice_subject", "split")}
        for row in rows
    ]
    Image.new("RGB", (99, 99)).save(tmp_path / "blank.png")
    write_table(table := tmp_path / "theirs.csv", [*listed, listed[0] | {"Document": "blank.png"}])
    morphs = open_morphs(str(table), 64, tmp_path / "scratch", "", Recipe(methods=""), ["factor"])
    assert sorted(row["factor"] for row in morphs.train + morphs.validation) == sorted(
        row["factor"] for row in rows
    )
    assert (
        morphs.photos[morphs.train[0]["document"]].shape == (64, 64, 3)
        and morphs.train[0]["scenario"] == "2"
    )
    for recipe, needed, cause in (
        (Recipe(methods=""), ["accomplice"], "has no accomplice"),
        (Recipe(), [], "has no splice morphs"),
    ):
        with pytest.raises(InputError, match=cause):
            open_morphs(str(table), 64, tmp_path / "scratch", "", recipe, needed)


def test_a_list_without_splits_is_split_by_person():
    rows = [
        {"document": f"{a}-{b}", "live": "", "criminal": str(a), "accomplice": str(b)}
        for a in range(20)
        for b in range(a)
    ]
    train, validation = (
        {person for row in side for person in people_of(row)}
        for side in split_morphs(rows, "").values()
    )
    assert train and validation and not train & validation
    with pytest.raises(InputError, match="person 0 is in both"):
        split_morphs([rows[0] | {"split": "train"}, rows[1] | {"split": "test"}], "list")


def test_white_balance_removes_a_cast(people):
    photo = read_photo(people / "000/face0.png")
    plain, tinted = (
        balance_white(each).mean((0, 1))
        for each in (photo, (photo * [1, 0.9, 0.7]).astype(np.uint8))
    )
    np.testing.assert_allclose(tinted / tinted.sum(), plain / plain.sum(), atol=0.003)
