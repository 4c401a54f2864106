from typing import Any

from jaxmorph.api.arguments.inputs import for_pairs
from jaxmorph.api.arguments.thresholds import GivenThreshold, threshold_of
from jaxmorph.imaging.arrays import Photos
from jaxmorph.methods.matchers import MatcherReference, open_matcher


def compare(
    a: Photos,
    b: Photos,
    matcher: MatcherReference | None = None,
    threshold: GivenThreshold = None,
    eye: str = "left",
) -> Any:
    """A `Comparison` of two photos, or a list of them for batches. An ocular matcher cuts `eye` from face photos."""
    opened = open_matcher(matcher, eye)
    judge = opened.method
    value = threshold_of(threshold, matcher, opened, judge.metric == "cosine")
    photos = {"first photo": a, "second photo": b}
    return for_pairs(
        lambda x, y: judge.compare(x, y, value),
        lambda *photo: judge.embed(judge.find(*photo)),
        photos,
        "Comparing",
    )
