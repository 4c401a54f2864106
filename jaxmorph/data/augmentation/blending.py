"""The blending augmentation: a new person from the outline, eyes, nose and mouth of several real ones."""

from collections.abc import Sequence

import numpy as np

from jaxmorph.faces import regions
from jaxmorph.faces.finding.landmarks import Face
from jaxmorph.imaging.masks import hull_mask
from jaxmorph.imaging.warp import frame_points, thin_plate_sources, warp

DONORS = 4
SUBJECT_PREFIX = "blended-"
REGIONS = (regions.JAW, np.r_[regions.BROWS, regions.EYES], regions.NOSE, regions.MOUTH)
SHARPNESS = 3.0
ONE_DONOR_CHANCE = 0.15
SHAPE_NOISE = 0.35
GAMMA_NOISE = 0.08
SAME_GENDER_CHANCE = 0.85
CANDIDATES = (
    64  # donors are picked among this many, so that the cost does not grow with the data set
)


def pick_others(
    index: int, expressions: np.ndarray, genders: np.ndarray, random: np.random.Generator
) -> list[int]:
    """The rest of a blend's photos: all with the expression of photo `index`, and most of its gender."""
    candidates = random.integers(len(genders), size=CANDIDATES)
    unlike = 2 * (expressions[candidates] != expressions[index])
    unlike += (genders[candidates] != genders[index]) & (
        random.random(CANDIDATES) < SAME_GENDER_CHANCE
    )
    return candidates[np.argsort(unlike, kind="stable")[: DONORS + 1]].tolist()


def blend(faces: Sequence[Face], random: np.random.Generator) -> Face:
    """Mixes the first four aligned faces. The difference between the last two adds to the shape.

    The same draws applied to other photos of the same donors give another photo of the same new person.
    """
    photos, shapes = (
        [face.photo for face in faces[:DONORS]],
        np.array([face.landmarks for face in faces[:DONORS]]),
    )
    size, drift = len(photos[0]), faces[-1].landmarks - faces[-2].landmarks
    weights = np.exp(SHARPNESS * random.standard_normal((len(REGIONS), len(photos))))
    if random.random() < ONE_DONOR_CHANCE:
        weights[:] = np.eye(len(photos))[0]
    weights /= weights.sum(1, keepdims=True)

    shape = SHAPE_NOISE * random.standard_normal() * drift
    for region, shares in zip(REGIONS, weights, strict=True):
        shape[region] += np.tensordot(shares, shapes[:, region], 1)

    frame = frame_points(size)
    framed = np.stack([np.vstack([points, frame]) for points in shapes])
    sources = thin_plate_sources(np.vstack([shape, frame]), framed, size)
    warped = np.stack(
        [warp(photo, source) for photo, source in zip(photos, sources, strict=True)]
    ).astype(np.float32)

    skin = hull_mask(shape[regions.CHEEKS], size)[..., 0] > 0
    tones = warped[:, skin].mean(1) + 1
    gains = (weights[0] @ tones / tones).astype(np.float32)[:, None, None]
    face = hull_mask(shape, size, softness=0.015 * size)
    warped *= 1 + face * (gains - 1)

    image = np.tensordot(weights[0].astype(np.float32), warped, 1)
    for region, shares in zip(REGIONS[1:], weights[1:].astype(np.float32), strict=True):
        image += (
            hull_mask(shape[region], size, 0.025 * size, 0.015 * size)
            * face
            * (np.tensordot(shares, warped, 1) - image)
        )
    gamma = np.float32(np.exp(GAMMA_NOISE * random.standard_normal()))
    return Face.prepared(
        np.round(255 * np.clip(image / 255, 0, 1) ** gamma).astype(np.uint8), shape
    )
