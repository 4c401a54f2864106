"""Who is who is checked before a data set is trusted."""

import shutil
from typing import NamedTuple

import pytest
from PIL import Image, ImageOps

import jaxmorph
from jaxmorph import InputError
from jaxmorph.data.checks.audit import audited
from jaxmorph.data.checks.inspection import plain_inspector
from jaxmorph.data.index.dataset import Fault
from jaxmorph.data.index.opening import open_dataset
from jaxmorph.io.tables.named import read_table, write_table
from tests.support.named_people import NAMES, draw_named_people


@pytest.fixture
def clean(made_once):
    return made_once("named_people", draw_named_people)


@pytest.fixture
def photos(clean, tmp_path):
    return shutil.copytree(clean, tmp_path / "photos")


class Figures(NamedTuple):
    source: str
    threshold: float
    non_mated: int
    mated: int


def calibrated(dataset):
    """The figures that `calibrate` gives, and its messages about what it left out."""
    result = jaxmorph.calibrate(dataset, ["dlib"], fmr=0.2)
    (row,) = result["thresholds"]
    figures = Figures(row["source"], row["value"], row["comparisons"], row["fnmr"]["count"])
    return figures, result["left_out"]


def audit(location):
    return audited(open_dataset(location), plain_inspector())


def test_what_is_certainly_wrong_is_left_out_and_changes_no_figure(photos):
    right, left_out = calibrated(photos)
    assert right.source == "calibrated"
    assert not left_out

    shutil.copytree(photos / "anna", photos / "zora")
    shutil.copy(photos / "bela/doc.png", photos / "bela/doc2.png")
    enlarged = Image.open(photos / "cora/live.png").resize((256, 256), Image.LANCZOS)
    enlarged.save(photos / "cora/mail.jpg", quality=90)
    shutil.copy(photos / "emil/live.png", photos / "dana/misfiled.png")
    (photos / "made").mkdir()
    morph = photos / "made/x.jpg"
    jaxmorph.morph(photos / "anna/doc.png", photos / "finn/doc.png", size=128, out=morph)
    (photos / "party").mkdir()
    for name in NAMES[:4]:
        shutil.copy(photos / name / "live.png", photos / "party" / f"{name}.png")
    (photos / "finn/a.pdf").write_text("%PDF-1.4")
    (photos / "finn/b.png").write_text("damaged")

    figures, left_out = calibrated(photos)
    assert figures == right
    causes = dict(message.removeprefix(f"{photos}/").split(": ", 1) for message in left_out)
    assert "zora is anna under another name" in causes["zora/doc.png"]
    assert "is a copy of" in causes["bela/doc2.png"]
    assert "is a copy of" in causes["cora/mail.jpg"]
    assert "does not show dana" in causes["dana/misfiled.png"]
    assert "Face morph" in causes["made/x.jpg"]
    assert "more than one person" in causes["party/anna.png"]
    assert "cannot be read" in causes["finn/a.pdf"]
    assert "not a photo" in causes["finn/b.png"]


@pytest.mark.parametrize(
    ("layout", "cause"),
    [("{person}_{shot}", "under another name too"), ("{shot}/{person}", "more than one person")],
)
def test_a_set_that_is_not_sorted_by_person_is_refused(layout, cause, clean, tmp_path):
    for path in clean.glob("*/*.png"):
        target = tmp_path / f"{layout.format(person=path.parent.name, shot=path.stem)}.png"
        target.parent.mkdir(exist_ok=True)
        shutil.copy(path, target)

    with pytest.raises(InputError, match=cause):
        calibrated(tmp_path)
    with pytest.raises(InputError, match=cause):
        jaxmorph.calibrate(tmp_path, eye="left")


def test_a_person_on_both_sides_under_two_names_leaves_the_test_split(clean, tmp_path):
    shutil.copytree(clean, tmp_path / "train")
    shutil.copytree(clean / "anna", tmp_path / "test" / "alias")

    dataset = audit(tmp_path)
    assert list(dataset.photos) == NAMES
    assert {each.fault for each in dataset.left_out} == {Fault.DOUBLE}


def test_another_tools_morph_is_no_live_capture(photos):
    ours = photos / "ours.png"
    jaxmorph.morph(photos / "anna/doc.png", photos / "bela/doc.png", size=128, out=ours)
    Image.open(ours).save(photos / "theirs.png")  # without jaxmorph's mark
    shutil.copy(photos / "theirs.png", photos / "anna/gate.png")
    morph = {"document": "theirs.png", "criminal_subject": "anna", "accomplice_subject": "bela"}
    rows = [morph | {"live": "anna/live.png"}, morph | {"live": "anna/gate.png"}]
    write_table(photos / "list.csv", rows)

    dataset = audit(photos / "list.csv")
    assert dataset.morphs[0].lives == {"anna": [str(photos / "anna/live.png")]}
    assert "is a copy of the morph" in dataset.left_out[0].message


def test_a_head_that_is_turned_away_is_no_probe(clean, monkeypatch):
    monkeypatch.setattr("jaxmorph.faces.finding.pose.SIDE_VIEW", 0.0)
    with pytest.raises(InputError, match=r"none of its photos can be used.*is a side view"):
        audit(clean)


def test_real_peoples_photos_are_all_kept_and_their_copies_are_not(few_sitters, tmp_path):
    rows = read_table(few_sitters / "images.csv", ["path"])
    rows = [row | {"path": few_sitters / row["path"]} for row in rows]
    copy = ImageOps.mirror(Image.open(rows[0]["path"])).crop((90, 40, 850, 880)).reduce(2)
    copy.save(tmp_path / "copy.jpg", quality=80)
    write_table(tmp_path / "images.csv", [*rows, rows[0] | {"path": "copy.jpg"}])

    (left_out,) = audit(tmp_path).left_out
    assert "copy.jpg: is a copy of" in left_out.message
