"""Splits photos so that no person is on two sides."""

import hashlib
import math
from collections.abc import Sequence

from jaxmorph.errors import InputError

SPLITS = {
    **dict.fromkeys(("", "train", "training"), "train"),
    **dict.fromkeys(("validation", "valid", "val", "dev"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
}
VALIDATION_SHARE, MOST_VALIDATION_PEOPLE = 0.1, 64


def stated_splits(subjects: Sequence[str], stated: Sequence[str], label: str) -> dict[str, str]:
    by_person: dict[str, str] = {}
    for subject, name in zip(subjects, stated, strict=True):
        if name.lower() not in SPLITS:
            raise InputError(f"{label}: split {name!r} is not train, validation or test")
        if name and by_person.setdefault(subject, split := SPLITS[name.lower()]) != split:
            raise InputError(
                f"{label}: person {subject} is in both {by_person[subject]} and {split}"
            )
    return by_person


def assign_splits(subjects: Sequence[str], stated: Sequence[str], label: str) -> list[str]:
    """Each photo's split. Stated ones are kept; if none is `validation`, some training people are held out for it."""
    by_person = stated_splits(subjects, stated, label)
    if "validation" not in by_person.values():
        people = [subject for subject in set(subjects) if by_person.get(subject) != "test"]
        people.sort(key=lambda subject: hashlib.sha256(subject.encode(errors="replace")).digest())
        count = min(math.ceil(VALIDATION_SHARE * (len(people) - 1)), MOST_VALIDATION_PEOPLE)
        by_person |= dict.fromkeys(people[:count], "validation")
    return [by_person.get(subject, "train") for subject in subjects]
