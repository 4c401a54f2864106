"""Checks who is who in a data set before it is trusted.

What is certainly wrong is left out. Where so much is wrong that the rest cannot be believed either, it is refused.
"""

import collections
import dataclasses
import itertools
import re
from collections.abc import Iterable, Sequence

import numpy as np

from jaxmorph.data.checks.looks import Auditor, Certainty, Look
from jaxmorph.data.checks.neighbours import nearest
from jaxmorph.data.index.dataset import Dataset, Fault, LeftOut, Morph
from jaxmorph.errors import InputError
from jaxmorph.progress import note

NEIGHBOURS = 16  # of a photo, among which its person's other names are looked for
RECENT = (
    20  # a photo is tested as a copy of so many of its person's; exact copies are found among all
)
# People under two names are refused from so many, if they are also these shares of the names and of their pairs.
# The matcher finds only some of them. In a large set, chance look-alikes pass the second share but not the third.
FEWEST_DOUBLES, DOUBLED_NAMES, DOUBLED_PAIRS = 3, 0.05, 1e-4
DRAWN = re.compile(
    r"synthetic-\d+"
)  # who they are is known, however alike a small generator makes them
ADVICE = (
    "give each person one folder, or list the photos in a CSV with the columns path and subject"
)


def audited(cohort: Dataset, auditor: Auditor, most: int | None = None) -> Dataset:
    """The cohort with up to `most` usable, frontal and distinct photos of each person, and each person once."""
    audit = Audit(cohort, auditor)
    audit.check_photos(most)
    if auditor.certainty:
        audit.check_people(auditor.certainty)
    audit.check_shared_photos()
    result = audit.result()
    if not result.photos:
        first = "".join(f"; the first: {each.message}" for each in result.left_out[:1])
        raise InputError(f"{cohort.label}: none of its photos can be used{first}")
    return result


def tell(left_out: Sequence[LeftOut]) -> None:
    for fault, count in collections.Counter(each.fault for each in left_out).items():
        first = next(each for each in left_out if each.fault == fault)
        note(
            f"Left out {first.message}" + (f" (and {count - 1} more: {fault})" if count > 1 else "")
        )


