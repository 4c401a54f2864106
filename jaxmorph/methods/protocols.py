"""What a morpher and a demorpher take and give. Photos are `[H, W, 3]` uint8 RGB.

Both work on one pair at a time, and are called from several threads at once. `table.py` says how
to add one.
"""

import abc
from typing import Any, NamedTuple, Protocol

import numpy as np

from jaxmorph.faces.finding.landmarks import Face, find_face


class Morpher(Protocol):
    """Blends two contributors' faces or eyes."""

    def find(self, photo: np.ndarray, label: str) -> Any:
        """The `Face` or `Eye` in a photo. Without one, it raises an `InputError` about `label`."""

    def __call__(self, a: Any, b: Any, alpha: float) -> np.ndarray:
        """The morph of two things that `find` gave. `alpha` is `b`'s share."""


class FaceMorpher(abc.ABC):
    """The base of the morphers of whole faces, which need only write `__call__`."""

    def find(self, photo: np.ndarray, label: str) -> Face:
        return find_face(photo, label)

    @abc.abstractmethod
    def __call__(self, a: Face, b: Face, alpha: float) -> np.ndarray:
        """The morph of two faces. `alpha` is `b`'s share."""


class Recovered(NamedTuple):
    """A demorpher's picture of the accomplice.

    Attributes:
        photo: The picture.
        factor: The live person's share that was taken out; None if the method used none.
        probabilities: Of each factor, where the method predicts it by a classifier.
        keeps_the_frame: Whether `photo` is the document with its face changed.
            Otherwise it is an aligned square.
    """

    photo: np.ndarray
    factor: float | None
    probabilities: dict[str, float] | None = None
    keeps_the_frame: bool = False


class Demorpher(Protocol):
    """Takes the person in a live capture out of a morphed document."""

    def __call__(
        self, document: Face, live: Face, factor: float | None, estimate: float
    ) -> Recovered:
        """Recovers the other contributor.

        `factor` is the live person's share, if the user knows it. `estimate` is the factor that the
        detector proposes: the least that takes the live person out. It is for methods that have no
        factor of their own.
        """
