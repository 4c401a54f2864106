"""Gathers an evaluation's results, and writes them with the score files and the report."""

import collections
import re
from collections.abc import Sequence
from pathlib import Path
from typing import cast

from jaxmorph.data.index.dataset import Morph
from jaxmorph.evaluation.folder import (
    FORMAT_VERSION,
    LEFT_OUT,
    REPORT,
    RESULTS,
    SCORES,
    replacing_outputs,
)
from jaxmorph.evaluation.plan import Evaluation
from jaxmorph.evaluation.report.examples import example_strips
from jaxmorph.evaluation.report.findings import findings
from jaxmorph.evaluation.report.page import write_report
from jaxmorph.evaluation.report.provenance import provenance_of
from jaxmorph.evaluation.report.score_files import Scores, write_score_files
from jaxmorph.evaluation.report.sharing import without_names
from jaxmorph.evaluation.results import DatasetSummary, EvaluationResults
from jaxmorph.io import files
from jaxmorph.io.tables.named import write_table

# The folders of an absolute path in a message.
ABSOLUTE_FOLDERS = re.compile(r"(?<!\S)/(?:[^/:+]+/)+")


def write_outputs(
    evaluation: Evaluation, morphs: Sequence[Morph], people: Sequence[str], scores: Scores
) -> EvaluationResults:
    """Replaces the last run's results, report and score files, and returns the results."""
    strips = example_strips(evaluation, morphs, scores.recovered) if evaluation.plan.images else []
    unmade = {morph.error for morph in morphs if morph.error}
    failures = sorted(unmade.union(evaluation.cache.failures.values()))

    results = _results(evaluation, len(people), len(morphs), failures)
    if not evaluation.plan.images:
        results = without_names(results, evaluation.dataset)

    with replacing_outputs(evaluation.claim) as scratch:
        write_score_files(evaluation, morphs, scores, scratch / SCORES)
        _write_left_out(evaluation, failures, scratch / LEFT_OUT)
        write_report(scratch / REPORT, results, strips)
        files.write_json(scratch / RESULTS, results)
    return results


def _results(
    evaluation: Evaluation, people: int, morphs: int, failures: list[str]
) -> EvaluationResults:
    dataset = evaluation.dataset
    summary = DatasetSummary(
        name=Path(dataset.label).name or dataset.root.name,
        people=people,
        morphs=morphs,
        of="eyes" if evaluation.cache.eye else "faces",
    )
    causes = collections.Counter(str(each.fault) for each in dataset.left_out)
    gaps = [
        {"matcher": matcher.name, **matcher.listed.gaps()}
        for matcher in evaluation.matchers.members
        if matcher.listed
    ]
    contents = {
        "format_version": FORMAT_VERSION,
        "dataset": summary,
        **evaluation.tables,
        "left_out": [{"cause": cause, "files": count} for cause, count in causes.items()],
        "score_files": gaps,
        "failures": [_without_folders(evaluation, text) for text in failures + dataset.unusable],
        "provenance": provenance_of(evaluation),
        "curves": evaluation.curves,
    }
    results = cast(EvaluationResults, contents)
    results["findings"] = findings(results, failed_pictures=len(failures))
    return results


def _without_folders(evaluation: Evaluation, message: str) -> str:
    """A report is passed around, so it does not say where the files were."""
    for folder in (evaluation.folder, evaluation.dataset.root):
        message = message.replace(f"{folder}/", "")
    return ABSOLUTE_FOLDERS.sub("", message)


def _write_left_out(evaluation: Evaluation, failures: Sequence[str], path: Path) -> None:
    rows = [
        {"path": each.path, "cause": each.fault, "message": each.message}
        for each in evaluation.dataset.left_out
    ]
    rows += [{"path": "", "cause": "failed", "message": failure} for failure in failures]
    if rows:
        write_table(path, rows)