class Audit:
    def __init__(self, cohort: Dataset, auditor: Auditor) -> None:
        self.cohort, self.auditor = cohort, auditor
        self.kept: dict[str, list[str]] = {person: [] for person in cohort.photos}
        self.looks: dict[str, Look] = {}
        self._by_pixels: dict[tuple[str, bytes], str] = {}
        self.left_out, self.originals = list(cohort.left_out), dict[str, str]()

    def check_photos(self, most: int | None) -> None:
        """Looks at no more photos than are needed to fill each person's places, and at those that morphs name."""
        lives = (
            path for morph in self.cohort.morphs for paths in morph.lives.values() for path in paths
        )
        named = {*lives, *(path for morph in self.cohort.morphs for path in morph.sources)}
        waiting = {
            person: [row["path"] for row in rows] for person, rows in self.cohort.photos.items()
        }
        while True:
            turn = []
            for person, paths in waiting.items():
                places = len(paths) if most is None else max(most - len(self.kept[person]), 0)
                turn += [
                    (person, path)
                    for index, path in enumerate(paths)
                    if index < places or path in named
                ]
                waiting[person] = [path for path in paths[places:] if path not in named]
            if not turn:
                return
            for (person, path), look in zip(
                turn, self.auditor.look([path for _, path in turn]), strict=True
            ):
                self._admit(person, path, look)

    def _admit(self, person: str, path: str, look: Look | str) -> None:
        if isinstance(look, str):
            self.left_out.append(LeftOut(path, Fault.UNUSABLE, look))
        elif look.is_generated:
            self._leave([path], Fault.GENERATED, f'is marked "{look.mark}"')
        elif look.is_side_view:
            self._leave([path], Fault.SIDE_VIEW, "is a side view")
        elif original := self._original_of(look, person):
            self.originals[path] = original
            self._leave([path], Fault.COPY, f"is a copy of {original}")
        else:
            self.looks[path] = look
            self._by_pixels[person, look.thumbnail.tobytes()] = path
            self.kept[person].append(path)

    def _original_of(self, look: Look, person: str) -> str | None:
        paths = self.kept[person]
        alike = (
            path
            for path in dict.fromkeys([*paths[:1], *paths[-RECENT:]])
            if look.is_copy_of(self.looks[path])
        )
        return self._by_pixels.get((person, look.thumbnail.tobytes())) or next(alike, None)

    def check_people(self, certainty: Certainty) -> None:
        owners = {path: person for person, paths in self.kept.items() for path in paths}
        if all(map(DRAWN.fullmatch, owners.values())):
            return
        paths = list(owners)
        points = np.array([self.looks[path].embedding for path in paths], np.float32)
        if certainty.is_cosine:
            points /= np.linalg.norm(points, axis=1, keepdims=True)
        links = []  # photos of one person under two names, the most alike first
        if self.cohort.names_people:
            pairs, distances = nearest(points, np.arange(len(paths)), NEIGHBOURS, cosine=False)
            close = pairs[np.argsort(distances, kind="stable")][
                : np.sum(distances < certainty.one_person)
            ]
            links = [(paths[a], paths[b]) for a, b in close if owners[paths[a]] != owners[paths[b]]]
        self._check_each_name(
            dict(zip(paths, points, strict=True)), {a for a, _ in links}, certainty
        )
        self._check_doubles(links, owners)

    def _check_each_name(
        self, points: dict[str, np.ndarray], known_elsewhere: set[str], certainty: Certainty
    ) -> None:
        """A stray is a stranger to most of the other photos under its name."""
        several = {person: paths for person, paths in self.kept.items() if len(paths) > 1}
        crowds = []
        for person, paths in several.items():
            own = np.array([points[path] for path in paths])
            sample = own[:: 1 + len(own) // RECENT]
            apart = np.linalg.norm(own[:, None] - sample, axis=-1)
            is_stray = (apart > certainty.two_people).sum(1) > (apart > 0).sum(1) / 2
            strays = list(itertools.compress(paths, is_stray))
            is_scattered = len(paths) > 3 and np.median(apart[apart > 0]) > certainty.crowd
            if len(strays) == len(paths) == 2 and len(known_elsewhere.intersection(paths)) == 1:
                strays = [path for path in paths if path in known_elsewhere]
            elif 2 * len(strays) >= len(paths) or (is_scattered and len(paths) - len(strays) > 2):
                crowds.append(person)
                self._drop(
                    person,
                    paths,
                    Fault.CROWD,
                    f"is under {person}, whose photos show more than one person",
                )
                continue
            self._drop(
                person, strays, Fault.STRAY, f"does not show {person}, as the other photos there do"
            )
        if 2 * len(crowds) > len(several) and 2 * len(crowds) >= len(self.kept):
            raise InputError(
                f"{self.cohort.label}: the photos under {crowds[0]} show more than one person; {ADVICE}"
            )

    def _check_doubles(self, links: Sequence[tuple[str, str]], owners: dict[str, str]) -> None:
        """Of one person's names, the one with the most photos stays, or else the first."""
        rank = {
            person: (-len(paths), index) for index, (person, paths) in enumerate(self.kept.items())
        }
        doubles: dict[str, tuple[str, str]] = {}
        for pair in links:
            first, second = sorted(pair, key=lambda path: rank[owners[path]])
            if first in self.kept[owners[first]] and second in self.kept[owners[second]]:
                doubles.setdefault(owners[second], (first, second))
        # A copy is found for certain, so it says nothing of how many doubles went unseen.
        retaken = [
            (a, b) for a, b in doubles.values() if not self.looks[a].is_copy_of(self.looks[b])
        ]
        names = sum(map(bool, self.kept.values()))
        if len(retaken) >= max(FEWEST_DOUBLES, DOUBLED_NAMES * names, DOUBLED_PAIRS * names**2 / 2):
            raise InputError(
                f"{self.cohort.label}: {len(retaken)} of its {names} people are there under another name too, "
                f"as in {' and '.join(retaken[0])}; {ADVICE}"
            )
        for person, (first, _) in doubles.items():
            self._drop(
                person,
                self.kept[person],
                Fault.DOUBLE,
                f"{person} is {owners[first]} under another name",
            )

    def check_shared_photos(self) -> None:
        """One picture under two names needs no matcher."""
        firsts: dict[bytes, str] = {}
        for person, paths in self.kept.items() if self.cohort.names_people else ():
            for path in paths:
                first = firsts.setdefault(self.looks[path].thumbnail.tobytes(), path)
                if first != path:
                    self._drop(person, [path], Fault.COPY, f"is a copy of {first}")

    def _drop(self, person: str, paths: Sequence[str], fault: Fault, cause: str) -> None:
        gone = set(paths)
        self._leave(paths, fault, cause)
        self.kept[person] = [path for path in self.kept[person] if path not in gone]

    def _leave(self, paths: Iterable[str], fault: Fault, cause: str) -> None:
        self.left_out += [LeftOut(path, fault, f"{path}: {cause}") for path in paths]

    def result(self) -> Dataset:
        kept = {path for paths in self.kept.values() for path in paths}
        morphs = [
            dataclasses.replace(
                morph, lives={person: self._lives(morph, person, kept) for person in morph.lives}
            )
            for morph in self.cohort.morphs
        ]
        cohort = self.cohort.with_only(kept)
        return dataclasses.replace(
            cohort, morphs=morphs, left_out=self.left_out, originals=self.originals
        )

    def _lives(self, morph: Morph, person: str, kept: set[str]) -> list[str]:
        """A list may choose a source as the live capture, but not pass a copy of it off as another photo."""
        sources = {self.originals.get(path, path) for path in morph.sources}
        originals = {path: self.originals.get(path, path) for path in morph.lives[person]}
        return [
            path
            for path, original in originals.items()
            if original in kept and (original not in sources or path in morph.sources)
        ]
