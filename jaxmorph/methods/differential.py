"""Differential morph detection: demorph the document, and see whether the live person is still there.

Taking the live capture out of a genuine document only amplifies noise. Taking it out of a morph uncovers a stranger.
"""

import dataclasses

import numpy as np

from jaxmorph.faces.crops import dlib_chip_at
from jaxmorph.faces.landmarks import Face
from jaxmorph.methods.landmark_demorph import subtract
from jaxmorph.methods.matchers import Recogniser, open_matcher
from jaxmorph.methods.overlay import Overlay

PROBES = (0.0, 0.3, 0.5, 0.67)  # factors to try; past the last, noise drowns the face
PROBE_SIDE = 224
LOOK_ALIKE_DISTANCE = 0.72  # by dlib, between people similar enough to be morphed
THRESHOLD = 0.55  # flags under 2% of the genuine documents of the London set's 62 training people


@dataclasses.dataclass(frozen=True)
class Verdict:
    morph_score: float
    threshold: float
    is_morph: bool
    factor: float | None  # the live person's share, supposing that it is a morph


@dataclasses.dataclass
class Detector:
    matcher: Recogniser

    def __call__(self, document: Face, live: Face, threshold: float | None = None) -> Verdict:
        pair = Overlay.of(document, live, PROBE_SIDE)
        faces = [(pair.guest, pair.guest_shape), *(subtract(pair, factor) for factor in PROBES)]
        embeddings = np.stack([self.matcher.embed_crop(dlib_chip_at(*face)) for face in faces])
        distances = np.linalg.norm(embeddings[1:] - embeddings[0], axis=1)
        # The share is the factor that leaves someone as far from the live person as an accomplice usually is.
        factor = np.interp(LOOK_ALIKE_DISTANCE, np.maximum.accumulate(distances), PROBES)
        score, threshold = float(distances[-1]), THRESHOLD if threshold is None else threshold
        return Verdict(score, threshold, score > threshold, round(float(factor), 3))


def open_detector() -> Detector:
    return Detector(open_matcher("dlib").tool)
