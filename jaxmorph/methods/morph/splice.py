"""The splice morph (Ismayilov et al. 2025, section 4).

Only the face is morphed. It is then set seamlessly into the accomplice's own photo.
"""

import dataclasses

import numpy as np

from jaxmorph.faces import regions
from jaxmorph.faces.finding.landmarks import Face
from jaxmorph.faces.overlay import Overlay
from jaxmorph.imaging.masks import clone_seamlessly, hull_mask
from jaxmorph.imaging.warp import triangulate
from jaxmorph.methods.protocols import FaceMorpher

FACE_LANDMARKS = 68  # a shape's further points are the frame's

# In distances between the eyes:
FOREHEAD = 0.25  # above the brows; little, so that no hair is morphed
FACE_INSET = 0.03  # keeps the seam on skin
PART_MARGIN = 0.1
PART_SOFTNESS = 0.05


@dataclasses.dataclass
class SpliceMorpher(FaceMorpher):
    """`a` is the criminal. `b` is the accomplice, who gives the frame, the hair and the jaw line.

    This is the paper's UTW-NS. With `swap_parts` it is UTW: the eyes and nose are all the
    criminal's and the mouth all the accomplice's, in the morphed geometry. `shape_alpha`, if given,
    is the accomplice's share of the shape.
    """

    shape_alpha: float | None = None
    swap_parts: bool = False

    def __call__(self, a: Face, b: Face, alpha: float) -> np.ndarray:
        """The accomplice's whole photo, `[H, W, 3]`, with the morphed face in it."""
        overlay = Overlay.of(host=b, guest=a)
        size = len(overlay.host)
        eye_distance = regions.eye_distance(overlay.host_shape)

        shape_alpha = alpha if self.shape_alpha is None else self.shape_alpha
        shape = overlay.guest_shape + shape_alpha * (overlay.host_shape - overlay.guest_shape)
        shape[regions.JAW] = overlay.host_shape[regions.JAW]
        accomplice, criminal = overlay.warped_to(shape, triangulate(shape))

        outline = regions.with_forehead(shape[:FACE_LANDMARKS], FOREHEAD)
        face_mask = hull_mask(outline, size, margin=-FACE_INSET * eye_distance)
        criminal_share = np.full_like(face_mask, 1 - alpha)
        if self.swap_parts:
            criminal_share = _with_parts_swapped(criminal_share, shape, eye_distance)

        blend = accomplice + criminal_share * (criminal.astype(np.float32) - accomplice)
        blend = np.round(blend).astype(np.uint8)
        return overlay.pasted(clone_seamlessly(blend, accomplice, face_mask[..., 0] > 0))


def _with_parts_swapped(share: np.ndarray, shape: np.ndarray, eye_distance: float) -> np.ndarray:
    """The criminal's share `[S, S, 1]`, made 1 on the eyes and nose, and 0 on the mouth."""

    def soft_mask(points: np.ndarray) -> np.ndarray:
        margin = PART_MARGIN * eye_distance
        softness = PART_SOFTNESS * eye_distance
        return hull_mask(points, len(share), margin=margin, softness=softness)

    eyes_and_nose = np.maximum(soft_mask(shape[regions.EYES]), soft_mask(shape[regions.NOSE]))
    mouth = soft_mask(shape[regions.MOUTH])
    return np.maximum(share, eyes_and_nose) * (1 - mouth)
