"""Results that can be passed on: they name no person and no file."""

import collections
from typing import Any

from jaxmorph.data.index.dataset import Dataset

FILE_SETTINGS = ("pairs", "thresholds")
BROKEN_DOWN = ("vulnerability_by", "restoration_by")
FEWEST_SHARING = 2  # people who must have a value, for it to be a group's and not a name


def without_names(results: dict[str, Any], cohort: Dataset) -> dict[str, Any]:
    """The cautions have counted the failures already, and `left-out.csv` lists them."""
    settings = results["provenance"]["settings"]
    settings = settings | {name: settings[name] and "a file" for name in FILE_SETTINGS}
    settings["models"] = dict.fromkeys(settings["models"], "a folder")
    for name in ("matchers", "detectors"):  # the table of models has their names
        settings[name] = [f"{name[:-1]} {number}" for number, _ in enumerate(settings[name], 1)]
    numbers: dict[tuple[str, str], str] = {}

    def numbered(row: dict[str, Any]) -> dict[str, Any]:
        if row["column"] not in naming:
            return row
        return row | {
            "value": numbers.setdefault((row["column"], row["value"]), f"group {len(numbers) + 1}")
        }

    naming = {column for column in settings["by"] if _singles_out(cohort, column)}
    return (
        results
        | {table: list(map(numbered, results[table])) for table in BROKEN_DOWN if table in results}
        | {"dataset": results["dataset"] | {"name": ""}, "failures": []}
        | {"provenance": results["provenance"] | {"settings": settings}}
    )


def _singles_out(cohort: Dataset, column: str) -> bool:
    """Whether most of a column's values belong to one person, or to one person's morphs, as names and paths do."""
    holders: dict[str, set[str]] = {}
    for morph in cohort.morphs:
        if column in morph.columns:  # those who are in every morph with that value
            holders.setdefault(morph.columns[column], set(morph.people)).intersection_update(
                morph.people
            )
    if holders:
        return 2 * sum(map(bool, holders.values())) >= len(holders)
    counts = collections.Counter(cohort.column(person, column) for person in cohort.photos)
    return 2 * sum(count < FEWEST_SHARING for count in counts.values()) > len(counts)
