import csv
from unittest import mock

import hypothesis
import hypothesis.strategies as st
import pytest

from jaxmorph import InputError
from jaxmorph.data.index.layouts import open_photos
from jaxmorph.data.index.pairs import people_meant, read_pairs
from jaxmorph.data.index.points import read_points
from jaxmorph.io.tables import delimited
from jaxmorph.io.tables.named import read_table, write_table


@pytest.mark.parametrize(
    "text",
    [
        "path,subject\na/b.jpg,001\n",
        "\ufeffPath;SUBJECT\r\na\\b.jpg;001\r\n;\r\n",
        "Our photos, 2024\n\nsubject\tpath\t\n\n001\t a/b.jpg\t\n",
        "```csv\n# Exported today\npath,subject\n# a comment\na/b.jpg,\u00a0001\u200b\npath,subject\n```\n",
        "| path | subject |\n| --- | --- |\n| a/b.jpg | 001 |\n",
        '"path", "subject"\r"a/b.jpg", "001"',
    ],
)
def test_lists_are_read_as_people_save_them(text, tmp_path):
    (tmp_path / "list.csv").write_bytes(text.encode())
    assert list(open_photos(tmp_path / "list.csv").rows()) == [
        {"path": "a/b.jpg", "subject": "001"}
    ]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"file,person\na,b", "no header line with the columns path and subject"),
        (b"path,subject\na,b\nc,", "line 3 has no subject"),
        (b"path,subject\na,b,c", "line 2 has more cells"),
        (b"path,subject,PATH\na,b,c", "two columns named path"),
        (b'path,subject\na,"b\nc,d', "not a valid CSV"),
        (b"path,subject\na,1\nTotal,1", "line 3 is a total"),
        (b"a.jpg,ann\npath,subject\nz.jpg,bo", "line 1 looks like a row"),
        (b"path,subject\na,Ann\nb,ann", "'Ann' and 'ann' may be one name or two"),
        ("path,subject\na,b".encode("utf-16-le"), "not UTF-8"),
        (b"path,subject\n\xe9,b", "not UTF-8"),
    ],
)
def test_ambiguous_lists_are_refused(data, cause, tmp_path):
    (tmp_path / "list.csv").write_bytes(data)
    with pytest.raises(InputError, match=cause):
        list(open_photos(tmp_path / "list.csv").rows())


@hypothesis.given(
    st.lists(st.text("=+-@'\",;#` \naé0", min_size=1).map(str.strip).filter(bool), min_size=1)
)
def test_text_survives_a_table_and_never_becomes_a_formula(tmp_path_factory, cells):
    path, rows = tmp_path_factory.getbasetemp() / "table.csv", [{"a": cell} for cell in cells]
    write_table(path, rows)
    assert list(read_table(path, ["a"])) == rows
    assert not any(
        line.removeprefix(b'"').startswith((b"=", b"+", b"-", b"@"))
        for line in path.read_bytes().split(b"\r\n")
    )


@hypothesis.given(
    st.lists(
        st.lists(st.sampled_from(["x", "0.5", "", "a b", 'q"', "c,d", "e\nf"]), max_size=3),
        max_size=12,
    ),
    st.integers(1, 40),
)
def test_rows_and_their_lines_do_not_depend_on_where_blocks_end(tmp_path_factory, rows, block):
    path, rows, expected = (
        tmp_path_factory.getbasetemp() / "blocks.csv",
        [["r", *row] for row in rows],
        [],
    )
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([["name", "value"], *rows])
    for row in rows:
        expected.append((2 + sum(1 + "".join(cells).count("\n") for _, cells in expected), row))
    with mock.patch.object(delimited, "BLOCK", block):
        sheet = delimited.open_sheet(path, lambda names: "value" in names)
        assert [row for each in sheet.blocks() for row in each.rows()] == expected


def test_a_non_breaking_space_does_not_split_a_person(tmp_path):
    (tmp_path / "list.csv").write_text(
        "path,subject\na\u00a0b.jpg,Ann Lee\nc.jpg,Ann\u00a0Lee\n", "utf-8"
    )
    assert list(read_table(tmp_path / "list.csv", ["path"])) == [
        {"path": "a\u00a0b.jpg", "subject": "Ann Lee"},
        {"path": "c.jpg", "subject": "Ann Lee"},
    ]


def test_people_are_found_without_their_zeros(tmp_path):
    for name in ("044", "096", "123"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "1.jpg").touch()
    (table := tmp_path / "pairs.csv").write_text("Subject A,Subject B\n44,96.0\n123,45\n")
    good, bad = read_pairs(table, ("a", "b"))
    assert (
        good.names == ("044", "096")
        and good.paths[0] == tmp_path / "044/1.jpg"
        and "no person '45'" in bad.error
    )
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


def test_folders_name_people_and_litter_is_skipped(tmp_path):
    kept = {
        "ann/1.JPG": "ann",
        "loose.png": "loose",
        "smiling_front/007_08.jpg": "007",
        "test/bo/1.jpg": "bo",
    }
    for name in (
        *kept,
        "ann/._1.JPG",
        "__MACOSX/ann/1.jpg",
        "ann/notes.txt",
        "out/prepared.json",
        "out/images/1.png",
    ):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    rows = list(open_photos(tmp_path).rows())
    assert {row["path"]: row["subject"] for row in rows} == kept
    assert rows[-1]["split"] == "test"
