"""The picture that `detect --out` draws: the document, the live capture and the recovered face."""

import dataclasses
from pathlib import Path

import numpy as np

from jaxmorph.faces.alignment import align
from jaxmorph.faces.finding.landmarks import Face
from jaxmorph.imaging.ranges import to_bytes
from jaxmorph.imaging.strips import captioned_strip
from jaxmorph.io.photos import write_photo
from jaxmorph.methods.demorph.pipeline import Demorphed, Demorphing
from jaxmorph.methods.detect.differential import Detector
from jaxmorph.methods.detect.verdicts import MORPH, Verdict

PANEL_SIDE = 384


def write_illustration(
    path: Path, document: Face, live: Face, verdict: Verdict, detector: Detector
) -> None:
    demorphing = Demorphing("landmark", None, detector, force=False)
    result = demorphing(document, live, None, verdict)

    faces = (document, live, _with_photo(document, to_bytes(result.image)))
    panels = [align(face, PANEL_SIDE).photo for face in faces]
    strip = captioned_strip(panels, _captions(result, detector.matcher.metric))

    metadata = demorphing.metadata(result)
    description = f"Document, live capture and third picture: {metadata['description']}"
    write_photo(path, strip, metadata | {"description": description})


def _with_photo(face: Face, photo: np.ndarray) -> Face:
    """It keeps the face's landmarks, so that the two photos are framed alike."""
    changed = dataclasses.replace(face, photo=photo)
    changed.landmarks = face.landmarks
    return changed


def _captions(result: Demorphed, metric: str) -> list[str]:
    heading = result.verdict.replace("_", " ").upper()
    scores = f"morph score {result.morph_score:.2f}, threshold {result.threshold:.2f}"
    match = f"{result.matcher} {metric} to document {result.match_score:.2f}"

    if not result.demorphed:
        recovered = "Nobody to recover\nthe document, unchanged"
    elif result.verdict == MORPH:
        recovered = f"Recovered at factor {result.factor:.2f}\na lead, not proof"
    else:
        recovered = f"Recovered at factor {result.factor:.2f}\nnobody, if the document is genuine"
    return [f"Document: {heading}\n{scores}", f"Live capture\n{match}", recovered]
