"""Who is morphed with whom, and each morph's attempts at the gate."""

import dataclasses
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from jaxmorph.data.checks.neighbours import most_alike
from jaxmorph.data.index.dataset import Dataset, Morph
from jaxmorph.data.index.opening import MORPH_STATUS
from jaxmorph.data.index.pairs import BY_SUBJECT, people_meant, read_pairs
from jaxmorph.data.preparation.morph_making import pair_of
from jaxmorph.errors import InputError
from jaxmorph.evaluation.plan import Evaluation
from jaxmorph.evaluation.scoring.matchers import USUAL, open_named_matchers
from jaxmorph.io.tables.named import has_columns, read_table

PAIRS_PER_PERSON, MOST_PAIRS = 1.5, 200
NO_MORPH, GENUINE = "no morph", "genuine"
ATTEMPT_COLUMNS = ["method", "factor", "document", "live", "reference", "person", "other", "morph"]


def look_alike_pairs(study: Evaluation, people: Sequence[str]) -> list[Morph]:
    """The most alike by the first matcher, of one gender where that is given, among people who can be probed."""
    cohort, plan = study.dataset, study.plan
    people = [
        person for person in people if len(cohort.photos.get(person, ())) > (not plan.probe_sources)
    ]
    if len(people) < 2:
        raise InputError(
            f"{cohort.label}: needs two people with two different photos each, in a folder for each person; "
            "--probe-sources lets one photo do, and flatters the attack"
        )
    judges = [judge for judge in study.matchers.members if judge.embedder] or open_named_matchers(
        USUAL[bool(study.cache.eye)][:1], study.cache.eye
    )
    embeddings = judges[0].embeddings(study.cache, list(map(cohort.document, people)))
    usable = np.flatnonzero(~np.isnan(embeddings).any(1))
    genders = np.array([cohort.column(people[index], "gender").lower() for index in usable])
    count = plan.pair_count or min(int(PAIRS_PER_PERSON * len(people)), MOST_PAIRS)
    if len(usable) < 2 or not len(
        pairs := most_alike(
            embeddings[usable].astype(np.float32), genders, count, judges[0].is_similarity
        )
    ):
        cause = next(
            iter(study.cache.failures.values()), "no two are of one gender; give --pairs FILE"
        )
        raise InputError(f"{cohort.label}: no pair can be morphed ({cause})")
    return [pair_of(cohort, people[a], people[b]) for a, b in usable[pairs]]


def listed_pairs(cohort: Dataset, table: Path) -> list[Morph]:
    """A list that names a stranger to the data set is refused. Someone who was left out of it goes unmeasured."""
    pairs = (
        _pairs_of_people(cohort, table) if _names_people(table) else _pairs_of_photos(cohort, table)
    )
    if not pairs or all(pair.error for pair in pairs):
        raise InputError(
            f"{table}: lists no pair of the data set's people"
            + "".join(f" ({pair.error})" for pair in pairs[:1])
        )
    if same := next((pair.people[0] for pair in pairs if pair.people[0] == pair.people[1]), None):
        raise InputError(f"{table}: pairs {same} with themselves")
    return list(
        {
            frozenset(pair.sources if all(pair.sources) else pair.people): pair for pair in pairs
        }.values()
    )


def _names_people(table: Path) -> bool:
    """The `status.csv` of `morph --pairs` may name both, and its photos say more."""
    return has_columns(table, BY_SUBJECT) and not has_columns(table, MORPH_STATUS)


def _pairs_of_people(cohort: Dataset, table: Path) -> list[Morph]:
    named = [[row[column] for column in BY_SUBJECT] for row in read_table(table, BY_SUBJECT)]
    person = people_meant(set(cohort.owners.values()), table)
    if unknown := sorted({name for pair in named for name in pair if not person(name)}):
        raise InputError(f"{table}: {cohort.label} has no person {', '.join(unknown[:10])}")
    return [pair_of(cohort, person(a), person(b)) for a, b in named]


