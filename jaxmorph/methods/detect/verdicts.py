"""What a detector can say of a document."""

import dataclasses

GENUINE = "genuine"
MORPH = "morph"
UNDECIDED = "undecided"
DIFFERENT_PERSON = "different_person"
VERDICTS = (GENUINE, MORPH, UNDECIDED, DIFFERENT_PERSON)


@dataclasses.dataclass(frozen=True)
class Verdict:
    """A detector's answer. The attributes from `factor` on are None without a live capture.

    Attributes:
        verdict: `genuine`, `morph`, `undecided` or `different_person`.
        is_morph: True for `morph`, False for `genuine`, and None otherwise.
        morph_score: From 0 to 1, and higher for a likelier morph.
        threshold: A score above it is a morph.
        genuine_threshold: A score up to it is genuine. It is lower where the two photos' detail
            agrees very well.
        factor: The live person's share to take out, supposing that the document is a morph.
        match_score: The matcher's score of the two photos.
        mirrored: Whether the live capture's mirror image fitted better, and was used.
        matcher: The matcher's name.
        matcher_sha256: The hash of its weights.
    """

    verdict: str
    is_morph: bool | None
    morph_score: float
    threshold: float
    genuine_threshold: float
    factor: float | None = None
    match_score: float | None = None
    mirrored: bool | None = None
    matcher: str | None = None
    matcher_sha256: str | None = None


def is_morph(verdict: str) -> bool | None:
    """True for `morph`, False for `genuine`, and None for the two verdicts that are neither."""
    return {MORPH: True, GENUINE: False}.get(verdict)


def by_score(score: float, genuine_threshold: float, morph_threshold: float) -> str:
    if score > morph_threshold:
        return MORPH
    if score > genuine_threshold:
        return UNDECIDED
    return GENUINE
