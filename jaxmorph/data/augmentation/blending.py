"""The blending augmentation: a new person from the outline, eyes, nose and mouth of real ones."""

from collections.abc import Sequence

import numpy as np

from jaxmorph.faces import regions
from jaxmorph.faces.finding.landmarks import Face
from jaxmorph.imaging.masks import hull_mask
from jaxmorph.imaging.warp import frame_points, thin_plate_sources, warp

SUBJECT_PREFIX = "blended-"
DONORS = 4
# The parts of a face that each get their own mix of the donors. The first is the outline.
REGIONS = (regions.JAW, np.r_[regions.BROWS, regions.EYES], regions.NOSE, regions.MOUTH)

SHARPNESS = 3.0  # of the donors' weights: the higher, the more one donor dominates a part
ONE_DONOR_CHANCE = 0.15
SHAPE_NOISE = 0.35
GAMMA_NOISE = 0.08
SAME_GENDER_CHANCE = 0.85
# Donors are picked among this many photos, so that the cost does not grow with the data set.
CANDIDATES = 64

# Of the masks, as shares of the photo's side.
MASK_MARGIN = 0.025
MASK_SOFTNESS = 0.015


def pick_others(
    index: int, expressions: np.ndarray, genders: np.ndarray, random: np.random.Generator
) -> list[int]:
    """The five photos that join photo `index` in a blend.

    They have its expression and, mostly, its gender. Both arrays have a value for each photo.
    """
    candidates = random.integers(len(genders), size=CANDIDATES)
    gender_matters = random.random(CANDIDATES) < SAME_GENDER_CHANCE
    other_expression = expressions[candidates] != expressions[index]
    other_gender = gender_matters & (genders[candidates] != genders[index])

    unlikeness = 2 * other_expression + other_gender
    return candidates[np.argsort(unlikeness, kind="stable")[: DONORS + 1]].tolist()


def blend(faces: Sequence[Face], random: np.random.Generator) -> Face:
    """Mixes the first four aligned faces. The difference between the last two varies the shape.

    The same draws, applied to other photos of the same donors, give another photo of the same new
    person.
    """
    donors = faces[:DONORS]
    donor_shapes = np.array([face.landmarks for face in donors])  # `[donors, 68, 2]`
    weights = _draw_weights(len(donors), random)

    variation = faces[-1].landmarks - faces[-2].landmarks
    shape = SHAPE_NOISE * random.standard_normal() * variation
    for region, shares in zip(REGIONS, weights, strict=True):
        shape[region] += np.tensordot(shares, donor_shapes[:, region], 1)

    image = _mix_parts(_warp_to(shape, donors), shape, weights)
    gamma = np.float32(np.exp(GAMMA_NOISE * random.standard_normal()))
    photo = np.round(255 * np.clip(image / 255, 0, 1) ** gamma).astype(np.uint8)
    return Face.prepared(photo, shape)


def _draw_weights(donors: int, random: np.random.Generator) -> np.ndarray:
    """Each donor's share of each region, `[regions, donors]`."""
    weights = np.exp(SHARPNESS * random.standard_normal((len(REGIONS), donors)))
    if random.random() < ONE_DONOR_CHANCE:
        weights[:, 1:] = 0
    return weights / weights.sum(axis=1, keepdims=True)


def _warp_to(shape: np.ndarray, donors: Sequence[Face]) -> np.ndarray:
    """The donors' photos, `[donors, S, S, 3]`, with their landmarks moved to `shape`, `[68, 2]`."""
    size = len(donors[0].photo)
    frame = frame_points(size)
    framed_donors = np.stack([np.vstack([face.landmarks, frame]) for face in donors])
    sources = thin_plate_sources(np.vstack([shape, frame]), framed_donors, size)
    warped = [warp(face.photo, source) for face, source in zip(donors, sources, strict=True)]
    return np.stack(warped).astype(np.float32)


def _mix_parts(warped: np.ndarray, shape: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """One image, `[S, S, 3]`, from the `warped` donors, whose skin tones are changed in place."""
    size = warped.shape[1]
    face_mask = hull_mask(shape, size, softness=MASK_SOFTNESS * size)
    outline_weights = weights[0]

    # All donors get the outline's skin tone, so that the parts leave no patches.
    is_skin = hull_mask(shape[regions.CHEEKS], size)[..., 0] > 0
    tones = warped[:, is_skin].mean(axis=1) + 1  # `[donors, 3]`, never 0
    gains = (outline_weights @ tones / tones).astype(np.float32)
    warped *= 1 + face_mask * (gains[:, None, None] - 1)

    image = np.tensordot(outline_weights.astype(np.float32), warped, 1)
    for region, shares in zip(REGIONS[1:], weights[1:].astype(np.float32), strict=True):
        part_mask = hull_mask(shape[region], size, MASK_MARGIN * size, MASK_SOFTNESS * size)
        part = np.tensordot(shares, warped, 1)
        image += part_mask * face_mask * (part - image)
    return image
