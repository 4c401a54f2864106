"""Makes results fit to be passed on, so that they name no person and no file."""

import collections
import copy

from jaxmorph.data.index.dataset import Dataset
from jaxmorph.evaluation.results import EvaluationResults

FEWEST_IN_GROUP = 2  # a value that fewer people have is as good as a name


def without_names(results: EvaluationResults, dataset: Dataset) -> EvaluationResults:
    """A copy of the results for `--no-images`."""
    results = copy.deepcopy(results)
    results["dataset"]["name"] = ""
    results["failures"] = []  # the cautions count them, and `left-out.csv` lists them

    settings = results["provenance"]["settings"]
    for name in ("pairs", "thresholds"):
        if settings[name]:
            settings[name] = "a file"
    settings["models"] = dict.fromkeys(settings["models"], "a folder")
    for name, singular in (("matchers", "matcher"), ("detectors", "detector")):
        settings[name] = [f"{singular} {number + 1}" for number in range(len(settings[name]))]

    naming_columns = {column for column in settings["by"] if _singles_out(dataset, column)}
    groups: dict[tuple[str, str], str] = {}
    for row in results.get("vulnerability_by", []) + results.get("restoration_by", []):
        if row["column"] in naming_columns:
            key = (row["column"], row["value"])
            row["value"] = groups.setdefault(key, f"group {len(groups) + 1}")
    return results


def _singles_out(dataset: Dataset, column: str) -> bool:
    """Whether most of a column's values each point at one person, as names and paths do."""
    # For a column of the morphs: the people who are in every morph that has a value.
    in_all: dict[str, set[str]] = {}
    for morph in dataset.morphs:
        if column in morph.columns:
            people = in_all.setdefault(morph.columns[column], set(morph.people))
            people.intersection_update(morph.people)
    if in_all:
        pointing = sum(1 for people in in_all.values() if people)
        return pointing >= len(in_all) / 2

    counts = collections.Counter(dataset.column(person, column) for person in dataset.photos)
    pointing = sum(1 for count in counts.values() if count < FEWEST_IN_GROUP)
    return pointing > len(counts) / 2
