"""What the ocular tasks share: eyes to learn from, each made into an example by a function of the task's."""

import dataclasses
from collections.abc import Callable
from pathlib import Path

import numpy as np
from ml_collections import ConfigDict

from jaxmorph.data.augmentation.eyes import Augmentation
from jaxmorph.data.pipeline import DataSet, Example
from jaxmorph.data.sources.eyes import Eyes, EyeSet, Locate, open_eyes

MakeExample = Callable[[Eyes, int, np.random.Generator], Example]


def add_eye_data(config: ConfigDict, **augmentation: float) -> None:
    config.data.landmarks = ""  # a JSON file; by default the data set's eyes.json
    config.augment = ConfigDict(dataclasses.asdict(Augmentation()))
    config.augment.update(augmentation)


@dataclasses.dataclass
class EyeExamples:
    eyes: Eyes
    make: MakeExample

    def __len__(self) -> int:
        return len(self.eyes)

    def __call__(self, index: int, random: np.random.Generator) -> Example:
        return self.make(self.eyes, index, random)


def read_eyes(
    config: ConfigDict,
    entry: str,
    size: int,
    scratch: Path,
    needs: str = "",
    locate: Locate | None = None,
) -> EyeSet:
    augmentation = Augmentation(**config.augment)
    needs = "landmarks" if augmentation.blend or augmentation.deform else needs
    return open_eyes(entry, size, scratch, augmentation, config.data.landmarks, needs, locate)


def as_examples(eyes: EyeSet, make: MakeExample) -> DataSet:
    return DataSet(
        EyeExamples(eyes.train, make),
        EyeExamples(eyes.validation, make),
        eyes.fingerprint,
        eyes.people,
    )
