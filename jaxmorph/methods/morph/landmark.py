"""The landmark morph: both faces are warped to a shape between theirs, then blended."""

import dataclasses

import cv2
import numpy as np

from jaxmorph.faces.alignment import align
from jaxmorph.faces.finding.landmarks import Face
from jaxmorph.imaging.warp import warp_between
from jaxmorph.methods.protocols import FaceMorpher


@dataclasses.dataclass
class LandmarkMorpher(FaceMorpher):
    """`shape_alpha`, if given, is `b`'s share of the shape; `alpha` then mixes only the texture."""

    size: int = 512
    shape_alpha: float | None = None

    def __call__(self, a: Face, b: Face, alpha: float) -> np.ndarray:
        """The FFHQ-aligned morph, `[size, size, 3]`: (1 - alpha) warp(a) + alpha warp(b)."""
        first = align(a, self.size)
        second = align(b, self.size)

        shape_alpha = alpha if self.shape_alpha is None else self.shape_alpha
        warped_a, warped_b, _ = warp_between(
            first.photo, first.landmarks, second.photo, second.landmarks, shape_alpha
        )
        return cv2.addWeighted(warped_a, 1 - alpha, warped_b, alpha, 0)
