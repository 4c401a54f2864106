import dataclasses
from pathlib import Path
from typing import Any

from jaxmorph.api.arguments.inputs import check_output, for_pairs, for_photos
from jaxmorph.api.arguments.thresholds import GivenThreshold, detector_for, threshold_of
from jaxmorph.errors import InputError
from jaxmorph.faces.alignment import align
from jaxmorph.faces.finding.landmarks import Face, find_face
from jaxmorph.imaging.arrays import Photos
from jaxmorph.imaging.strips import captioned_strip
from jaxmorph.io.files import PathLike
from jaxmorph.io.photos import to_bytes, write_photo
from jaxmorph.methods.demorph.pipeline import Demorphing
from jaxmorph.methods.detect.differential import Detector
from jaxmorph.methods.detect.verdicts import MORPH, Verdict
from jaxmorph.methods.matchers import MatcherReference

PICTURE_SIDE = 384


def detect(
    document: Photos,
    live: Photos | None = None,
    threshold: GivenThreshold = None,
    out: PathLike | None = None,
    model: PathLike | None = None,
    eye: str = "left",
    matcher: MatcherReference | None = None,
    overwrite: bool = False,
) -> Any:
    """A `Verdict` on whether the document is a morph, or a list for batches.

    It is compared with `live`, and with `out` a picture is saved too; or else `model` judges it alone.
    """
    if (live is None) == (model is None) or (model and (out or matcher)):
        raise InputError(
            "give either a live capture or --model DIR, a detector from fit-detector; "
            "--out and --matcher need the first"
        )
    if model is not None:
        return _alone(document, threshold, model, eye)
    check_output(out, document, live, overwrite)
    detector = detector_for(matcher, threshold)

    def one(first: Face, second: Face) -> Verdict:
        verdict = detector(first, second)
        if out is not None:
            _draw(Path(out), first, second, verdict, detector)
        return verdict

    return for_pairs(one, find_face, {"document": document, "live capture": live}, "Detecting")


def _alone(documents: Photos, threshold: GivenThreshold, model: PathLike, eye: str) -> Any:
    from jaxmorph.methods.detect.single_image import open_single_detector

    opened = open_single_detector(model, eye)
    value = threshold_of(threshold, model, opened, is_similarity=True)
    return for_photos(
        lambda found: opened.method(found, value), opened.method.find, documents, "Detecting"
    )


def _draw(out: Path, document: Face, live: Face, verdict: Verdict, detector: Detector) -> None:
    run = Demorphing("landmark", None, detector, force=False)
    result, aligned = run(document, live, None, verdict), align(document, PICTURE_SIDE)
    recovered, last = aligned.photo, "Nobody to recover\nthe document, unchanged"
    if result.demorphed:
        changed = dataclasses.replace(document, photo=to_bytes(result.image))
        changed.landmarks = document.landmarks  # so that the two are framed alike
        recovered = align(changed, PICTURE_SIDE).photo
        caution = (
            "a lead, not proof"
            if verdict.verdict == MORPH
            else "nobody, if the document is genuine"
        )
        last = f"Recovered at factor {result.factor:.2f}\n{caution}"
    captions = [
        f"Document: {verdict.verdict.replace('_', ' ').upper()}\n"
        f"morph score {verdict.morph_score:.2f}, threshold {verdict.threshold:.2f}",
        f"Live capture\n{verdict.matcher} {detector.matcher.metric} to document {verdict.match_score:.2f}",
        last,
    ]
    strip = captioned_strip([aligned.photo, align(live, PICTURE_SIDE).photo, recovered], captions)
    description = f"Document, live capture and third picture: {run.describe(result)}"
    write_photo(
        out, strip, {"description": description, "recipe": run.recipe, "results": result.summary()}
    )
