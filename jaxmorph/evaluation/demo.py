"""The synthetic data set of `jaxmorph evaluate demo`."""

import dataclasses
from pathlib import Path

from jaxmorph.data.index.dataset import Dataset
from jaxmorph.data.index.opening import open_dataset
from jaxmorph.data.preparation.synthetic import draw_people
from jaxmorph.weights.catalogue import open_model
from jaxmorph.weights.kinds import STARTER

NAME = "demo"
PEOPLE = 80  # enough to set a false match rate of 0.1%
TEST_PEOPLE = 33  # among more, the small generator draws look-alikes that are all but one person
PAIRS = 8
SIDE = 128
SITTING_CHANGE = 0.06


def open_demo(folder: Path) -> Dataset:
    """Draws the demo's people under `folder`, with two photos each, unless they are there."""
    generator = open_model(STARTER, ("stylegan2",))
    drawn = folder / f"people-{PEOPLE}-{generator.sha256[:8]}"
    draw_people(generator, PEOPLE, SIDE, drawn, photos_each=2, sitting_change=SITTING_CHANGE)

    dataset = open_dataset(drawn)
    splits = {}
    for number, person in enumerate(dataset.photos):
        splits[person] = "test" if number < TEST_PEOPLE else "train"
    return dataclasses.replace(dataset, label=NAME, splits=splits)
