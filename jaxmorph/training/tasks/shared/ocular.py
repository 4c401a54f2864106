"""What the ocular tasks share: reading eyes, and turning them into each task's examples."""

import dataclasses
from collections.abc import Callable
from pathlib import Path

import numpy as np
from ml_collections import ConfigDict

from jaxmorph.data.augmentation.eyes import Augmentation
from jaxmorph.data.pipeline import Example, TrainingData
from jaxmorph.data.sources.eyes import EyeLocator, Eyes, EyeSet, open_eyes

MakeExample = Callable[[Eyes, int, np.random.Generator], Example]


def add_eye_data(config: ConfigDict) -> None:
    """Adds the fields that `read_eyes` reads, with all augmentation switched off."""
    config.data.landmarks = ""  # a JSON file; by default the data set's eyes.json
    config.augment = ConfigDict(dataclasses.asdict(Augmentation()))


def read_eyes(
    config: ConfigDict,
    entry: str,
    size: int,
    scratch: Path,
    needs: str = "",
    locate: EyeLocator | None = None,
) -> EyeSet:
    """The eyes of one entry of `data.root`, at `size` pixels.

    `needs` names the label that the task learns from, `landmarks` or `mask`. `locate` finds the
    landmarks of eyes that have none.
    """
    augmentation = Augmentation(**config.augment)
    if augmentation.blend or augmentation.deform:  # both warp an eye by its landmarks
        needs = "landmarks"
    return open_eyes(entry, size, scratch, augmentation, config.data.landmarks, needs, locate)


@dataclasses.dataclass
class EyeExamples:
    """A source for the data pipeline. Worker processes receive it, so it cannot be a closure."""

    eyes: Eyes
    make_example: MakeExample

    def __len__(self) -> int:
        return len(self.eyes)

    def __call__(self, index: int, random: np.random.Generator) -> Example:
        return self.make_example(self.eyes, index, random)


def as_examples(eyes: EyeSet, make_example: MakeExample) -> TrainingData:
    train = EyeExamples(eyes.train, make_example)
    validation = EyeExamples(eyes.validation, make_example)
    return TrainingData(train, validation, eyes.fingerprint, eyes.people)
