"""An option whose library is missing names the extra that brings it."""

import configparser
import sys

import pytest

from jaxmorph.extras import EXTRAS
from tests.support.commands import ROOT


def test_each_extra_that_is_named_exists():
    setup = configparser.ConfigParser()
    setup.read(ROOT / "setup.cfg")
    assert set(EXTRAS) <= set(setup["options.extras_require"])


@pytest.mark.parametrize(
    ("extra", "command"),
    [
        ("onnx", "compare faces/000/000_0.png faces/001/001_0.png --matcher mine.onnx"),
        ("hog", "fit-detector faces --detector hog-rf --method landmark --out out"),
        ("tfds", "prepare faces --records --out out"),
        ("tfds", "prepare tfds:absent --out out"),
    ],
)
def test_a_missing_library_is_named(extra, command, run, synthetic_faces, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, EXTRAS[extra].module, None)  # Python's mark for "not there"
    monkeypatch.chdir(tmp_path)
    (tmp_path / "faces").symlink_to(synthetic_faces)
    (tmp_path / "mine.onnx").write_text("never read")

    last_line = run(*command.split(), code=2).err.splitlines()[-1]
    assert last_line.endswith(f"pip install -e '.[{extra}]'")
