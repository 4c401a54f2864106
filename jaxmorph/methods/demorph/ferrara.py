"""Face demorphing as Ferrara et al. (2018) give it, over the whole aligned frame: the baseline of later papers."""

import cv2

from jaxmorph.faces.alignment import align
from jaxmorph.faces.finding.landmarks import Face
from jaxmorph.imaging.warp import warp_between
from jaxmorph.methods.protocols import Recovered

SIDE = 512


class FerraraDemorpher:
    def __call__(
        self, document: Face, live: Face, factor: float | None, estimate: float
    ) -> Recovered:
        """(morph - f live) / (1 - f) is a morph of the two with a negative share of the live capture."""
        factor = estimate if factor is None else factor
        share, morph, criminal = -factor / (1 - factor), align(document, SIDE), align(live, SIDE)
        first, second, _ = warp_between(
            morph.photo, morph.landmarks, criminal.photo, criminal.landmarks, share
        )
        return Recovered(cv2.addWeighted(first, 1 - share, second, share, 0), factor)
