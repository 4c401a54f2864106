"""A detector and a demorpher together: only what is judged a morph is demorphed, unless the caller insists."""

import dataclasses
from typing import Any

import numpy as np

from jaxmorph.errors import InputError, check_threshold
from jaxmorph.faces.landmarks import Face
from jaxmorph.files import PathLike
from jaxmorph.imaging.photos import to_signed
from jaxmorph.methods.differential import Verdict, open_detector
from jaxmorph.methods.table import DEMORPHERS, open_method

LARGEST_FACTOR = 0.95


@dataclasses.dataclass
class Demorphed:
    image: np.ndarray  # in [-1, 1]
    is_morph: bool
    morph_score: float
    threshold: float
    demorphed: bool  # if not, `image` is the document as it was
    factor: float  # the live person's share that was taken out
    probabilities: dict[str, float] | None = None

    def summary(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "image" and value is not None}


class Demorphing:
    def __init__(self, method: str, model: PathLike | None, threshold: float | None, force: bool) -> None:
        check_threshold(threshold)
        self.method, self.threshold, self.force = method, threshold, force
        self.opened, self.detector = open_method(DEMORPHERS, method, model), open_detector()
        self.recipe = {"method": method, "threshold": threshold, "force": force, "model_sha256": self.opened.sha256}

    def __call__(self, document: Face, live: Face, factor: float | None, verdict: Verdict | None = None) -> Demorphed:
        check_factor(factor)
        verdict = verdict or self.detector(document, live, self.threshold)
        judged = verdict.is_morph, verdict.morph_score, verdict.threshold
        if not (verdict.is_morph or self.force or factor is not None):
            return Demorphed(to_signed(document.photo), *judged, demorphed=False, factor=0.0)
        recovered = self.opened.tool(document, live, factor, verdict.factor or 0.0)
        return Demorphed(to_signed(recovered.photo), *judged, True, recovered.factor, recovered.probabilities)

    def describe(self, result: Demorphed) -> str:
        if not result.demorphed:
            return "Document photo, judged genuine and left unchanged"
        return f"Reconstruction of a hidden contributor, by the {self.method} method; a lead, not proof of identity"


def check_factor(factor: float | None) -> None:
    if factor is not None and not 0 <= factor <= LARGEST_FACTOR:
        raise InputError(
            f"factor {factor:g}: must be from 0 to {LARGEST_FACTOR}; at 1, nothing of a second person is left"
        )
