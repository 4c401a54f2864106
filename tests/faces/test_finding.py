"""Faces are found the right way up and at every size, or are chosen or marked by the user."""

import json

import cv2
import dlib
import numpy as np
import pytest

import jaxmorph
from jaxmorph import Failure, InputError, Photo
from jaxmorph.faces.alignment import align, misalignment, original_transform
from jaxmorph.faces.eyes import cut_eye
from jaxmorph.faces.finding import search
from jaxmorph.faces.finding.landmarks import Face, find_face
from jaxmorph.faces.finding.marked import five_points, marked_face
from jaxmorph.faces.finding.pose import HEAD, pose_of
from jaxmorph.imaging.warp import resize, transform_points
from jaxmorph.io.photos import read_photo, to_bytes, write_photo


@pytest.fixture(scope="module")
def heads(people):
    return [
        resize(read_photo(people / f"{index:03}/face{index}.png"), 256, 256) for index in range(3)
    ]


def scene(width, height, *placed):
    """Each of `placed` is a head, its side, and its left and top."""
    canvas = np.full((height, width, 3), 200, np.uint8)
    for head, side, left, top in placed:
        canvas[top : top + side, left : left + side] = resize(head, side, side)
    return canvas


def saved(path, photo):
    write_photo(path, photo, {"description": "A test picture"})
    return path


@pytest.fixture(scope="module")
def group(heads):
    return scene(
        900, 300, (heads[0], 200, 20, 50), (heads[1], 200, 330, 50), (heads[2], 270, 610, 10)
    )


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_turned_photo_gives_the_upright_ones_face(heads, turns):
    upright = scene(330, 280, (heads[0], 256, 10, 20))
    photo = np.rot90(upright, -turns)
    face, expected = find_face(photo, ""), find_face(upright, "")
    assert np.array_equal(face.photo, upright) and np.array_equal(
        face.landmarks, expected.landmarks
    )
    assert np.array_equal(
        Face.at(photo, json.loads(json.dumps(face.place))).landmarks, face.landmarks
    )
    aligned = align(face, 256)
    again = cv2.warpAffine(
        np.ascontiguousarray(photo), original_transform(face, aligned.transform), (256, 256)
    )
    assert np.abs(again - aligned.photo.astype(int))[64:192, 64:192].mean() < 1
    assert (
        np.abs(cut_eye(photo, "", "left", 64) - cut_eye(upright, "", "left", 64).astype(int)).mean()
        < 6
    )


@pytest.mark.parametrize("degrees", [40, -130])
def test_landmarks_follow_a_leaning_head(heads, degrees):
    upright, lean = (
        scene(360, 360, (heads[0], 256, 52, 52)),
        cv2.getRotationMatrix2D((180, 180), degrees, 1),
    )
    face = find_face(cv2.warpAffine(upright, lean, (360, 360), borderMode=cv2.BORDER_REPLICATE), "")
    expected = transform_points(
        face.from_original, transform_points(lean, find_face(upright, "").landmarks)
    )
    assert np.linalg.norm(face.landmarks - expected, axis=1)[17:].mean() < 2.5


def test_upside_down_strangers_do_not_match(london):
    first, second = (read_photo(london / f"neutral_front/{name}_03.jpg") for name in ("001", "007"))
    turned = jaxmorph.compare(first[::-1, ::-1], second[::-1, ::-1], "dlib")
    assert turned == jaxmorph.compare(first, second, "dlib") and turned.match is False


def test_an_ordinary_portrait_costs_one_pass_of_the_detector(london, monkeypatch):
    passes, run = [], search._run
    monkeypatch.setattr(
        search, "_run", lambda picture: passes.append(picture.shape) or run(picture)
    )
    find_face(read_photo(london / "neutral_front/001_03.jpg"), "")
    assert passes == [(512, 512, 3)]


def test_a_small_face_in_a_large_photo_is_found(heads):
    face = find_face(scene(3000, 400, (heads[0], 128, 1210, 100)), "")  # across the edge of a tile
    expected = find_face(resize(heads[0], 128, 128), "").landmarks + np.array([1210, 100])
    assert np.abs(face.landmarks - expected).mean() < 1.5


def test_a_face_with_too_few_pixels_is_refused(heads):
    with pytest.raises(InputError, match=r"tiny: the face is \d+ px wide, and needs at least"):
        find_face(resize(heads[0], 32, 32), "tiny")


def test_faces_too_small_for_the_first_look_are_counted(heads):
    photo = scene(
        1400, 400, (heads[0], 340, 1000, 20), (heads[1], 220, 60, 60), (heads[2], 220, 500, 60)
    )
    assert len(search._detect(search._shown(photo, 512), photo.shape, 0)) == 1
    with pytest.raises(InputError, match=r"group: 3 faces found.*--face"):
        find_face(photo, "group")


@pytest.mark.parametrize(
    ("choice", "left"), [(1, 20), (3, 610), ("central", 330), ("largest", 610)]
)
def test_a_face_can_be_chosen(group, choice, left):
    assert left < find_face(group, "", choice).box.mean(0)[0] < left + 200


@pytest.mark.parametrize(
    ("choice", "cause"), [(4, "has no face 4; 3 found"), (0, "from 1"), ("middle", "central")]
)
def test_a_face_that_is_not_there_is_refused(group, choice, cause):
    with pytest.raises(InputError, match=cause):
        find_face(group, "", choice)


