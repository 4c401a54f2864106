"""`jaxmorph.compare`: whether two photos show one person."""

import functools
from typing import overload

import numpy as np

from jaxmorph.api.arguments.inputs import for_pairs
from jaxmorph.api.arguments.thresholds import GivenThreshold, threshold_of
from jaxmorph.imaging.arrays import Failure, OnePhoto, PhotoList, Photos
from jaxmorph.methods.matchers import Comparison, MatcherReference, open_matcher


@overload
def compare(
    a: OnePhoto,
    b: OnePhoto,
    matcher: MatcherReference | None = ...,
    threshold: GivenThreshold = ...,
    eye: str = ...,
) -> Comparison: ...
@overload
def compare(
    a: PhotoList,
    b: Photos,
    matcher: MatcherReference | None = ...,
    threshold: GivenThreshold = ...,
    eye: str = ...,
) -> list[Comparison | Failure]: ...
@overload
def compare(
    a: OnePhoto,
    b: PhotoList,
    matcher: MatcherReference | None = ...,
    threshold: GivenThreshold = ...,
    eye: str = ...,
) -> list[Comparison | Failure]: ...
def compare(
    a: Photos,
    b: Photos,
    matcher: MatcherReference | None = None,
    threshold: GivenThreshold = None,
    eye: str = "left",
) -> Comparison | list[Comparison | Failure]:
    """Says whether two photos show the same person.

    Args:
        a: A path, an RGB array or a `Photo`, or a list of them.
        b: The same. Two lists are paired in order, and one photo is paired with each of a list.
        matcher: `sface`, `dlib`, a model folder, an ONNX file, or a function from
            `[B, 112, 112, 3]` uint8 crops to embeddings. The default is SFace, or dlib where SFace
            cannot be had.
        threshold: A number, or a file from `calibrate`. The default is the matcher's stored one.
        eye: Which eye an ocular matcher cuts from face photos: `left` or `right`.

    Returns:
        A `Comparison`. For lists, a list that has a `Failure` for each pair that could not be used.

    Raises:
        InputError: If a lone photo, the matcher or the threshold cannot be used.
    """
    opened = open_matcher(matcher, eye)
    system = opened.method
    value = threshold_of(threshold, matcher, opened, is_similarity=system.metric == "cosine")

    def embed(photo: np.ndarray, label: str) -> np.ndarray:
        return system.embed(system.find(photo, label))

    compare_embeddings = functools.partial(system.compare, threshold=value)
    return for_pairs(compare_embeddings, embed, {"first photo": a, "second photo": b}, "Comparing")
