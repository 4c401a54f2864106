from typing import Any

from jaxmorph.api.inputs import for_pairs
from jaxmorph.errors import check_threshold
from jaxmorph.imaging.arrays import Photos
from jaxmorph.methods.matchers import MatcherReference, open_matcher


def compare(
    a: Photos, b: Photos, matcher: MatcherReference | None = None, threshold: float | None = None, eye: str = "left"
) -> Any:
    """A `Comparison` of two photos, or a list of them for batches. An ocular matcher cuts `eye` from face photos."""
    check_threshold(threshold)
    judge = open_matcher(matcher, eye).tool
    photos = {"first photo": a, "second photo": b}
    return for_pairs(
        lambda x, y: judge.compare(x, y, threshold), lambda *photo: judge.embed(judge.find(*photo)), photos, "Comparing"
    )