def test_a_portrait_takes_the_face_that_it_is_framed_on(heads, capsys):
    photo = scene(400, 400, (heads[0], 256, 72, 62))
    photo[:130, :130] = resize(heads[1][40:230, 33:223], 130, 130)
    assert np.abs(find_face(photo, "press").box.mean(0) - 200).max() < 25
    assert "press: 2 faces found" in capsys.readouterr().err


def test_landmarks_can_be_given_where_no_face_is_found(heads):
    marks, half = find_face(heads[0], "").landmarks, heads[0][:, :128]
    with pytest.raises(InputError, match="no face found"):
        find_face(half, "")
    assert np.allclose(marked_face(half, marks, "").landmarks, marks)
    assert np.allclose(
        five_points(marked_face(half, five_points(marks), "").landmarks), five_points(marks)
    )
    upside_down = marked_face(heads[0][::-1, ::-1], 255 - five_points(marks), "")
    assert (
        np.array_equal(upside_down.photo, heads[0])
        and np.abs(upside_down.landmarks - marks).mean() < 2
    )


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda five: five[:, ::-1], "do not form a face"),
        (lambda five: five / 256, "px wide"),
        (lambda five: five * 4, "outside"),
        (lambda five: five[:4], "68 points"),
    ],
)
def test_landmarks_that_cannot_be_right_are_refused(heads, change, cause):
    with pytest.raises(InputError, match=cause):
        marked_face(heads[0], change(five_points(find_face(heads[0], "").landmarks)), "")


def test_commands_take_a_choice_or_landmarks(run, heads, group, tmp_path):
    several, one, out = (
        saved(tmp_path / "group.png", group),
        saved(tmp_path / "one.png", heads[0]),
        tmp_path / "m.png",
    )
    (marks := tmp_path / "marks.json").write_text(
        json.dumps(find_face(group, "", 2).landmarks.tolist())
    )
    expected = to_bytes(jaxmorph.morph(Photo(group, face=2), heads[0], size=64))
    command = "morph", several, one, "--size", 64, "--out", out
    assert "3 faces found" in run(*command, code=2).err
    for option in (
        ("--face", 2),
        ("--face", f"{several}=2"),
        ("--landmarks", f"{several}={marks}"),
    ):
        run(*command, *option)
        assert np.array_equal(read_photo(out), expected)
    assert "say which photo" in run(*command, "--landmarks", marks, code=2).err
    assert "names none of the photos" in run(*command, "--face", "other.png=2", code=2).err
    assert "has no face 2" in run("morph", one, one, "--face", 2, "--out", out, code=2).err
    (pairs := tmp_path / "pairs.csv").write_text("a,b\ngroup.png,one.png\n")
    run("morph", "--pairs", pairs, "--face", "central", "--size", 64, "--out", tmp_path / "all")
    assert np.abs(read_photo(tmp_path / "all/group_one.png") - expected.astype(int)).mean() < 2


def test_a_list_gives_a_result_or_a_failure_for_each_photo(heads):
    blank = np.zeros((64, 64, 3), np.uint8)
    morphs = jaxmorph.morph([heads[0], blank, "absent.png", heads[1]], heads[0], size=128)
    assert [isinstance(each, Failure) for each in morphs] == [False, True, True, False]
    assert morphs[1] == Failure("first photo 1: no face found") and "absent.png" in morphs[2].reason
    results = jaxmorph.compare([morphs[0], morphs[1], heads[1]], heads[0], "dlib")
    assert (results[0].match, results[1], results[2].match) == (True, morphs[1], False)
    with pytest.raises(InputError, match="no face found"):
        jaxmorph.morph(heads, blank)


def test_an_array_in_another_memory_order_is_the_same_photo(heads):
    transposed = np.ascontiguousarray(heads[0].transpose(2, 0, 1)).transpose(1, 2, 0)
    assert jaxmorph.compare(transposed, heads[1], "dlib") == jaxmorph.compare(
        heads[0], heads[1], "dlib"
    )


def test_a_damaged_detector_file_is_written_again(tmp_path, monkeypatch):
    monkeypatch.setenv("JAXMORPH_CACHE", str(tmp_path))
    (kept := tmp_path / f"hog-{dlib.__version__}.svm").touch()
    assert (
        search._new_detector().num_detectors
        == dlib.fhog_object_detector(str(kept)).num_detectors
        == 5
    )


def test_misaligned_photos_are_told_from_aligned_ones(heads):
    head = heads[0]
    assert [misalignment(each) for each in heads] == [""] * 3
    assert misalignment(np.zeros_like(head)) == "has no face"
    assert "upside down" in misalignment(head[::-1])
    assert "of the right size" in misalignment(scene(400, 400, (head, 256, 72, 72)))
    assert "off its place" in misalignment(np.roll(head, 30, 1))
    assert "leans" in misalignment(
        cv2.warpAffine(head, cv2.getRotationMatrix2D((128, 128), 18, 1), (256, 256))
    )


@pytest.mark.parametrize(("yaw", "roll"), [(0, 0), (15, -20), (-45, 10)])
def test_the_pose_of_a_turned_head(yaw, roll):
    x, y, z = np.array(list(HEAD.values())).T
    seen = (x * np.cos(np.radians(yaw)) + z * np.sin(np.radians(yaw)) + 1j * y) * np.exp(
        1j * np.radians(roll)
    )
    landmarks = np.zeros((68, 2))
    landmarks[list(HEAD)] = 100 + 60 * np.column_stack([seen.real, seen.imag])
    assert pose_of(landmarks) == pytest.approx((yaw, 0, roll), abs=1e-6)
    assert pose_of(landmarks).is_side_view == (yaw == -45)
