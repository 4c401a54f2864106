"""A table's rows come out the same however it is cut into blocks."""

import csv
from unittest import mock

from hypothesis import given
from hypothesis import strategies as st

from jaxmorph.io.tables import sheets
from jaxmorph.io.tables.delimited import open_sheet

CELLS = st.sampled_from(["x", "0.5", "", "a b", 'q"', "c,d", "e\nf"])
ROWS = st.lists(CELLS, max_size=3).map(lambda cells: ["first", *cells])


@given(st.lists(ROWS, max_size=12), st.integers(1, 40))
def test_rows_and_their_lines_do_not_depend_on_where_blocks_end(tmp_path_factory, rows, block_size):
    path = tmp_path_factory.getbasetemp() / "blocks.csv"
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([["name", "value"], *rows])

    expected = []
    line = 2
    for row in rows:
        expected.append((line, row))
        line += 1 + "".join(row).count("\n")

    found = []
    with mock.patch.object(sheets, "BLOCK_CHARACTERS", block_size):
        for block in open_sheet(path, lambda names: "value" in names).blocks():
            found.extend(block.rows())
    assert found == expected