def _pairs_of_photos(cohort: Dataset, table: Path) -> list[Morph]:
    """Photos are looked up in the data set or, for a `status.csv`, from its own folder."""
    known, pairs = {os.path.realpath(path): path for path in cohort.owners}, []
    for pair in read_pairs(
        table, ("a", "b"), None if has_columns(table, MORPH_STATUS) else cohort.root
    ):
        if pair.error:
            pairs.append(
                Morph("", "", (pair.names[0], pair.names[1]), ("", ""), 0.5, error=pair.error)
            )
            continue
        for name, path in zip(pair.names, pair.paths, strict=True):
            if os.path.realpath(path) not in known:
                raise InputError(f"{table}: {name} is not in {cohort.label}")
        a, b = (known[os.path.realpath(path)] for path in pair.paths)
        pairs.append(Morph("", "", (cohort.owners[a], cohort.owners[b]), (a, b), 0.5))
    return pairs


def unmorphed(morphs: Sequence[Morph]) -> list[Morph]:
    """Doing nothing: for each pair, the accomplice's own photo as the document."""
    pairs = {frozenset(morph.people): morph for morph in reversed(morphs) if morph.sources[1]}
    return [
        dataclasses.replace(morph, path=morph.sources[1], method=NO_MORPH, factor=None, error="")
        for morph in pairs.values()
    ]


def probes_of(study: Evaluation, morph: Morph, role: int) -> list[str]:
    """A morph is not probed with a photo that went into it, unless that was asked for."""
    person, source = morph.people[role], morph.sources[role]
    if study.plan.probe_sources:
        return [source] if source else []
    return study.dataset.probes(person, source)


def probe_table(study: Evaluation, morphs: Sequence[Morph]) -> pd.DataFrame:
    """A row for each morph, contributor and probe. A contributor without one gets a row without a score."""
    rows = [
        (morph.method, morph.factor, index, morph.path, probe, morph.people[role], *morph.people)
        for index, morph in enumerate(morphs)
        for role in range(2)
        for probe in probes_of(study, morph, role) or [""]
    ]
    return pd.DataFrame(
        rows, columns=["method", "factor", "morph", "a", "b", "subject", "person", "other"]
    )


def attempt_table(study: Evaluation, morphs: Sequence[Morph]) -> pd.DataFrame:
    """Each criminal at the gate with each morph, and each of those people with their genuine document.

    `reference` is the photo that demorphing should give back, `person` the live one, and `morph` an index or -1.
    """
    rows, cohort = [], study.dataset
    for index, morph in enumerate(morphs):
        for role in morph.criminals:
            person, factor = (
                morph.people[role],
                morph.factor and round(abs(role - morph.factor), 12),
            )
            lives = morph.lives.get(person) or cohort.probes(person, morph.sources[role])[:1]
            rows += [
                (
                    morph.method,
                    factor,
                    morph.path,
                    live,
                    morph.sources[1 - role],
                    person,
                    morph.people[1 - role],
                    index,
                )
                for live in lives
            ]
    for person in dict.fromkeys(person for morph in morphs for person in morph.people):
        document = cohort.document(person)
        rows += [
            (GENUINE, None, document, live, document, person, person, -1)
            for live in cohort.probes(person, document)[:1]
        ]
    return pd.DataFrame(rows, columns=ATTEMPT_COLUMNS)


def by_method(table: pd.DataFrame) -> list[tuple[dict, pd.DataFrame]]:
    """The rows of each kind of morph, with its labels."""
    groups = table[table["method"] != GENUINE].groupby(
        ["method", "factor"], sort=False, dropna=False
    )
    return [
        ({"method": method, "factor": None if pd.isna(factor) else float(factor)}, rows)
        for (method, factor), rows in groups
    ]


def title(labels: dict) -> str:
    return labels["method"] + (
        "" if labels["factor"] in (None, 0.5) else f" at {labels['factor']:g}"
    )


def people_of_rows(table: pd.DataFrame) -> np.ndarray:
    return table[["person", "other"]].to_numpy(str)


def column_values(study: Evaluation, morphs: Sequence[Morph], column: str) -> np.ndarray:
    """Each morph's own value of a column, or else its two people's."""
    values = []
    for morph in morphs:
        own = (
            {morph.columns[column]}
            if column in morph.columns
            else {study.dataset.column(person, column) for person in morph.people}
        )
        values.append(" + ".join(sorted(value or "unknown" for value in own)))
    return np.array(values, object)
