"""`jaxmorph.trace` and `enrol`: search enrolled photos for the people in a document."""

import functools
from typing import overload

from jaxmorph.api.arguments.inputs import for_pairs, for_photos, found_in
from jaxmorph.api.arguments.thresholds import GivenThreshold, detector_for
from jaxmorph.data.preparation import enrolled
from jaxmorph.errors import InputError
from jaxmorph.faces.finding.landmarks import find_face
from jaxmorph.imaging.arrays import Failure, OnePhoto, PhotoList, Photos, is_single, list_photos
from jaxmorph.io.files import PathLike
from jaxmorph.methods.detect.differential import open_detector
from jaxmorph.methods.detect.tracing import Enrolled, Trace, Tracer
from jaxmorph.methods.matchers import MatcherReference


def enrol(dataset: PathLike, matcher: MatcherReference | None = None) -> Enrolled:
    """Loads a gallery into memory, for many calls of `trace`.

    The embeddings are kept in the cache, so only new and changed photos are embedded.

    Args:
        dataset: A folder with a folder for each person, or a CSV with `path` and `subject`.
        matcher: `sface` or `dlib`. The default is SFace, or dlib where SFace cannot be had.

    Returns:
        The gallery. Its `failures` are the photos that could not be enrolled.

    Raises:
        InputError: If the data set cannot be read, or holds no photo of a face.
    """
    return enrolled.enrol(dataset, open_detector(matcher).matcher)


@overload
def trace(
    document: OnePhoto,
    live: OnePhoto | None = ...,
    gallery: PathLike | Enrolled | None = ...,
    top: int = ...,
    matcher: MatcherReference | None = ...,
    threshold: GivenThreshold = ...,
) -> Trace: ...
@overload
def trace(
    document: PhotoList,
    live: Photos | None = ...,
    gallery: PathLike | Enrolled | None = ...,
    top: int = ...,
    matcher: MatcherReference | None = ...,
    threshold: GivenThreshold = ...,
) -> list[Trace | Failure]: ...
@overload
def trace(
    document: OnePhoto,
    live: PhotoList,
    gallery: PathLike | Enrolled | None = ...,
    top: int = ...,
    matcher: MatcherReference | None = ...,
    threshold: GivenThreshold = ...,
) -> list[Trace | Failure]: ...
def trace(
    document: Photos,
    live: Photos | None = None,
    gallery: PathLike | Enrolled | None = None,
    top: int = 5,
    matcher: MatcherReference | None = None,
    threshold: GivenThreshold = None,
) -> Trace | list[Trace | Failure]:
    """Searches a gallery for the people in a document. A candidate is a lead, not proof.

    Args:
        document: A path, an RGB array or a `Photo`, or a list of them.
        live: A trusted photo of the person who presents the document, or a list of them. With it,
            that person is left out of a morph's candidates, so the accomplice comes first.
        gallery: The enrolled photos, which must be given: a data set, or the result of `enrol`.
        top: How many people to list.
        matcher: `sface` or `dlib`. The default is the gallery's, or else as for `detect`.
        threshold: The detector's, as for `detect`.

    Returns:
        A `Trace`. For lists, a list that has a `Failure` for each document that could not be used.

    Raises:
        InputError: If a lone photo, the gallery or a setting cannot be used, or if the live
            capture is the document again.
    """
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
        # Embedding a gallery can take hours, so a bad photo is refused first.
        _check_lone_photo(document)
        _check_lone_photo(live)
        gallery = enrolled.enrol(gallery, detector.matcher)

    search = functools.partial(Tracer(gallery, detector), top=top)
    if live is None:
        return for_photos(functools.partial(search, live=None), find_face, document, "Tracing")
    return for_pairs(search, find_face, {"document": document, "live capture": live}, "Tracing")


def _check_lone_photo(photos: Photos | None) -> None:
    """Raises if it has no usable face. In a list, a bad photo only gives a `Failure` later."""
    if photos is not None and is_single(photos):
        found_in(list_photos(photos)[0], find_face)
