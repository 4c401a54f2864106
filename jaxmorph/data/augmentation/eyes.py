"""Random changes to an eye. Each moves the landmarks and the iris mask with the image."""

import dataclasses

import cv2
import numpy as np

from jaxmorph.faces import eyes
from jaxmorph.faces.eyes import Eye
from jaxmorph.imaging.warp import pixel_grid, warp, warp_between

BUMPS = 3


@dataclasses.dataclass(frozen=True)
class Augmentation:
    shift: float = 0.0  # each of these four is the most that is drawn: in sides,
    zoom: float = 0.0  # as a logarithm,
    turn: float = 0.0  # in degrees,
    colour: float = 0.0  # and as the logarithm of gain and gamma
    mirror: bool = False  # only where the order of the points survives it
    blend: float = 0.0  # the chances of a mix with another eye, and of dents in the iris
    deform: float = 0.0

    def placement(self, size: int, mirrored: bool, random: np.random.Generator) -> np.ndarray:
        """A 3x3 transform of the square about its middle."""
        x, y, zoom, turn = random.uniform(-1, 1, 4)
        middle = (size - 1) / 2
        moved = cv2.getRotationMatrix2D(
            (middle, middle), self.turn * turn, np.exp(self.zoom * zoom)
        )
        moved[:, 2] += self.shift * size * np.array([x, y])
        return np.vstack([moved, [0, 0, 1]]) @ (
            [[-1, 0, size - 1], [0, 1, 0], [0, 0, 1]] if mirrored else np.eye(3)
        )

    def recoloured(self, photo: np.ndarray, random: np.random.Generator) -> np.ndarray:
        gain, gamma, *cast = self.colour * random.uniform(-1, 1, 5)
        table = (
            255
            * np.linspace(0, 1, 256)[:, None, None] ** np.exp(gamma)
            * np.exp(gain + np.array(cast) / 4)
        )
        return cv2.LUT(photo, table.clip(0, 255).round().astype(np.uint8))


def blended(a: Eye, b: Eye, random: np.random.Generator) -> Eye:
    """A new eye, whose shape and texture are mixed in unrelated shares."""
    shape_share, share = random.random(2)
    first, second, shape = warp_between(a.photo, a.landmarks, b.photo, b.landmarks, shape_share)
    return Eye(cv2.addWeighted(first, 1 - share, second, share, 0), shape)


def dented(eye: Eye, random: np.random.Generator) -> Eye:
    """Pushes parts of the iris's rim in or out, so that a segmenter cannot get by on ellipses."""
    centre, rim = eyes.iris(eye.landmarks)
    radius, angles = (
        np.linalg.norm(rim - centre, axis=1).mean(),
        random.uniform(0, 2 * np.pi, BUMPS),
    )
    outward = np.column_stack([np.cos(angles), np.sin(angles)])
    widths = radius * random.uniform(0.25, 0.5, BUMPS)
    pushes = outward * (widths * random.uniform(-1.3, 1.3, BUMPS))[:, None]

    def field(points: np.ndarray) -> np.ndarray:
        gaps = np.abs((points @ [1, 1j])[..., None] - (centre + radius * outward) @ [1, 1j])
        return np.exp(-0.5 * np.square(gaps / widths)) @ pushes

    grid, points = pixel_grid(len(eye.photo)), eye.landmarks
    for _ in range(30):  # to the places that take their colour from the old points
        points = (points + eye.landmarks - field(points)) / 2
    return Eye(warp(eye.photo, grid + field(grid)), points)
