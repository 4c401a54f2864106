"""What morphers and demorphers take and give. Photos are uint8 RGB."""

import abc
from typing import Any, NamedTuple, Protocol

import numpy as np

from jaxmorph.faces.finding.landmarks import Face, find_face


class Morpher(Protocol):
    def find(self, photo: np.ndarray, label: str) -> Any:
        """What is morphed: the face or the eye in a photo. `label` names the photo in errors."""

    def __call__(self, a: Any, b: Any, alpha: float) -> np.ndarray:
        """`alpha` is `b`'s share."""


class FaceMorpher(abc.ABC):
    def find(self, photo: np.ndarray, label: str) -> Face:
        return find_face(photo, label)

    @abc.abstractmethod
    def __call__(self, a: Face, b: Face, alpha: float) -> np.ndarray: ...


class Recovered(NamedTuple):
    photo: np.ndarray
    factor: float
    probabilities: dict[str, float] | None = None  # of each factor, where the method classifies
    keeps_the_frame: bool = (
        False  # the photo is the document with its face changed, not an aligned square
    )


class Demorpher(Protocol):
    def __call__(
        self, document: Face, live: Face, factor: float | None, estimate: float
    ) -> Recovered:
        """`factor` is the live person's share if the user knows it, and `estimate` the detector's guess at it."""
