"""The splice morph (Ismayilov et al. 2025, section 4): a morphed face, set seamlessly into the accomplice's photo."""

import dataclasses

import numpy as np

from jaxmorph.faces import regions
from jaxmorph.faces.finding.landmarks import Face
from jaxmorph.faces.overlay import Overlay
from jaxmorph.imaging.masks import clone_seamlessly, hull_mask
from jaxmorph.imaging.warp import triangulate
from jaxmorph.methods.protocols import FaceMorpher


@dataclasses.dataclass
class SpliceMorpher(FaceMorpher):
    """`a` is the criminal and `b` the accomplice, who gives the frame, the hair and the jaw line.

    With `swap_parts` it is the paper's UTW: the eyes and nose are all `a`'s and the mouth all `b`'s, in the morphed
    geometry. Without, it is UTW-NS.
    """

    shape_alpha: float | None = None
    swap_parts: bool = False

    def __call__(self, a: Face, b: Face, alpha: float) -> np.ndarray:
        pair = Overlay.of(b, a)
        size, eyes = len(pair.host), regions.eye_distance(pair.host_shape)
        shape = pair.guest_shape + (alpha if self.shape_alpha is None else self.shape_alpha) * (
            pair.host_shape - pair.guest_shape
        )
        shape[regions.JAW] = pair.host_shape[regions.JAW]
        accomplice, criminal = pair.warped_to(shape, triangulate(shape))

        def around(points: np.ndarray) -> np.ndarray:
            return hull_mask(points, size, margin=0.1 * eyes, softness=0.05 * eyes)

        face = hull_mask(regions.with_forehead(shape[:68], 0.25), size, margin=-0.03 * eyes)
        share = np.full_like(face, 1 - alpha)
        if self.swap_parts:
            share = np.maximum(
                share, np.maximum(around(shape[regions.EYES]), around(shape[regions.NOSE]))
            )
            share *= 1 - around(shape[regions.MOUTH])
        blend = np.round(accomplice + share * (criminal.astype(np.float32) - accomplice)).astype(
            np.uint8
        )
        return pair.pasted(clone_seamlessly(blend, accomplice, face[..., 0] > 0))
