"""What a document and a live capture show of a second person, as a few numbers that any camera can give.

Taking the live person out of a genuine document only amplifies what differs between two sittings. Taking them out of
a morph uncovers a stranger. The reverse step is the control: away from a morph, the live person stays themselves.
"""

import dataclasses
from typing import NamedTuple

import cv2
import numpy as np

from jaxmorph.faces import crops, regions
from jaxmorph.faces.finding.landmarks import Face
from jaxmorph.faces.mirror import mirrored
from jaxmorph.faces.overlay import Overlay
from jaxmorph.imaging.masks import hull_mask
from jaxmorph.imaging.warp import triangulate
from jaxmorph.methods.demorph.landmark import log_luminance, subtract
from jaxmorph.methods.detect.same_photo import is_same_photo
from jaxmorph.methods.matchers import Matcher

SIDE = 176
PROBE_FACTOR = 0.6
DETAIL = 0.02, 0.06  # the band, in eye distances
# Photos of different days seldom agree better. More would only say that the two are of one sitting.
MOST_AGREEMENT = 0.75
LEAST_AGREEMENT_OF_COPIES = 0.6


class Features(NamedTuple):
    """The first seven are distances between embeddings."""

    document_to_live: float
    recovered_to_live: float
    recovered_to_document: float
    reversed_to_live: float
    reversed_to_document: float
    document_asymmetry: float  # from its mirror image; an average of two faces has little
    live_asymmetry: float
    document_strength: (
        float  # the log of its embedding's length, which follows size, sharpness and pose
    )
    live_strength: float
    agreement: (
        float  # of their detail once their shapes are one; other pose, light or sharpness lowers it
    )


class Evidence(NamedTuple):
    features: Features
    match_score: float  # the matcher's, of the document against the live capture
    recovered_score: float  # the same after demorphing at `PROBE_FACTOR`
    is_mirrored: bool  # the live capture's mirror image fits the document better
    is_same_photo: bool


def gather_evidence(document: Face, live: Face, matcher: Matcher) -> Evidence:
    crop = crops.dlib_chip_at if matcher.name == "dlib" else crops.template_crop_at

    def both_ways(photo: np.ndarray, shape: np.ndarray) -> np.ndarray:
        chip = crop(photo, shape)
        return np.stack([matcher.embed_crop(chip), matcher.embed_crop(cv2.flip(chip, 1))])

    def distance(a: np.ndarray, b: np.ndarray) -> float:
        return float(np.linalg.norm(matcher.comparable(a) - matcher.comparable(b)))

    pair = Overlay.of(document, live, SIDE)
    documents, lives = (
        both_ways(pair.host, pair.host_shape),
        both_ways(pair.guest, pair.guest_shape),
    )
    is_mirrored = bool(
        matcher.likeness(documents, lives[::-1]).sum() > matcher.likeness(documents, lives).sum()
    )
    if is_mirrored:
        pair = Overlay.of(document, mirrored(live), SIDE)
    swapped = dataclasses.replace(
        pair,
        host=pair.guest,
        host_shape=pair.guest_shape,
        guest=pair.host,
        guest_shape=pair.host_shape,
    )
    recovered, reverse = (
        matcher.embed_crop(crop(*subtract(each, PROBE_FACTOR, restrained=False)))
        for each in (pair, swapped)
    )
    owner, presenter, agreement = documents.mean(0), lives.mean(0), _agreement(pair)
    features = Features(
        distance(owner, presenter),
        distance(recovered, presenter),
        distance(recovered, owner),
        distance(reverse, presenter),
        distance(reverse, owner),
        distance(*documents),
        distance(*lives),
        float(np.log(np.linalg.norm(documents, axis=1).mean())),
        float(np.log(np.linalg.norm(lives, axis=1).mean())),
        min(agreement, MOST_AGREEMENT),
    )
    match_score, recovered_score = (
        float(matcher.scores(each, presenter)) for each in (owner, recovered)
    )
    is_copy = agreement > LEAST_AGREEMENT_OF_COPIES and is_same_photo(pair)
    return Evidence(features, match_score, recovered_score, is_mirrored, is_copy)


def _agreement(pair: Overlay) -> float:
    eyes = regions.eye_distance(pair.host_shape)
    inside = hull_mask(pair.host_shape[:68], SIDE, margin=-0.06 * eyes)[..., 0] > 0
    first, second = (
        (log_luminance(photo, DETAIL[0] * eyes) - log_luminance(photo, DETAIL[1] * eyes))[inside]
        for photo in pair.warped_to(pair.host_shape, triangulate(pair.host_shape))
    )
    return float(first @ second / (np.linalg.norm(first) * np.linalg.norm(second) + 1e-6))
