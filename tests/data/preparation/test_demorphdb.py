"""DemorphDB morphs each person with look-alikes, and other people's morphs can stand in for it."""

import shutil

import numpy as np
import pytest
from jaxmorph.configs import dmfp
from PIL import Image

import jaxmorph
from jaxmorph import InputError
from jaxmorph.data.index.morph_list import people_of, read_morphs, split_morphs
from jaxmorph.data.preparation.demorphdb import Recipe, read_morph_models
from jaxmorph.data.sources.morphs import AlignedPhotos, open_morphs
from jaxmorph.io.photos import read_notes, read_photo
from jaxmorph.io.tables.named import write_table
from jaxmorph.methods import table
from jaxmorph.methods.morph.diffusion import DiffAeMorpher
from jaxmorph.models.diffae.autoencoder import DiffAe, DiffAeSizes
from jaxmorph.nn.variables import initialize
from jaxmorph.training.tasks.shared.morph_models import MorphModels
from jaxmorph.weights.folder import Model, load_model, save_model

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
    theirs = tmp_path / "theirs.csv"
    write_table(theirs, [*listed, listed[0] | {"Document": "blank.png"}])

    def open_table(methods, needed):
        return open_morphs(str(theirs), 64, tmp_path / "scratch", "", Recipe(methods), needed)

    morphs = open_table("", ["factor"])
    factors = [row["factor"] for row in morphs.train + morphs.validation]
    assert sorted(factors) == sorted(row["factor"] for row in rows)
    assert morphs.photos[morphs.train[0]["document"]].shape == (64, 64, 3)
    assert morphs.train[0]["scenario"] == "2"

    with pytest.raises(InputError, match="has no accomplice"):
        open_table("", ["accomplice"])
    with pytest.raises(InputError, match="has no splice morphs"):
        open_table("splice", [])


def test_photos_are_white_balanced_as_they_are_read_on_request(tmp_path):
    Image.new("RGB", (8, 8), (120, 100, 80)).save(tmp_path / "a.png")
    assert AlignedPhotos(tmp_path, 8)["a.png"][0, 0].tolist() == [120, 100, 80]
    assert AlignedPhotos(tmp_path, 8, white_balance=True)["a.png"][0, 0].tolist() == [100] * 3


def test_the_diffusion_morphers_model_is_chosen_recorded_and_announced(
    tmp_path, run, monkeypatch, capsys
):
    used_depths = set()

    def remember_model(morpher, model):
        morpher.depth = model.part("autoencoder").sizes.depth

    def copy_first(morpher, a, b, alpha):
        used_depths.add(morpher.depth)
        return a.photo

    # The morpher is not kept open, so that no other test is handed this false one.
    monkeypatch.setattr(table, "_open_cached", table._open_cached.__wrapped__)
    monkeypatch.setattr(DiffAeMorpher, "__init__", remember_model)
    monkeypatch.setattr(DiffAeMorpher, "__call__", copy_first)

    sizes = DiffAeSizes((8, 8), (8, 8), blocks=1, attention_side=4, latent=8, depth=77)
    save_model(Model("diffae", {"autoencoder": initialize(DiffAe(sizes), 0)}), tmp_path / "own")
    out = tmp_path / "database"
    command = ["prepare", "synthetic:3", "--out", out, "--size=128", "--morphs=diffae"]

    for argument in (tmp_path / "own", f"diffae={tmp_path / 'own'}"):
        run(*command, "--model", argument)
        sha256 = load_model(tmp_path / "own").sha256
        assert read_morph_models(out) == [{"method": "diffae", "sha256": sha256, "starter": False}]
    assert used_depths == {77}

    assert "no such method" in run(*command, "--model=wafusion=starter", code=2).err

    run(*command)
    of_run = MorphModels(dmfp.get_config("paper"))
    of_run.add("database", read_morph_models(out))
    assert "its diffae morphs are made by a small starter model" in capsys.readouterr().err
    assert [model["starter"] for model in of_run.used] == [True]
