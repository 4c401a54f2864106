"""A small data set that is sorted by person, for tests that then spoil it."""

import tempfile
from pathlib import Path

from jaxmorph.data.preparation.synthetic import draw_people
from jaxmorph.weights.catalogue import open_model

NAMES = ["anna", "bela", "cora", "dana", "emil", "finn"]
PAIRS = [("anna", "bela"), ("cora", "dana"), ("emil", "finn")]
# So little that a matcher is sure that a person's two photos show one person.
SITTING_CHANGE = 0.05


def draw_named_people(folder: Path) -> None:
    """Writes `NAME/doc.png` and `NAME/live.png` for six synthetic people."""
    with tempfile.TemporaryDirectory() as scratch:
        generator = open_model("starter", ("stylegan2",))
        draw_people(generator, len(NAMES), 128, Path(scratch), 2, SITTING_CHANGE)

        for person, name in enumerate(NAMES):
            (folder / name).mkdir()
            for shot, stem in enumerate(("doc", "live")):
                drawn = Path(scratch) / "images" / f"{person:06}-{shot}.png"
                (folder / name / f"{stem}.png").write_bytes(drawn.read_bytes())
