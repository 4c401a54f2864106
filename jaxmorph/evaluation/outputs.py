"""What an evaluation leaves: `results.json`, score files and the report."""

import dataclasses
import datetime
import importlib.metadata
import platform
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
import pandas as pd

from jaxmorph import files
from jaxmorph.data.cohort import Morph
from jaxmorph.data.tables import write_table
from jaxmorph.errors import InputError
from jaxmorph.evaluation import score_writing
from jaxmorph.evaluation.attack_sets import GENUINE, NO_MORPH, by_method, title
from jaxmorph.evaluation.findings import findings
from jaxmorph.evaluation.plan import Study
from jaxmorph.evaluation.report import write_report
from jaxmorph.faces.alignment import align
from jaxmorph.faces.landmarks import Face
from jaxmorph.imaging.warp import resize

FORMAT_VERSION = 1
RESULTS, REPORT, SCORES = "results.json", "report.html", "scores"
LIBRARIES = ("jaxmorph", "jax", "flax", "numpy", "dlib-bin", "opencv-python-headless")
EXAMPLES, EXAMPLE_SIDE = 2, 160


class Scores(NamedTuple):
    bona_fide: pd.DataFrame
    attacks: pd.DataFrame
    detected: dict[str, pd.DataFrame]  # by detector
    recovered: dict[str, pd.DataFrame]  # by demorpher


def check_inputs_are_elsewhere(study: Study) -> None:
    plan = study.plan
    for given in (plan.pairs, plan.thresholds, *(each for each in plan.matchers if not callable(each))):
        if given and Path(given).resolve().is_relative_to(study.folder / SCORES):
            raise InputError(f"{given}: is an input, and would be overwritten; move it out of {study.folder / SCORES}")


def write_all(study: Study, morphs: Sequence[Morph], people: Sequence[str], scores: Scores) -> dict[str, Any]:
    """`results.json` goes first and comes back last, so it is there only beside the files of the same run."""
    strips = _strips(study, morphs, scores) if study.plan.images else []
    failures = [*(morph.error for morph in morphs if morph.error), *study.gallery.failures.values()]
    results = {
        "format_version": FORMAT_VERSION,
        "dataset": {
            "name": Path(study.cohort.label).name or study.cohort.root.name,
            "people": len(people),
            "morphs": len(morphs),
            "of": "eyes" if study.gallery.eye else "faces",
        },
        **study.tables,
        "failures": sorted({_shortened(study, failure) for failure in failures}),
        "provenance": _provenance(study),
        "curves": study.curves,
    }
    results["findings"] = findings(results)
    for name in (RESULTS, REPORT):
        (study.folder / name).unlink(missing_ok=True)
    with files.staged(study.folder / SCORES) as draft:
        _write_scores(study, morphs, scores, draft)
    write_report(study.folder / REPORT, results, strips)
    files.write_json(study.folder / RESULTS, results)
    return results


def _shortened(study: Study, text: str) -> str:
    """A report is passed around, so it leaves out where the files were."""
    return text.replace(f"{study.folder}/", "").replace(f"{study.cohort.root}/", "")


def _provenance(study: Study) -> dict[str, Any]:
    def plain(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: plain(each) for key, each in value.items()}
        if isinstance(value, list | tuple):
            return list(map(plain, value))
        return Path(value).name if isinstance(value, str | Path) else "a function" if callable(value) else value

    models = [
        {"job": job, "kind": opened.about.get("kind"), "sha256": opened.sha256, "crop": None}
        for job, opened in study.models.items()
        if opened.sha256
    ]
    for judge in study.panel.judges:
        crop = judge.recogniser.crop_name if judge.recogniser else None
        models.append(
            {"job": f"matcher {judge.name}", "kind": judge.about.get("kind"), "sha256": judge.sha256, "crop": crop}
        )
    return {
        "date": datetime.date.today().isoformat(),
        "versions": {"python": platform.python_version()}
        | {name: importlib.metadata.version(name) for name in LIBRARIES},
        "device": jax.devices()[0].device_kind,
        "settings": {field.name: plain(getattr(study.plan, field.name)) for field in dataclasses.fields(study.plan)},
        "models": models,
    }


def _write_scores(study: Study, morphs: Sequence[Morph], scores: Scores, folder: Path) -> None:
    comparisons = pd.concat(study.panel.records).drop_duplicates(["a", "b"])
    comparisons = comparisons[(comparisons["a"] != "") & (comparisons["b"] != "")]
    write_table(
        folder / "comparisons.csv",
        (dict(zip(comparisons.columns, row, strict=True)) for row in comparisons.itertuples(index=False)),
        list(comparisons.columns),
    )
    judges, bona_fide = study.panel.judges, scores.bona_fide
    files.write_json(
        folder / "thresholds.json",
        {judge.name: [study.thresholds[judge.name][0].value, judge.is_similarity] for judge in judges},
    )
    for judge in judges:
        kinds = np.where(bona_fide["mated"], "mated", "non-mated")
        table = pd.DataFrame(
            {
                "kind": kinds,
                "subject": bona_fide["person"],
                "other": bona_fide["other"],
                "score": bona_fide[judge.column],
            }
        )
        score_writing.write_scores(folder / "bona-fide" / f"{judge.name}.csv", table, "bob")
        for labels, rows in by_method(scores.attacks[scores.attacks["method"] != NO_MORPH]):
            names = [f"{index}-{Path(morphs[index].path).stem}" for index in rows["morph"]]
            table = pd.DataFrame(
                {"kind": "attack", "morph": names, "subject": rows["subject"], "score": rows[judge.column]}
            )
            score_writing.write_scores(
                folder / "attacks" / files.safe_name(title(labels)) / f"{judge.name}.txt", table, "map"
            )
    for detector, scored in scores.detected.items():
        for labels, rows in [
            *by_method(scored),
            ({"method": GENUINE, "factor": None}, scored[scored["method"] == GENUINE]),
        ]:
            table = pd.DataFrame(
                {
                    "kind": "unlabelled",
                    "morph": [Path(path).name or "failed" for path in rows["document"]],
                    "score": rows["morph_score"],
                }
            )
            score_writing.write_scores(
                folder / "detection" / detector / f"{files.safe_name(title(labels))}.csv", table, "plain"
            )


def _strips(study: Study, morphs: Sequence[Morph], scores: Scores) -> list[dict[str, Any]]:
    """The first few morphs of each method, not the best: between their sources, and beside what was recovered."""
    strips = []
    for method in dict.fromkeys(morph.method for morph in morphs):
        firsts = {
            frozenset(morph.people): index
            for index, morph in reversed(list(enumerate(morphs)))
            if morph.method == method and morph.path
        }
        for index in sorted(firsts.values())[:EXAMPLES]:
            morph = morphs[index]
            pictures = [(morph.people[0], morph.sources[0]), ("morph", morph.path), (morph.people[1], morph.sources[1])]
            for demorpher, table in scores.recovered.items():
                for row in table[table["morph"] == index].head(1).itertuples():
                    pictures += [(f"{row.person} live", row.live)] * (len(pictures) == 3) + [
                        (f"by {demorpher}", row.output)
                    ]
            squares = study.gallery.measure("", [[path] for _, path in pictures], _example, "Drawing", keep=False)
            captions = (caption for caption, _ in pictures)
            strips.append({"method": method, "pictures": list(zip(captions, squares, strict=True))})
    return strips


def _example(found: Face | np.ndarray) -> np.ndarray:
    return align(found, EXAMPLE_SIDE).photo if isinstance(found, Face) else resize(found, EXAMPLE_SIDE, EXAMPLE_SIDE)
