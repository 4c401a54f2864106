from pathlib import Path
from typing import Any

from jaxmorph.api.inputs import check_output, for_pairs, for_photos
from jaxmorph.errors import InputError, check_threshold
from jaxmorph.faces.alignment import align
from jaxmorph.faces.landmarks import Face, find_face
from jaxmorph.files import PathLike
from jaxmorph.imaging.arrays import Photos
from jaxmorph.imaging.photos import write_photo
from jaxmorph.imaging.strips import captioned_strip
from jaxmorph.methods.differential import Verdict, open_detector
from jaxmorph.methods.landmark_demorph import LandmarkDemorpher

PICTURE_SIDE = 384


def detect(
    document: Photos,
    live: Photos | None = None,
    threshold: float | None = None,
    out: PathLike | None = None,
    model: PathLike | None = None,
    eye: str = "left",
) -> Any:
    """A `Verdict` on whether the document is a morph, or a list for batches.

    It is compared with `live`, and with `out` a picture is saved too; or else `model` judges it alone.
    """
    check_threshold(threshold)
    if (live is None) == (model is None) or (model and out):
        raise InputError(
            "give either a live capture or --model DIR, a detector from fit-detector; --out needs the first"
        )
    if model is not None:
        return _alone(document, threshold, model, eye)
    check_output(out, document, live)
    detector = open_detector()

    def one(first: Face, second: Face) -> Verdict:
        verdict = detector(first, second, threshold)
        if out is not None:
            _draw(Path(out), first, second, verdict)
        return verdict

    return for_pairs(one, find_face, {"document": document, "live capture": live}, "Detecting")


def _alone(documents: Photos, threshold: float | None, model: PathLike, eye: str) -> Any:
    from jaxmorph.methods.single_image import open_single_detector

    judge = open_single_detector(model, eye).tool
    return for_photos(lambda found: judge(found, threshold), judge.find, documents, "Detecting")


def _draw(out: Path, document: Face, live: Face, verdict: Verdict) -> None:
    recovered = document
    if verdict.is_morph:
        recovered = Face(LandmarkDemorpher()(document, live, None, verdict.factor or 0.0).photo, document.box)
    matcher, faces = open_detector().matcher, (document, live, recovered)
    embeddings = [matcher.embed(face) for face in faces]
    before, after = (matcher.compare(embeddings[index], embeddings[1]) for index in (0, 2))
    captions = [
        f"Document: {'MORPH' if verdict.is_morph else 'genuine'}\n"
        f"morph score {verdict.morph_score:.2f}, threshold {verdict.threshold:.2f}",
        f"Live capture\ndistance to document {before.score:.2f} (match < {before.threshold:.2f})",
        f"Recovered at factor {verdict.factor:.2f}: a lead, not proof\ndistance to live capture {after.score:.2f}"
        if verdict.is_morph
        else "Nobody to recover\nthe document, unchanged",
    ]
    strip = captioned_strip([align(face, PICTURE_SIDE).photo for face in faces], captions)
    write_photo(out, strip, {"description": "Document, live capture and a reconstruction by the landmark method"})
