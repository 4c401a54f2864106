"""A detector and a demorpher together: only what may be a morph is demorphed, unless the caller insists."""

import dataclasses
from typing import Any

import numpy as np

from jaxmorph.errors import InputError
from jaxmorph.faces.alignment import ffhq_transform
from jaxmorph.faces.finding import search
from jaxmorph.faces.finding.landmarks import Face
from jaxmorph.faces.mirror import mirrored
from jaxmorph.imaging.warp import warp_similarity
from jaxmorph.io.files import PathLike
from jaxmorph.io.photos import to_signed
from jaxmorph.methods.detect.differential import Detector
from jaxmorph.methods.detect.verdicts import DIFFERENT_PERSON, GENUINE, MORPH, UNDECIDED, Verdict
from jaxmorph.methods.protocols import Recovered
from jaxmorph.methods.table import DEMORPHERS, open_method

LARGEST_FACTOR = 0.95
CHECKED_SIDE = 256
JUDGED = {GENUINE: "judged genuine", DIFFERENT_PERSON: "judged to be of a different person"}


@dataclasses.dataclass(frozen=True, kw_only=True)
class Demorphed(Verdict):
    """Its `factor` is the live person's share that was taken out."""

    image: np.ndarray  # in [-1, 1]
    demorphed: bool  # if not, `image` is the document as it was
    probabilities: dict[str, float] | None = None

    def summary(self) -> dict[str, Any]:
        omitted = {"image"} if self.probabilities else {"image", "probabilities"}
        return {name: value for name, value in vars(self).items() if name not in omitted}


class Demorphing:
    def __init__(
        self, method: str, model: PathLike | None, detector: Detector, force: bool
    ) -> None:
        self.method, self.detector, self.force = method, detector, force
        self.opened = open_method(DEMORPHERS, method, model)
        self.recipe = {
            "method": method,
            "force": force,
            "model_sha256": self.opened.sha256,
        } | detector.recipe

    def __call__(
        self, document: Face, live: Face, factor: float | None, verdict: Verdict | None = None
    ) -> Demorphed:
        check_factor(factor)
        verdict = verdict or self.detector(document, live)
        if verdict.verdict not in (MORPH, UNDECIDED) and not self.force and factor is None:
            return Demorphed(
                **vars(dataclasses.replace(verdict, factor=0.0)),
                image=to_signed(document.photo),
                demorphed=False,
            )
        recovered = self.opened.method(
            document, mirrored(live) if verdict.mirrored else live, factor, verdict.factor or 0
        )
        if _lost_its_face(recovered, document):
            raise InputError(
                f"{document.label or 'the document'}: the {self.method} method gave no face at factor "
                f"{recovered.factor:g}; try a lower --factor or another --method"
            )
        return Demorphed(
            **vars(dataclasses.replace(verdict, factor=recovered.factor)),
            image=to_signed(recovered.photo),
            demorphed=True,
            probabilities=recovered.probabilities,
        )

    def describe(self, result: Demorphed) -> str:
        if not result.demorphed:
            return f"Document photo, {JUDGED[result.verdict]} and left unchanged"
        if result.verdict == MORPH:
            return f"Reconstruction of a hidden contributor, by the {self.method} method; a lead, not proof of identity"
        source = "that may be genuine" if result.verdict == UNDECIDED else JUDGED[result.verdict]
        return (
            f"Reconstruction by the {self.method} method from a document {source} (verdict: {result.verdict}); "
            "it may show nobody, and is no proof of identity"
        )


def check_factor(factor: float | None) -> None:
    if factor is not None and not 0 <= factor <= LARGEST_FACTOR:
        raise InputError(
            f"factor {factor:g}: must be from 0 to {LARGEST_FACTOR}; at 1, nothing of a second person is left"
        )


def _lost_its_face(recovered: Recovered, document: Face) -> bool:
    if not recovered.keeps_the_frame:
        return not _shows_a_face(recovered.photo)
    # Only the face's own place counts, since the photo may show others.
    transform = ffhq_transform(document.landmarks, CHECKED_SIDE)
    if _shows_a_face(warp_similarity(recovered.photo, transform, CHECKED_SIDE)):
        return False
    # A face that its user had to mark is not seen in the document either.
    return _shows_a_face(warp_similarity(document.photo, transform, CHECKED_SIDE))


def _shows_a_face(aligned: np.ndarray) -> bool:
    upright = [search.Sweep(side, turns=(0,)) for side in (CHECKED_SIDE, 2 * CHECKED_SIDE)]
    return search.search(aligned, upright, search.OWN_SIZE) is not None
