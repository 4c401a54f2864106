from typing import Any

from jaxmorph.api.arguments.inputs import for_pairs, for_photos
from jaxmorph.api.arguments.thresholds import GivenThreshold, detector_for
from jaxmorph.data.preparation import enrolled
from jaxmorph.errors import InputError
from jaxmorph.faces.finding.landmarks import find_face
from jaxmorph.imaging.arrays import Photos, is_single
from jaxmorph.io.files import PathLike
from jaxmorph.methods.detect.differential import open_detector
from jaxmorph.methods.detect.tracing import Enrolled, Tracer
from jaxmorph.methods.matchers import MatcherReference


def enrol(dataset: PathLike, matcher: MatcherReference | None = None) -> Enrolled:
    """A data set's photos as a gallery in memory, for many calls of `trace`."""
    return enrolled.enrol(dataset, open_detector(matcher).matcher)


def trace(
    document: Photos,
    live: Photos | None = None,
    gallery: PathLike | Enrolled | None = None,
    top: int = 5,
    matcher: MatcherReference | None = None,
    threshold: GivenThreshold = None,
) -> Any:
    """The `top` people of `gallery` who may be in the document, and a verdict: a `Trace`, or a list for batches."""
    if gallery is None:
        raise InputError("give a gallery: a data set of enrolled photos")
    if top < 1:
        raise InputError(f"top {top}: must be 1 or more")
    if isinstance(gallery, Enrolled):
        detector = detector_for(matcher or gallery.matcher, threshold)
        if detector.matcher.sha256 != gallery.matcher.sha256:
            raise InputError(f"the gallery was enrolled by another matcher than {matcher}")
    else:
        detector = detector_for(matcher, threshold)
        for photo in (document, live):
            if photo is not None and is_single(
                photo
            ):  # a bad one is refused before the long embedding
                for_photos(bool, find_face, photo, "")
        gallery = enrolled.enrol(gallery, detector.matcher)
    tracer = Tracer(gallery, detector)
    if live is None:
        return for_photos(lambda face: tracer(face, None, top), find_face, document, "Tracing")
    photos = {"document": document, "live capture": live}
    return for_pairs(lambda first, second: tracer(first, second, top), find_face, photos, "Tracing")
