"""The commands `morph` and `invert`."""

import json
import shutil

import numpy as np
import pytest
from PIL import Image

import jaxmorph
from jaxmorph.data.index.pairs import read_pairs
from jaxmorph.imaging.ranges import to_bytes
from jaxmorph.io.claims import LEDGER
from jaxmorph.io.photos import read_notes, read_photo
from tests.support.commands import status_rows

EXIF_DESCRIPTION = 0x010E


@pytest.fixture
def faceless(tmp_path):
    path = tmp_path / "sky.png"
    Image.new("RGB", (99, 99), "skyblue").save(path)
    return path


def test_a_morph_says_what_it_is(run, two_photos, tmp_path):
    run("morph", *two_photos, "--out", tmp_path / "morph.png")
    assert read_notes(tmp_path / "morph.png")["description"] == "Face morph, by the landmark method"

    run("morph", *two_photos, "--out", tmp_path / "morph.JPG", "--method", "splice")
    assert "morph" in Image.open(tmp_path / "morph.JPG").getexif()[EXIF_DESCRIPTION]


@pytest.mark.parametrize(
    "text",
    [
        "A;B;Alpha\n000\\face0.png;001/face1.png;0,5\n000/face0.png;absent.png;\n",
        "subject_a,subject_b\n000,001\n000,nobody\n",
        "000/face0.png,001/face1.png\n000/face0.png\n",
    ],
)
def test_a_list_of_pairs_carries_on_past_a_bad_row(text, run, people, two_photos, tmp_path):
    pairs = tmp_path / "pairs.csv"
    pairs.write_text(text)
    out = tmp_path / "out"
    command = ("morph", "--pairs", pairs, "--dataset", people, "--size", 128, "--out", out)

    run(*command, code=1)
    good, bad = status_rows(out)
    assert (good["status"], good["alpha"]) == ("ok", "0.5")
    assert bad["status"] == "failed"
    assert bad["reason"]
    picture = out / good["output"]
    assert np.array_equal(read_photo(picture), to_bytes(jaxmorph.morph(*two_photos, size=128)))

    # A second run redoes nothing.
    written = picture.stat().st_mtime_ns
    run(*command, code=1)
    assert picture.stat().st_mtime_ns == written
    assert status_rows(out) == [good, bad]

    # `status.csv` is a list of pairs too.
    assert read_pairs(out / "status.csv", ("a", "b"), people)[0].paths == two_photos


def test_invert_carries_on_past_a_bad_photo(run, two_photos, faceless, tmp_path):
    face = two_photos[0]
    out = tmp_path / "out"
    output = run("invert", faceless, face, "--out", out, "--json", code=1)

    failed = {str(faceless): f"{faceless}: no face found"}
    assert json.loads(output.out) == {"out": str(out), "done": 1, "failed": failed}
    assert [row["status"] for row in status_rows(out)] == ["failed", "ok"]
    assert np.load(out / "face0.npy").shape == (12, 128)
    assert "Reconstruction" in read_notes(out / "face0.png")["description"]
    assert jaxmorph.compare(face, out / "face0.png").match


def test_invert_skips_what_was_done_in_the_same_way(run, two_photos, tmp_path):
    def invert(*options):
        run("invert", two_photos[0], "--out", tmp_path, *options)
        return (tmp_path / "face0.npy").stat().st_mtime_ns

    written = invert()
    assert invert() == written
    assert invert("--iterations", 1) != written


def test_invert_goes_on_in_a_folder_that_a_stopped_release_left(run, two_photos, tmp_path):
    run("invert", two_photos[0], "--out", tmp_path)
    written = (tmp_path / "face0.npy").stat().st_mtime_ns
    (tmp_path / LEDGER).unlink()  # release 0.2 kept none, and wrote the status last
    (tmp_path / "status.csv").unlink()

    run("invert", *two_photos, "--out", tmp_path)
    assert (tmp_path / "face0.npy").stat().st_mtime_ns == written
    assert len(list(tmp_path.glob("*.npy"))) == 2


def test_invert_writes_over_no_photo(run, two_photos, tmp_path):
    original = two_photos[0]
    copy = shutil.copy(original, tmp_path / "face0.png")
    assert "would be overwritten" in run("invert", copy, "--out", tmp_path, code=2).err
    assert "is no earlier result" in run("invert", original, "--out", tmp_path, code=2).err
    assert copy.read_bytes() == original.read_bytes()


def test_invert_checks_photos_that_are_said_to_be_aligned(run, two_photos, faceless, tmp_path):
    aligned = two_photos[0]
    loose = tmp_path / "loose.png"
    Image.open(aligned).crop((-40, -10, 160, 190)).save(loose)

    errors = run("invert", aligned, loose, faceless, "--no-align", "--out", tmp_path / "out").err
    assert "face0" not in errors
    assert "loose.png: is not aligned" in errors
    assert "sky.png: has no face" in errors
    assert [bool(row["warning"]) for row in status_rows(tmp_path / "out")] == [False, True, True]


def test_an_inversion_that_failed_keeps_its_row(two_photos, faceless):
    result = jaxmorph.invert([faceless, two_photos[0]])
    assert list(result.failures) == [0]
    assert np.isnan(result.latents[0]).all()
    assert np.isfinite(result.latents[1]).all()


def assert_replaced_only_with_overwrite(run, users_file, *command):
    before = users_file.read_bytes()
    assert "--overwrite" in run(*command, code=2).err
    assert users_file.read_bytes() == before

    run(*command, "--overwrite")
    assert users_file.read_bytes() != before
    run(*command)  # the file is now jaxmorph's own


def test_morph_replaces_a_users_picture_only_with_overwrite(run, two_photos, faceless):
    assert_replaced_only_with_overwrite(run, faceless, "morph", *two_photos, "--out", faceless)


def test_invert_replaces_a_users_file_only_with_overwrite(run, two_photos, tmp_path):
    mine = tmp_path / "face0.npy"
    mine.write_text("mine")
    assert_replaced_only_with_overwrite(run, mine, "invert", two_photos[0], "--out", tmp_path)
