"""Every table gives the result of its clean form, or a message that names the doubt."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaxmorph import InputError
from jaxmorph.io.tables.named import read_table, write_table

COLUMNS = ["path", "subject"]


def read(tmp_path, data):
    path = tmp_path / "list.csv"
    path.write_bytes(data)
    return list(read_table(path, COLUMNS))


@pytest.mark.parametrize(
    "text",
    [
        "path,subject\na/b.jpg,001\n",
        "\ufeffPath;SUBJECT\r\na/b.jpg;001\r\n;\r\n",
        "sep=;\npath;subject\na/b.jpg;001\n",
        "Our photos, 2024\n\nsubject\tpath\t\n\n001\t a/b.jpg\t\n",
        "```csv\n# Exported today\npath,subject\n# a comment\na/b.jpg,001\n```\n",
        "path,subject\na/b.jpg,\u00a0001\u200b\npath,subject\n",
        "| path | subject |\n| --- | --- |\n| a/b.jpg | 001 |\n",
        '"path", "subject"\r"a/b.jpg", "001"',
    ],
)
def test_lists_are_read_as_people_save_them(text, tmp_path):
    assert read(tmp_path, text.encode()) == [{"path": "a/b.jpg", "subject": "001"}]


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
    with pytest.raises(InputError, match=cause):
        read(tmp_path, data)


def test_a_non_breaking_space_splits_no_person_and_changes_no_path(tmp_path):
    text = "path,subject\na\u00a0b.jpg,Ann Lee\nc.jpg,Ann\u00a0Lee\n"
    assert read(tmp_path, text.encode()) == [
        {"path": "a\u00a0b.jpg", "subject": "Ann Lee"},
        {"path": "c.jpg", "subject": "Ann Lee"},
    ]


AWKWARD_CELLS = st.text("=+-@'\",;#` \naé0", min_size=1).map(str.strip).filter(bool)


@given(st.lists(AWKWARD_CELLS, min_size=1))
def test_text_survives_a_table_and_never_becomes_a_formula(tmp_path_factory, cells):
    path = tmp_path_factory.getbasetemp() / "table.csv"
    rows = [{"a": cell} for cell in cells]
    write_table(path, rows)

    assert list(read_table(path, ["a"])) == rows
    for line in path.read_bytes().split(b"\r\n"):
        assert not line.removeprefix(b'"').startswith((b"=", b"+", b"-", b"@"))
