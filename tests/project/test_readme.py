"""The README's commands, as they are written, and the manual's links."""

import re
import shlex
import subprocess
import sys

import pytest
from PIL import Image

from tests.support.commands import ROOT

README = ROOT / "README.md"
COMMANDS = [shlex.split(line) for line in re.findall(r"(?m)^\./run (.*)$", README.read_text())]
TRAINING = [words for words in COMMANDS if words[0] == "python"]
EVALUATING = [words for words in COMMANDS if words[:2] == ["jaxmorph", "evaluate"]]
QUICK = [words for words in COMMANDS if words[0] == "jaxmorph" and words not in EVALUATING]

LOCAL_LINK = re.compile(r"\]\((?!https?:)(?P<path>[^)#]*)#?(?P<anchor>[^)]*)\)")


def test_the_quick_commands_run_in_order(two_photos, run, sface_file, tmp_path, monkeypatch):
    monkeypatch.setenv("JAXMORPH_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
    run("weights", "add", sface_file)
    a, b = two_photos
    for name, photo in {"a.jpg": a, "a_live.jpg": a, "b.jpg": b}.items():
        Image.open(photo).save(name, quality=95)

    first_words = [run(*words[1:]).out.split()[0] for words in QUICK]
    assert first_words == ["Wrote", "morph:", "morph:", "match:"]


@pytest.mark.full_size
@pytest.mark.parametrize("words", TRAINING, ids=" ".join)
def test_training_leaves_its_samples(words, tmp_path):
    subprocess.run([sys.executable, *words[1:]], cwd=tmp_path, check=True)
    assert list(tmp_path.glob("runs/*/samples/*.png"))


@pytest.mark.full_size
@pytest.mark.parametrize("words", EVALUATING, ids=" ".join)
def test_evaluating_leaves_its_report(words, tmp_path):
    subprocess.run([sys.executable, "-m", *words], cwd=tmp_path, check=True)
    assert list(tmp_path.glob("*/report.html"))


def anchors_of(page):
    """The page's headings, as GitHub turns them into anchors."""
    headings = re.findall(r"(?m)^#+ (.*)$", page.read_text())
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_links_lead_to_pages_and_headings_that_exist():
    broken = []
    for page in (README, *ROOT.glob("docs/*.md")):
        for link in LOCAL_LINK.finditer(page.read_text()):
            target = page.parent / link["path"] if link["path"] else page
            if not target.is_file() or (
                link["anchor"] and link["anchor"] not in anchors_of(target)
            ):
                broken.append(f"{page.name}: {link['path']}#{link['anchor']}")
    assert broken == []
