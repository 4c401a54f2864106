"""What a document and a live capture show of a second person, as a few numbers.

Taking the live person out of a bona fide document only amplifies what differs between two
sittings. Taking them out of a morph uncovers a stranger. The reverse step is the control: moved
away from a morph, the live person stays themselves.
"""

from typing import Any, NamedTuple

import cv2
import numpy as np

from jaxmorph.faces import crops, regions
from jaxmorph.faces.finding.landmarks import Face
from jaxmorph.faces.mirror import mirrored
from jaxmorph.faces.overlay import Overlay
from jaxmorph.imaging.masks import hull_mask
from jaxmorph.imaging.warp import triangulate
from jaxmorph.methods.demorph.landmark import subtract
from jaxmorph.methods.demorph.light import log_luminance
from jaxmorph.methods.detect.same_photo import is_same_photo
from jaxmorph.methods.matchers import Matcher

SIDE = 176  # of the square in which the faces are compared; a matcher's crop needs no more
TRIAL_FACTOR = 0.6  # the share that is taken out to see what appears

# The band of detail whose agreement is measured, in eye distances.
FINEST_BLUR = 0.02
COARSEST_BLUR = 0.06
# Photos of different days seldom agree better. More would only say that they are of one sitting.
MOST_AGREEMENT = 0.75
# Copies of a photo agree better than this, so other pairs are spared the slower test for them.
LEAST_AGREEMENT_OF_COPIES = 0.6


class EvidenceFeatures(NamedTuple):
    """The inputs of the detector's logistic regression.

    The first seven are distances between embeddings. `recovered` is the document with the live
    person taken out, and `reversed` is the live capture with the document taken out.
    """

    document_to_live: float
    recovered_to_live: float
    recovered_to_document: float
    reversed_to_live: float
    reversed_to_document: float
    # From a face to its own mirror image. An average of two faces is more symmetric than either.
    document_asymmetry: float
    live_asymmetry: float
    # The log of the embedding's length, which follows the photo's size, sharpness and pose.
    document_strength: float
    live_strength: float
    # The correlation of the two faces' detail, which other pose, light or sharpness lowers.
    agreement: float


class Evidence(NamedTuple):
    features: EvidenceFeatures
    match_score: float  # the matcher's score of the document against the live capture
    recovered_score: float  # the same after demorphing at `TRIAL_FACTOR`
    is_mirrored: bool  # the live capture's mirror image fits the document better
    is_same_photo: bool
    uncapped_agreement: float  # `features.agreement`, which here may exceed `MOST_AGREEMENT`

    @classmethod
    def from_json(cls, fields: list[Any]) -> "Evidence":
        """JSON stores a named tuple as a plain list."""
        features, *others = fields
        return cls(EvidenceFeatures(*features), *others)


def gather_evidence(document: Face, live: Face, matcher: Matcher) -> Evidence:
    """Costs six embeddings: each photo and its mirror image, and the two subtractions."""
    pair = Overlay.of(document, live, SIDE)
    documents = _embed_both_ways(matcher, pair.host, pair.host_shape)
    lives = _embed_both_ways(matcher, pair.guest, pair.guest_shape)

    likeness_as_taken = matcher.likeness(documents, lives).sum()
    likeness_mirrored = matcher.likeness(documents, lives[::-1]).sum()
    is_mirrored = bool(likeness_mirrored > likeness_as_taken)
    if is_mirrored:
        pair = Overlay.of(document, mirrored(live), SIDE)

    document_mean = documents.mean(0)
    live_mean = lives.mean(0)
    recovered = _embed_subtracted(matcher, pair)
    reverse = _embed_subtracted(matcher, pair.swapped())
    agreement = _agreement(pair)

    def distance(a: np.ndarray, b: np.ndarray) -> float:
        return float(np.linalg.norm(matcher.comparable(a) - matcher.comparable(b)))

    features = EvidenceFeatures(
        document_to_live=distance(document_mean, live_mean),
        recovered_to_live=distance(recovered, live_mean),
        recovered_to_document=distance(recovered, document_mean),
        reversed_to_live=distance(reverse, live_mean),
        reversed_to_document=distance(reverse, document_mean),
        document_asymmetry=distance(documents[0], documents[1]),
        live_asymmetry=distance(lives[0], lives[1]),
        document_strength=_strength(documents),
        live_strength=_strength(lives),
        agreement=min(agreement, MOST_AGREEMENT),
    )
    return Evidence(
        features,
        match_score=float(matcher.scores(document_mean, live_mean)),
        recovered_score=float(matcher.scores(recovered, live_mean)),
        is_mirrored=is_mirrored,
        is_same_photo=agreement > LEAST_AGREEMENT_OF_COPIES and is_same_photo(pair),
        uncapped_agreement=agreement,
    )


def _crop(matcher: Matcher, square: np.ndarray, shape: np.ndarray) -> np.ndarray:
    """The matcher's crop, cut by landmarks that are known, so that no face is searched for."""
    if matcher.kind == "dlib":
        return crops.dlib_chip_at(square, shape)
    return crops.template_crop_at(square, shape)


def _embed_both_ways(matcher: Matcher, square: np.ndarray, shape: np.ndarray) -> np.ndarray:
    """`[2, D]`: the embeddings of a face and of its mirror image."""
    crop = _crop(matcher, square, shape)
    return np.stack([matcher.embed_crop(crop), matcher.embed_crop(cv2.flip(crop, 1))])


def _embed_subtracted(matcher: Matcher, pair: Overlay) -> np.ndarray:
    """`[D]`: the embedding of the pair's host with its guest taken out."""
    square, shape = subtract(pair, TRIAL_FACTOR, restrained=False)
    return matcher.embed_crop(_crop(matcher, square, shape))


def _strength(embeddings: np.ndarray) -> float:
    return float(np.log(np.linalg.norm(embeddings, axis=1).mean()))


def _agreement(pair: Overlay) -> float:
    """The correlation of the two faces' detail, from -1 to 1, once they have one shape."""
    shape = pair.host_shape
    eyes = regions.eye_distance(shape)
    inside = hull_mask(shape[: regions.LANDMARKS], SIDE, margin=-0.06 * eyes)[..., 0] > 0

    def detail(square: np.ndarray) -> np.ndarray:
        fine = log_luminance(square, FINEST_BLUR * eyes)
        coarse = log_luminance(square, COARSEST_BLUR * eyes)
        return (fine - coarse)[inside]

    document, live = map(detail, pair.warped_to(shape, triangulate(shape)))
    return float(document @ live / (np.linalg.norm(document) * np.linalg.norm(live) + 1e-6))
