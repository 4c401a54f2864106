"""Checks who is who in a data set before it is trusted.

What is certainly wrong is left out. If so much is wrong that the rest cannot be believed either,
the data set is refused.
"""

import collections
import dataclasses
import filecmp
import os
import re
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from jaxmorph.data.checks.inspection import IdentityLimits, Inspection, Inspector, with_whole_faces
from jaxmorph.data.checks.neighbours import nearest
from jaxmorph.data.index.dataset import Dataset, Fault, LeftOut, Morph, first_cause
from jaxmorph.errors import InputError
from jaxmorph.progress import note

# A person's other names are looked for among so many neighbours of each photo.
NEIGHBOURS = 16
# A photo is compared with about so many of its person's others. Exact copies are found among all.
MOST_COMPARED = 20
# With fewer photos under a name, their median distance says too little.
FEWEST_FOR_MEDIAN = 4

# The matcher finds only some of the people who are under two names. So a data set is refused if
# it finds this many, and they are also these shares of the names and of the pairs of names.
# In a large set, chance look-alikes pass the first share but not the second.
FEWEST_DOUBLES = 3
DOUBLED_SHARE_OF_NAMES = 0.05
DOUBLED_SHARE_OF_PAIRS = 1e-4

# Who these people are is known, however alike a small generator makes them.
SYNTHETIC_PERSON = re.compile(r"synthetic-\d+")
ADVICE = (
    "give each person one folder, or list the photos in a CSV with the columns path and subject"
)

# Two photos that certainly show one person, though they are filed under different names.
Link = tuple[str, str]


def audited(dataset: Dataset, inspector: Inspector, most: int | None = None) -> Dataset:
    """The data set with each person once, and up to `most` usable photos of each.

    Notes on standard error say what was left out.

    Raises:
        InputError: The photos are not sorted by person, or none can be used.
    """
    looks_at_eyes = inspector.limits is None
    if looks_at_eyes and not dataset.is_ocular:
        inspector = with_whole_faces(inspector)

    audit = Audit(dataset, inspector)
    audit.check_photos(most)
    if inspector.limits:
        audit.check_people(inspector.limits)
    if dataset.names_people:
        audit.check_shared_photos()

    result = audit.result()
    if not result.photos:
        raise InputError(
            f"{dataset.label}: none of its photos can be used{first_cause(result.left_out)}"
        )
    _note_left_out(result.left_out)
    return result


def _note_left_out(left_out: Sequence[LeftOut]) -> None:
    """One line for each kind of fault."""
    messages = collections.defaultdict(list)
    for each in left_out:
        messages[each.fault].append(each.message)

    for fault, (first, *others) in messages.items():
        if others:
            note(f"Left out {first} (and {len(others)} more: {fault})")
        else:
            note(f"Left out {first}")


