"""Face demorphing as Ferrara et al. (2018) give it, which is the baseline of later papers."""

import cv2

from jaxmorph.faces.alignment import align
from jaxmorph.faces.finding.landmarks import Face
from jaxmorph.imaging.warp import warp_between
from jaxmorph.methods.protocols import Recovered

SIDE = 512


class FerraraDemorpher:
    """Applies `(morph - f live) / (1 - f)` to the landmarks and pixels of the aligned frame."""

    def __call__(
        self, document: Face, live: Face, factor: float | None, estimate: float
    ) -> Recovered:
        if factor is None:
            factor = estimate
        morph = align(document, SIDE)
        criminal = align(live, SIDE)

        # The formula is a morph of the two photos in which the live capture's share is negative.
        live_share = -factor / (1 - factor)
        warped_morph, warped_criminal, _ = warp_between(
            morph.photo, morph.landmarks, criminal.photo, criminal.landmarks, live_share
        )
        accomplice = cv2.addWeighted(warped_morph, 1 - live_share, warped_criminal, live_share, 0)
        return Recovered(accomplice, factor)
