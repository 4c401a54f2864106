"""The README's commands, as they are written."""

import re
import shlex
import subprocess
import sys

import pytest
from PIL import Image

from tests.support.commands import ROOT

COMMANDS = [
    shlex.split(line)
    for line in re.findall(r"^\./run (.*)$", (ROOT / "README.md").read_text(), re.MULTILINE)
]
LONG = [words for words in COMMANDS if words[0] == "python" or "evaluate" in words]


def test_the_quick_commands_run_in_order(people, run, sface_file, tmp_path, monkeypatch):
    monkeypatch.setenv("JAXMORPH_CACHE", str(tmp_path / "cache"))
    run("weights", "add", sface_file)
    for name, index in (("a", 0), ("a_live", 0), ("b", 1)):
        Image.open(people / f"00{index}/face{index}.png").save(tmp_path / f"{name}.jpg", quality=95)
    monkeypatch.chdir(tmp_path)
    said = [
        run(*words[1:]).out for words in COMMANDS if words[0] == "jaxmorph" and words not in LONG
    ]
    assert [text.split()[0] for text in said] == ["Wrote", "morph:", "morph:", "match:"]


@pytest.mark.full_size
@pytest.mark.parametrize("words", LONG, ids=lambda words: words[0])
def test_the_long_commands_leave_their_results(words, tmp_path):
    subprocess.run(
        [sys.executable, *(words[1:] if words[0] == "python" else ["-m", *words])],
        cwd=tmp_path,
        check=True,
    )
    assert list(tmp_path.glob("runs/*/samples/*.png" if words[0] == "python" else "*/report.html"))


def test_links_lead_to_pages_and_headings_that_exist():
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")):
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.is_file(), (page.name, path)
            if anchor:
                headings = re.findall(r"^#+ (.*)$", target.read_text(), re.MULTILINE)
                assert anchor in [
                    re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings
                ], (
                    page.name,
                    anchor,
                )