class Audit:
    """The state of an audit: each person's photos that have passed so far, and those left out."""

    def __init__(self, dataset: Dataset, inspector: Inspector) -> None:
        self.dataset = dataset
        self.inspector = inspector
        self.kept: dict[str, list[str]] = {person: [] for person in dataset.photos}
        self.left_out = list(dataset.left_out)
        self.originals: dict[str, str] = {}
        self.inspections: dict[str, Inspection] = {}

        self._by_person_and_pixels: dict[tuple[str, bytes], str] = {}
        self._morphs_by_size = collections.defaultdict[int, list[Morph]](list)
        for morph in dataset.morphs:
            if os.path.isfile(morph.path):
                self._morphs_by_size[os.path.getsize(morph.path)].append(morph)

    # Each photo by itself.

    def check_photos(self, most: int | None) -> None:
        """Inspects photos until each person has `most` good ones, and all that morphs name."""
        named: set[str] = set()
        for morph in self.dataset.morphs:
            named.update(morph.sources, *morph.lives.values())

        waiting = {person: self.dataset.paths_of(person) for person in self.dataset.photos}
        while True:
            turn = []
            for person, paths in waiting.items():
                places = len(paths) if most is None else max(most - len(self.kept[person]), 0)
                spare = paths[places:]
                chosen = paths[:places] + [path for path in spare if path in named]
                turn += [(person, path) for path in chosen]
                waiting[person] = [path for path in spare if path not in named]
            if not turn:
                return

            inspections = self.inspector.inspect([path for _, path in turn])
            for (person, path), inspection in zip(turn, inspections, strict=True):
                self._admit(person, path, inspection)

    def _admit(self, person: str, path: str, inspection: Inspection | str) -> None:
        if isinstance(inspection, str):
            self.left_out.append(LeftOut(path, Fault.UNUSABLE, inspection))
            return
        if inspection.is_generated:
            self._leave_out([path], Fault.GENERATED, f'is marked "{inspection.mark}"')
            return
        if inspection.view.is_side_view:
            self._leave_out([path], Fault.SIDE_VIEW, "is a side view")
            return

        morph = self._morph_identical_to(path)
        if morph:
            self._leave_out([path], Fault.COPY, f"is a copy of the morph {morph.path}")
            return

        original = self._original_of(inspection, person)
        if original:
            self.originals[path] = original
            self._leave_out([path], Fault.COPY, f"is a copy of {original}")
            return

        self.inspections[path] = inspection
        self._by_person_and_pixels[person, inspection.pixels] = path
        self.kept[person].append(path)

    def _morph_identical_to(self, path: str) -> Morph | None:
        """Another tool's morph carries no mark, and would match itself if it served as a probe."""
        for morph in self._morphs_by_size.get(os.path.getsize(path), ()):
            if path not in morph.sources and filecmp.cmp(path, morph.path, shallow=False):
                return morph
        return None

    def _original_of(self, inspection: Inspection, person: str) -> str | None:
        """The person's earlier photo that this one is a copy of."""
        exact = self._by_person_and_pixels.get((person, inspection.pixels))
        if exact:
            return exact

        paths = self.kept[person]
        document_and_latest = dict.fromkeys(paths[:1] + paths[-MOST_COMPARED:])
        for path in document_and_latest:
            if inspection.is_copy_of(self.inspections[path]):
                return path
        return None

    # Who is in the photos.

    def check_people(self, limits: IdentityLimits) -> None:
        """Leaves out strays, names with several people under them, and people's second names."""
        owners = {}
        for person, paths in self.kept.items():
            for path in paths:
                if self.inspections[path].embedding is not None:
                    owners[path] = person
        if all(map(SYNTHETIC_PERSON.fullmatch, owners.values())):
            return

        embeddings = np.array([self.inspections[path].embedding for path in owners], np.float32)
        if limits.is_cosine:
            embeddings /= np.linalg.norm(embeddings, axis=1, keepdims=True)

        links = _links(owners, embeddings, limits) if self.dataset.names_people else []
        by_path = dict(zip(owners, embeddings, strict=True))
        self._check_each_name(by_path, {path for path, _ in links}, limits)
        self._check_doubles(links, owners)

    def _check_each_name(
        self, embeddings: Mapping[str, np.ndarray], linked: set[str], limits: IdentityLimits
    ) -> None:
        """Checks that the photos under each name show one person.

        `linked` are the photos whose person is also under another name.
        """
        comparable = {}
        for person, paths in self.kept.items():
            faces = [path for path in paths if path in embeddings]
            if len(faces) > 1:
                comparable[person] = faces

        crowds = []
        for person, paths in comparable.items():
            strays = _strays(paths, embeddings, linked, limits)
            if strays is None:
                crowds.append(person)
                cause = f"is under {person}, whose photos show more than one person"
                self._drop(person, paths, Fault.CROWD, cause)
            else:
                cause = f"does not show {person}, as the other photos there do"
                self._drop(person, strays, Fault.STRAY, cause)

        if len(crowds) > len(comparable) / 2 and len(crowds) >= len(self.kept) / 2:
            raise InputError(
                f"{self.dataset.label}: the photos under {crowds[0]} show more than one person; "
                f"{ADVICE}"
            )

    def _check_doubles(self, links: Sequence[Link], owners: Mapping[str, str]) -> None:
        """Keeps one of each person's names.

        A name in the test split gives way, since a model may have been trained on the other.
        Otherwise the name with the most photos stays, or else the first.
        """
        precedence = {
            person: (self.dataset.splits.get(person) == "test", -len(paths), place)
            for place, (person, paths) in enumerate(self.kept.items())
        }
        doubles: dict[str, Link] = {}
        for link in links:
            stays, goes = sorted(link, key=lambda path: precedence[owners[path]])
            if stays in self.kept[owners[stays]] and goes in self.kept[owners[goes]]:
                doubles.setdefault(owners[goes], (stays, goes))

        self._refuse_many_doubles(doubles.values())
        for person, (stays, _) in doubles.items():
            cause = f"{person} is {owners[stays]} under another name"
            self._drop(person, self.kept[person], Fault.DOUBLE, cause)

    def _refuse_many_doubles(self, doubles: Iterable[Link]) -> None:
        # A copy is found for certain, so it says nothing of how many doubles went unseen.
        retaken = [
            (a, b) for a, b in doubles if not self.inspections[a].is_copy_of(self.inspections[b])
        ]
        names = sum(1 for paths in self.kept.values() if paths)
        pairs = names**2 / 2
        limit = max(FEWEST_DOUBLES, DOUBLED_SHARE_OF_NAMES * names, DOUBLED_SHARE_OF_PAIRS * pairs)
        if len(retaken) >= limit:
            raise InputError(
                f"{self.dataset.label}: {len(retaken)} of its {names} people are there under "
                f"another name too, as in {' and '.join(retaken[0])}; {ADVICE}"
            )

    def check_shared_photos(self) -> None:
        """Leaves out a picture that is under an earlier name too. This needs no matcher."""
        by_pixels: dict[bytes, str] = {}
        for person, paths in self.kept.items():
            for path in paths:
                first = by_pixels.setdefault(self.inspections[path].pixels, path)
                if first != path:
                    self._drop(person, [path], Fault.COPY, f"is a copy of {first}")

    # The outcome.

    def _drop(self, person: str, paths: Sequence[str], fault: Fault, cause: str) -> None:
        """Leaves out photos that had been admitted."""
        self._leave_out(paths, fault, cause)
        dropped = set(paths)
        self.kept[person] = [path for path in self.kept[person] if path not in dropped]

    def _leave_out(self, paths: Iterable[str], fault: Fault, cause: str) -> None:
        self.left_out += [LeftOut(path, fault, f"{path}: {cause}") for path in paths]

    def result(self) -> Dataset:
        kept = {path for paths in self.kept.values() for path in paths}
        morphs = []
        for morph in self.dataset.morphs:
            lives = {person: self._usable_lives(morph, person, kept) for person in morph.lives}
            morphs.append(dataclasses.replace(morph, lives=lives))

        return dataclasses.replace(
            self.dataset.with_only(kept),
            morphs=morphs,
            left_out=self.left_out,
            originals=self.originals,
        )

    def _usable_lives(self, morph: Morph, person: str, kept: set[str]) -> list[str]:
        """A list may choose a source as the live capture, but not pass off a copy as another."""
        sources = {self.originals.get(path, path) for path in morph.sources}
        usable = []
        for path in dict.fromkeys(morph.lives[person]):
            original = self.originals.get(path, path)
            is_disguised_source = original in sources and path not in morph.sources
            if original in kept and not is_disguised_source:
                usable.append(path)
        return usable


