"""Random changes to an eye. Each moves the landmarks and the iris mask with the image."""

import dataclasses

import cv2
import numpy as np

from jaxmorph.faces import eyes
from jaxmorph.faces.eyes import Eye
from jaxmorph.imaging.warp import pixel_grid, warp, warp_between

DENTS = 3
DENT_WIDTHS = (0.25, 0.5)  # in radii of the iris
DEEPEST_DENT = 1.3  # in the dent's widths
INVERSION_STEPS = 30
CAST_SHARE = 0.25  # a channel's own gain varies this much less than the brightness


@dataclasses.dataclass(frozen=True)
class Augmentation:
    """How much an eye may be changed. The defaults change nothing.

    Attributes:
        shift: The largest shift, as a share of the square's side.
        zoom: The largest logarithm of the scale.
        turn: The largest rotation, in degrees.
        colour: The largest logarithm of the gain, and of the gamma.
        mirror: Whether half of the eyes are mirrored. The order of the points must survive it.
        blend: The chance of a mix with another person's eye.
        deform: The chance of dents in the iris.
    """

    shift: float = 0.0
    zoom: float = 0.0
    turn: float = 0.0
    colour: float = 0.0
    mirror: bool = False
    blend: float = 0.0
    deform: float = 0.0

    def placement(self, size: int, mirrored: bool, random: np.random.Generator) -> np.ndarray:
        """A random transform, `[3, 3]`, of a square of `size` pixels about its middle."""
        x, y, zoom, turn = random.uniform(-1, 1, 4)
        middle = (size - 1) / 2
        scale = np.exp(self.zoom * zoom)

        transform = np.eye(3)
        transform[:2] = cv2.getRotationMatrix2D((middle, middle), self.turn * turn, scale)
        transform[:2, 2] += self.shift * size * np.array([x, y])
        if mirrored:
            return transform @ np.array([[-1, 0, size - 1], [0, 1, 0], [0, 0, 1]])
        return transform

    def recoloured(self, photo: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """`gain * photo ** gamma`, with a slight colour cast. `photo` is `[S, S, 3]` bytes."""
        draws = self.colour * random.uniform(-1, 1, 5)
        gamma = np.exp(draws[1])
        gains = np.exp(draws[0] + CAST_SHARE * draws[2:])

        # A look-up table, because the input workers must not start JAX.
        levels = np.linspace(0, 1, 256)[:, None, None]
        table = 255 * levels**gamma * gains
        return cv2.LUT(photo, table.clip(0, 255).round().astype(np.uint8))


def blended(a: Eye, b: Eye, random: np.random.Generator) -> Eye:
    """A new eye, whose shape and texture are mixed from `a` and `b` in unrelated shares."""
    shape_share, texture_share = random.random(2)
    first, second, shape = warp_between(a.photo, a.landmarks, b.photo, b.landmarks, shape_share)
    return Eye(cv2.addWeighted(first, 1 - texture_share, second, texture_share, 0), shape)


def dented(eye: Eye, random: np.random.Generator) -> Eye:
    """Pushes parts of the iris's rim in or out, so that a segmenter cannot get by on ellipses."""
    centre, rim = eyes.iris(eye.landmarks)
    radius = np.linalg.norm(rim - centre, axis=1).mean()

    angles = random.uniform(0, 2 * np.pi, DENTS)
    widths = radius * random.uniform(*DENT_WIDTHS, DENTS)
    depths = widths * random.uniform(-DEEPEST_DENT, DEEPEST_DENT, DENTS)
    outward = np.column_stack([np.cos(angles), np.sin(angles)])
    places = centre + radius * outward
    pushes = outward * depths[:, None]

    def displacement(points: np.ndarray) -> np.ndarray:
        """A Gaussian bump around each dent, at `points`, `[..., 2]`."""
        distances = np.hypot(points[..., :1] - places[:, 0], points[..., 1:] - places[:, 1])
        return np.exp(-0.5 * np.square(distances / widths)) @ pushes

    # The new pixel p takes its colour from p + displacement(p). So a landmark moves to the p
    # that solves p + displacement(p) = landmark, which a damped iteration finds.
    landmarks = eye.landmarks
    for _ in range(INVERSION_STEPS):
        landmarks = (landmarks + eye.landmarks - displacement(landmarks)) / 2

    grid = pixel_grid(len(eye.photo))
    return Eye(warp(eye.photo, grid + displacement(grid)), landmarks)
