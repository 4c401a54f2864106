"""A run that release 0.2.0 began goes on with its own examples, whatever is checked today."""

import hashlib
import json
import shutil
from pathlib import Path

import pytest
from jaxmorph.configs import stylegan2

from jaxmorph.data.augmentation.eyes import Augmentation
from jaxmorph.data.index import rules
from jaxmorph.data.preparation.demorphdb import Recipe
from jaxmorph.data.preparation.detection_sets import open_detection_set
from jaxmorph.data.sources.eyes import open_eyes
from jaxmorph.data.sources.morphs import open_morphs
from jaxmorph.data.sources.photos import open_photo_set
from jaxmorph.errors import InputError
from jaxmorph.training.loop import train

STORED = Path(__file__).parents[2] / "stored"

OPENERS = {
    "morphs": lambda scratch: open_morphs(
        "photos", 32, scratch, "starter", Recipe("landmark", neighbours=1), []
    ),
    "eyes": lambda scratch: open_eyes("photos", 16, scratch, Augmentation()),
    "detection": lambda scratch: open_detection_set(
        "photos", ["landmark:size=96"], 16, scratch / "detection"
    ),
}


@pytest.fixture(autouse=True)
def second_release(tmp_path, monkeypatch):
    """What release 0.2.0 left in the current folder.

    `photos` are of synthetic people. Among them are a copy, an upside-down photo, a group, a side
    view's name, a folder `masks`, and `di` again as `bob`. `run` has one step of
    `stylegan2.py:test` on them. `scratch` is what `OPENERS` made, and `opened.json` what they gave.
    """
    here = tmp_path.resolve()
    shutil.unpack_archive(STORED / "0.2.0.zip", here)
    monkeypatch.chdir(here)

    # It is as if the release had run here: some names and rows come from where the photos lie.
    origin = hashlib.sha256(bytes(here / "photos")).hexdigest()[:8]
    for folder in list(here.rglob("photos-*")):
        folder.rename(folder.with_name(folder.name[:-8] + origin))
    for status in here.rglob("status.csv"):
        status.write_text(status.read_text().replace("HERE", str(here)))


def resume():
    config = stylegan2.get_config("test")
    config.data.root = "photos"
    config.total_steps = 1
    return train(config, "run")


def test_a_work_directory_keeps_its_rules_from_one_start_to_the_next():
    trained_on = json.loads(Path("run/config.json").read_text())["data"]
    for _ in range(2):
        assert resume().step == 1
        assert json.loads(Path("run/config.json").read_text())["data"] == trained_on


def test_a_changed_data_set_is_refused_until_it_is_put_back():
    Path("photos/kim").rename("kim")
    with pytest.raises(InputError, match=r"different run \(data set 1 was 23 .*under 0\.2\.0"):
        resume()

    Path("kim").rename("photos/kim")
    assert resume().step == 1


@pytest.mark.parametrize("kind", OPENERS)
def test_the_first_rules_give_the_releases_examples(kind):
    with rules.following(rules.FIRST):
        data = OPENERS[kind](Path("scratch").resolve())
    assert [len(data.train), data.fingerprint] == json.loads(Path("opened.json").read_text())[kind]


def test_a_new_run_does_not_train_on_a_held_out_persons_second_name():
    photos = open_photo_set("photos", 16, Path("run/data").resolve())
    eyes = OPENERS["eyes"](Path("scratch").resolve())

    assert {eye.subject for eye in eyes.validation.entries} == {"di", "hal"}
    for people in (photos.people, eyes.people):
        assert people == ["001", "ann", "bo", "cy", "ed", "flo", "gus", "ida", "jo", "kim"]
    assert "images/kim0.png" in photos.train.paths  # the upside-down one