def _links(owners: Mapping[str, str], embeddings: np.ndarray, limits: IdentityLimits) -> list[Link]:
    """The links between names, the most alike first. `embeddings` has a row for each photo."""
    paths = list(owners)
    found = nearest(embeddings, np.arange(len(paths)), NEIGHBOURS, cosine=False)
    is_close = found.distances < limits.one_person
    nearest_first = np.argsort(found.distances[is_close], kind="stable")
    pairs = [(paths[a], paths[b]) for a, b in found.pairs[is_close][nearest_first]]
    return [(a, b) for a, b in pairs if owners[a] != owners[b]]


def _strays(
    paths: Sequence[str],
    embeddings: Mapping[str, np.ndarray],
    linked: set[str],
    limits: IdentityLimits,
) -> list[str] | None:
    """Of the photos under one name, those that are strangers to most of the others.

    It is None if no one person has most of the photos.
    """
    own = np.array([embeddings[path] for path in paths])
    sample = own[:: 1 + len(own) // MOST_COMPARED]
    distances = np.linalg.norm(own[:, None] - sample, axis=-1)  # `[photos, sample]`
    is_other = distances > 0
    is_stray = (distances > limits.two_people).sum(axis=1) > is_other.sum(axis=1) / 2
    strays = [paths[index] for index in np.flatnonzero(is_stray).tolist()]

    # Two strangers outvote each other, unless one of them is known to be someone else.
    known_elsewhere = [path for path in paths if path in linked]
    if len(strays) == len(paths) == 2 and len(known_elsewhere) == 1:
        return known_elsewhere

    if len(strays) >= len(paths) / 2:
        return None
    is_scattered = len(paths) >= FEWEST_FOR_MEDIAN and np.median(distances[is_other]) > limits.crowd
    if is_scattered:
        return None
    return strays
