"""Of several faces, the user chooses one, unless the photo is plainly a portrait of one."""

import json

import numpy as np
import pytest
from PIL import Image

import jaxmorph
from jaxmorph import InputError, Photo
from jaxmorph.faces.finding.landmarks import find_face
from jaxmorph.imaging.ranges import to_bytes
from jaxmorph.imaging.warp import resize
from jaxmorph.io.photos import read_photo


@pytest.fixture(scope="module")
def group(heads, scene):
    """Three people in a row, of whom the last is the largest."""
    return scene(
        900, 300, (heads[0], 200, 20, 50), (heads[1], 200, 330, 50), (heads[2], 270, 610, 10)
    )


@pytest.fixture(scope="module")
def expected_morph(group, heads):
    return to_bytes(jaxmorph.morph(Photo(group, face=2), heads[0], size=64))


@pytest.fixture
def morph_command(group, heads, tmp_path, monkeypatch):
    """Moves to a folder with `group.png` and `one.png`, and returns the command to morph them."""
    monkeypatch.chdir(tmp_path)
    Image.fromarray(group).save("group.png")
    Image.fromarray(heads[0]).save("one.png")
    return ["morph", "group.png", "one.png", "--size", 64, "--out", "morph.png"]


def test_two_faces_are_refused_but_someone_in_the_background_is_not(heads, scene):
    with pytest.raises(InputError, match="pair: 2 faces"):
        find_face(np.hstack(heads[:2]), "pair")

    with_bystander = scene(512, 256, (heads[0], 256, 0, 0), (heads[1], 96, 300, 0))
    assert find_face(with_bystander, "").box[1, 0] < 256


@pytest.mark.parametrize(
    ("choice", "left"), [(1, 20), (3, 610), ("central", 330), ("largest", 610)]
)
def test_a_face_can_be_chosen(group, choice, left):
    x, _ = find_face(group, "", choice).box.mean(axis=0)
    assert left < x < left + 200


@pytest.mark.parametrize(
    ("choice", "cause"), [(4, "has no face 4; 3 found"), (0, "from 1"), ("middle", "central")]
)
def test_a_face_that_is_not_there_is_refused(group, choice, cause):
    with pytest.raises(InputError, match=cause):
        find_face(group, "", choice)


def test_a_portrait_takes_the_face_that_it_is_framed_on(heads, scene, capsys):
    photo = scene(400, 400, (heads[0], 256, 72, 62))
    photo[:130, :130] = resize(heads[1][40:230, 33:223], 130, 130)

    assert find_face(photo, "press").box.mean(axis=0) == pytest.approx((200, 200), abs=25)
    assert "press: 2 faces found" in capsys.readouterr().err


@pytest.mark.parametrize(
    "option", [("--face", 2), ("--face", "group.png=2"), ("--landmarks", "group.png=points.json")]
)
def test_a_command_takes_a_choice_or_landmarks(option, run, morph_command, group, expected_morph):
    with open("points.json", "w") as file:
        json.dump(find_face(group, "", 2).landmarks.tolist(), file)

    run(*morph_command, *option)
    assert np.array_equal(read_photo("morph.png"), expected_morph)


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ((), "3 faces found"),
        (("--landmarks", "points.json"), "say which photo"),
        (("--face", "other.png=2"), "names none of the photos"),
    ],
)
def test_a_command_refuses_a_choice_that_says_too_little(option, cause, run, morph_command):
    assert cause in run(*morph_command, *option, code=2).err


@pytest.mark.usefixtures("morph_command")
def test_a_number_that_fits_no_photo_is_not_passed_over(run):
    result = run("morph", "one.png", "one.png", "--face", 2, "--out", "morph.png", code=2)
    assert "has no face 2" in result.err


@pytest.mark.usefixtures("morph_command")
def test_a_rule_chooses_in_every_row_of_a_list(run, expected_morph, tmp_path):
    (tmp_path / "pairs.csv").write_text("a,b\ngroup.png,one.png\n")
    run("morph", "--pairs", "pairs.csv", "--face", "central", "--size", 64, "--out", "all")
    assert np.abs(read_photo("all/group_one.png") - expected_morph.astype(int)).mean() < 2
