"""Lays one face over another in the other's own photo, and puts the result back."""

import dataclasses

import numpy as np

from jaxmorph.faces import regions
from jaxmorph.faces.finding.landmarks import Face
from jaxmorph.imaging.warp import (
    fit_similarity,
    frame_points,
    interpolate_shifts,
    pixel_grid,
    transform_points,
    warp,
    warp_similarity,
)

MARGIN = 1.5  # the square's side, over the face's with its forehead


@dataclasses.dataclass
class Overlay:
    """A square around the host's face. Each shape is 68 landmarks and the 8 frame points."""

    whole: np.ndarray
    corner: np.ndarray
    host: np.ndarray
    host_shape: np.ndarray
    guest: np.ndarray
    guest_shape: np.ndarray

    @classmethod
    def of(cls, host: Face, guest: Face, size: int | None = None) -> "Overlay":
        """The square keeps the host's pixels as they are, unless it is resampled to `size`."""
        outline = regions.with_forehead(host.landmarks)
        side = int(MARGIN * np.ptp(outline, axis=0).max())
        corner = np.round((outline.min(0) + outline.max(0) - side) / 2).astype(int)
        size = size or side
        to_square = np.hstack([np.eye(2), -corner[:, None]]) * (size / side)
        shape = transform_points(to_square, host.landmarks)
        guest_to_square = fit_similarity(guest.landmarks[regions.STEADY], shape[regions.STEADY])
        return cls(
            host.photo,
            corner,
            warp_similarity(host.photo, to_square, size),
            np.vstack([shape, frame_points(size)]),
            warp_similarity(guest.photo, guest_to_square, size),
            np.vstack([transform_points(guest_to_square, guest.landmarks), frame_points(size)]),
        )

    def warped_to(self, shape: np.ndarray, triangles: np.ndarray) -> list[np.ndarray]:
        """The host and the guest, both with `shape`."""
        size = len(self.host)
        return [
            warp(photo, pixel_grid(size) + interpolate_shifts(shape, own - shape, triangles, size))
            for photo, own in ((self.host, self.host_shape), (self.guest, self.guest_shape))
        ]

    def pasted(self, square: np.ndarray) -> np.ndarray:
        """The host's photo with its square replaced."""
        photo, (left, top) = self.whole.copy(), np.maximum(self.corner, 0)
        inside = square[top - self.corner[1] :, left - self.corner[0] :][
            : len(photo) - top, : photo.shape[1] - left
        ]
        photo[top : top + inside.shape[0], left : left + inside.shape[1]] = inside
        return photo
