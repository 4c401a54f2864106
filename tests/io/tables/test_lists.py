"""Lists of photos, pairs and landmarks go through the one reader, and lose nothing in it."""

import pytest

from jaxmorph import InputError
from jaxmorph.data.index.layouts import open_photos
from jaxmorph.data.index.pairs import people_meant, read_pairs
from jaxmorph.data.index.points import read_points


def touch(folder, names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def test_a_list_of_photos_may_come_from_windows(tmp_path):
    table = tmp_path / "list.csv"
    table.write_bytes("\ufeffPath;SUBJECT\r\na\\b.jpg;001\r\n;\r\n".encode())
    assert list(open_photos(table).rows()) == [{"path": "a/b.jpg", "subject": "001"}]


def test_people_are_found_without_their_zeros(tmp_path):
    touch(tmp_path, ["044/1.jpg", "096/1.jpg", "123/1.jpg"])
    table = tmp_path / "pairs.csv"
    table.write_text("Subject A,Subject B\n44,96.0\n123,45\n")

    found, unknown = read_pairs(table, ("a", "b"))
    assert found.names == ("044", "096")
    assert found.paths[0] == tmp_path / "044/1.jpg"
    assert "no person '45'" in unknown.error

    with pytest.raises(InputError, match="'7' may be '007' or '07'"):
        people_meant(["07", "007"], table)("7")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a.jpg,b.jpg,0.3\n", "more cells"),
        ("first,second\na.jpg,b.jpg\n", "line 1 .* name the columns a and b"),
    ],
)
def test_a_list_without_our_header_loses_no_column_or_row(text, cause, tmp_path):
    (tmp_path / "pairs.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_pairs(tmp_path / "pairs.csv", ("a", "b"))


@pytest.mark.parametrize(
    "text", ["1.5 2\n3 4\n", "name;Y;X\neye;2;1,5\nnose;4;3\n", "1.5,2\r\n3,4"]
)
def test_points_are_read_from_any_table(text, tmp_path):
    (tmp_path / "points.txt").write_text(text)
    assert read_points(tmp_path / "points.txt") == [[1.5, 2], [3, 4]]


def test_a_coordinate_that_may_group_thousands_is_refused(tmp_path):
    (tmp_path / "points.csv").write_text('x,y\n381.5,455\n"1,505",610\n')
    with pytest.raises(InputError, match=r"point 2: '1,505' may be 1\.505 or 1505"):
        read_points(tmp_path / "points.csv")


def test_without_a_list_folders_name_people_and_litter_is_skipped(tmp_path):
    people = {
        "ann/1.JPG": "ann",
        "loose.png": "loose",
        "smiling_front/007_08.jpg": "007",
        "test/bo/1.jpg": "bo",
    }
    touch(tmp_path, people)
    touch(tmp_path, ["ann/._1.JPG", "__MACOSX/ann/1.jpg", "ann/notes.txt"])
    touch(tmp_path, ["out/prepared.json", "out/images/1.png"])

    rows = list(open_photos(tmp_path).rows())
    assert {row["path"]: row["subject"] for row in rows} == people
    assert rows[-1]["split"] == "test"
