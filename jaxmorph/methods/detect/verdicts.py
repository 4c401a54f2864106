"""What a detector can say of a document."""

import dataclasses

GENUINE, MORPH, UNDECIDED, DIFFERENT_PERSON = VERDICTS = (
    "genuine",
    "morph",
    "undecided",
    "different_person",
)


def is_morph(verdict: str) -> bool | None:
    return {MORPH: True, GENUINE: False}.get(verdict)


def by_score(score: float, genuine_threshold: float, threshold: float) -> str:
    if score > threshold:
        return MORPH
    return UNDECIDED if score > genuine_threshold else GENUINE


@dataclasses.dataclass(frozen=True)
class Verdict:
    """What needs a live capture or a matcher is None for a detector that has neither."""

    verdict: str
    is_morph: bool | None
    morph_score: float
    threshold: float  # a morph above it
    genuine_threshold: float  # genuine up to it
    factor: float | None = None  # the live person's share to take out, supposing that it is a morph
    match_score: float | None = None
    mirrored: bool | None = None  # whether the live capture's mirror image was taken
    matcher: str | None = None
    matcher_sha256: str | None = None
