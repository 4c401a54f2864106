"""`jaxmorph.detect`: whether a document photo is a morph."""

import functools
from pathlib import Path
from typing import overload

from jaxmorph.api.arguments.inputs import check_output, for_pairs, for_photos
from jaxmorph.api.arguments.thresholds import GivenThreshold, detector_for, threshold_of
from jaxmorph.errors import InputError
from jaxmorph.faces.finding.landmarks import Face, find_face
from jaxmorph.imaging.arrays import Failure, OnePhoto, PhotoList, Photos
from jaxmorph.io.files import PathLike
from jaxmorph.methods.demorph.illustration import write_illustration
from jaxmorph.methods.detect.verdicts import Verdict
from jaxmorph.methods.matchers import MatcherReference


@overload
def detect(
    document: OnePhoto,
    live: OnePhoto | None = ...,
    threshold: GivenThreshold = ...,
    out: PathLike | None = ...,
    model: PathLike | None = ...,
    eye: str = ...,
    matcher: MatcherReference | None = ...,
    overwrite: bool = ...,
) -> Verdict: ...
@overload
def detect(
    document: PhotoList,
    live: Photos | None = ...,
    threshold: GivenThreshold = ...,
    out: PathLike | None = ...,
    model: PathLike | None = ...,
    eye: str = ...,
    matcher: MatcherReference | None = ...,
    overwrite: bool = ...,
) -> list[Verdict | Failure]: ...
@overload
def detect(
    document: OnePhoto,
    live: PhotoList,
    threshold: GivenThreshold = ...,
    out: PathLike | None = ...,
    model: PathLike | None = ...,
    eye: str = ...,
    matcher: MatcherReference | None = ...,
    overwrite: bool = ...,
) -> list[Verdict | Failure]: ...
def detect(
    document: Photos,
    live: Photos | None = None,
    threshold: GivenThreshold = None,
    out: PathLike | None = None,
    model: PathLike | None = None,
    eye: str = "left",
    matcher: MatcherReference | None = None,
    overwrite: bool = False,
) -> Verdict | list[Verdict | Failure]:
    """Says whether a document photo is a morph: against a live capture, or alone with `model`.

    Args:
        document: A path, an RGB array or a `Photo`, or a list of them.
        live: A trusted photo of the person who presents the document, or a list of them.
        threshold: A number, or a file from `calibrate`. With one, nothing is `undecided`.
        out: A picture to write, of the document, the live capture and the recovered face.
        model: In place of `live`, the folder of a detector that judges the document alone.
        eye: Which eye an ocular `model` cuts from face photos: `left` or `right`.
        matcher: `sface` or `dlib`. The default is SFace, or dlib where SFace cannot be had.
        overwrite: Whether `out` may replace a file that jaxmorph did not write.

    Returns:
        A `Verdict`. For lists, a list that has a `Failure` for each pair that could not be used.

    Raises:
        InputError: If a lone photo or a setting cannot be used, or if the live capture is the
            document again.
    """
    if model is not None and live is None and out is None and matcher is None:
        return _detect_alone(document, threshold, model, eye)
    if model is not None or live is None:
        raise InputError(
            "give either a live capture or --model DIR, a detector from fit-detector; "
            "--out and --matcher need the first"
        )
    check_output(out, document, live, overwrite)
    detector = detector_for(matcher, threshold)

    def detect_pair(document_face: Face, live_face: Face) -> Verdict:
        verdict = detector(document_face, live_face)
        if out is not None:
            write_illustration(Path(out), document_face, live_face, verdict, detector)
        return verdict

    photos = {"document": document, "live capture": live}
    return for_pairs(detect_pair, find_face, photos, "Detecting")


def _detect_alone(
    documents: Photos, threshold: GivenThreshold, model: PathLike, eye: str
) -> Verdict | list[Verdict | Failure]:
    # Imported here, so that the differential detector starts without these networks.
    from jaxmorph.methods.detect.single_image import open_single_detector

    opened = open_single_detector(model, eye)
    detector = opened.method
    value = threshold_of(threshold, model, opened, is_similarity=True)
    detect_one = functools.partial(detector, threshold=value)
    return for_photos(detect_one, detector.find, documents, "Detecting")
