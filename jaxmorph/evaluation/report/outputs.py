"""What an evaluation leaves: `results.json`, score files and the report."""

import collections
import dataclasses
import datetime
import importlib.metadata
import platform
import re
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
import pandas as pd

from jaxmorph.data.index.dataset import Morph
from jaxmorph.evaluation.attack_sets import GENUINE, NO_MORPH, by_method, title
from jaxmorph.evaluation.measures.vulnerability import measured_attacks
from jaxmorph.evaluation.plan import Evaluation
from jaxmorph.evaluation.report.findings import findings
from jaxmorph.evaluation.report.page import write_report
from jaxmorph.evaluation.report.sharing import without_names
from jaxmorph.evaluation.scoring.listed_scores import COMPARISONS, DIGESTS, digest_of
from jaxmorph.faces.alignment import align
from jaxmorph.faces.finding.landmarks import Face
from jaxmorph.imaging.warp import resize
from jaxmorph.io import files
from jaxmorph.io.claims import Claim
from jaxmorph.io.tables.named import write_table
from jaxmorph.scores import writing as score_writing

FORMAT_VERSION = 1
RESULTS, REPORT, SCORES, LEFT_OUT = "results.json", "report.html", "scores", "left-out.csv"
LIBRARIES = ("jaxmorph", "jax", "flax", "numpy", "dlib-bin", "opencv-python-headless")
EXAMPLES, EXAMPLE_SIDE = 2, 160


class Scores(NamedTuple):
    bona_fide: pd.DataFrame
    attacks: pd.DataFrame
    detected: dict[str, pd.DataFrame]  # by detector
    recovered: dict[str, pd.DataFrame]  # by demorpher


def check_outputs(study: Evaluation) -> None:
    """Refuses, before the long work, to replace an input or a file that the user has changed."""
    plan, claim = study.plan, study.claim
    outputs = [
        *(study.folder / name for name in (RESULTS, REPORT, LEFT_OUT, COMPARISONS)),
        *claim.entered(),
    ]
    given = (plan.pairs, plan.thresholds, *(each for each in plan.matchers if not callable(each)))
    files.protect_inputs([each for each in given if each], outputs)
    claim.check(*outputs)


def adopt_released(claim: Claim) -> None:
    """The files of an evaluation from before folders had ledgers: those that its `results.json` accounts for."""
    folder = claim.folder
    claim.adopt(folder / name for name in (REPORT, COMPARISONS, f"{SCORES}/thresholds.json"))
    if not (folder / RESULTS).is_file():
        return
    results, names = files.read_versioned_json(folder / RESULTS, FORMAT_VERSION), []
    for row in results.get("vulnerability", ()):
        names += [
            f"bona-fide/{row['matcher']}.csv",
            f"attacks/{files.safe_name(title(row))}/{row['matcher']}.txt",
        ]
    for row in results.get("detection", ()):
        names += [
            f"detection/{row['detector']}/{files.safe_name(name)}.csv"
            for name in (title(row), GENUINE)
        ]
    claim.adopt([folder / RESULTS, *(folder / SCORES / name for name in dict.fromkeys(names))])


def write_all(
    study: Evaluation, morphs: Sequence[Morph], people: Sequence[str], scores: Scores
) -> dict[str, Any]:
    """`results.json` goes first and comes back last, so it is there only beside the files of the same run."""
    strips = _strips(study, morphs, scores) if study.plan.images else []
    failures = sorted(
        {*(morph.error for morph in morphs if morph.error), *study.cache.failures.values()}
    )
    causes = collections.Counter(str(each.fault) for each in study.dataset.left_out)
    results = {
        "format_version": FORMAT_VERSION,
        "dataset": {
            "name": Path(study.dataset.label).name or study.dataset.root.name,
            "people": len(people),
            "morphs": len(morphs),
            "of": "eyes" if study.cache.eye else "faces",
        },
        **study.tables,
        "left_out": [{"cause": cause, "files": count} for cause, count in causes.items()],
        "score_files": [
            {"matcher": judge.name} | judge.listed.gaps()
            for judge in study.matchers.members
            if judge.listed
        ],
        "failures": failures,
        "provenance": _provenance(study),
        "curves": study.curves,
    }
    results["findings"] = findings(results)
    results["failures"] = [
        _shortened(study, failure) for failure in (*failures, *study.dataset.unusable)
    ]
    if not study.plan.images:
        results = without_names(results, study.dataset)
    claim = study.claim
    claim.remove([study.folder / RESULTS, study.folder / REPORT])
    with tempfile.TemporaryDirectory(prefix=".", dir=study.folder) as scratch:
        drafts = Path(scratch)
        _write_scores(study, morphs, scores, drafts / SCORES)
        _write_left_out(study, failures, drafts / LEFT_OUT)
        write_report(drafts / REPORT, results, strips)
        files.write_json(drafts / RESULTS, results)
        new = {
            study.folder / path.relative_to(drafts): path
            for path in drafts.rglob("*")
            if path.is_file()
        }
        claim.check(*new)
        claim.remove(claim.entered())
        for target in sorted(new, key=lambda path: path.name == RESULTS):
            with claim.writing(target) as draft:
                new[target].rename(draft)
    return results


def _write_left_out(study: Evaluation, failures: Sequence[str], path: Path) -> None:
    rows = [
        {"path": each.path, "cause": each.fault, "message": each.message}
        for each in study.dataset.left_out
    ]
    rows += [{"path": "", "cause": "failed", "message": failure} for failure in failures]
    if rows:
        write_table(path, rows)


def _shortened(study: Evaluation, text: str) -> str:
    """A report is passed around, so it leaves out where the files were."""
    for folder in (study.folder, study.dataset.root):
        text = text.replace(f"{folder}/", "")
    return re.sub(r"(?<!\S)/(?:[^/:+]+/)+", "", text)


def _provenance(study: Evaluation) -> dict[str, Any]:
    def plain(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: plain(each) for key, each in value.items()}
        if isinstance(value, list | tuple):
            return list(map(plain, value))
        return (
            Path(value).name
            if isinstance(value, str | Path)
            else "a function"
            if callable(value)
            else value
        )

    models = [
        {"job": job, "kind": opened.about.get("kind"), "sha256": opened.sha256, "crop": None}
        for job, opened in study.models.items()
        if opened.sha256
    ]
    for judge in study.matchers.members:
        crop = judge.embedder.crop_name if judge.embedder else None
        models.append(
            {
                "job": f"matcher {judge.name}",
                "kind": judge.about.get("kind"),
                "sha256": judge.sha256,
                "crop": crop,
            }
        )
    settings = {
        field.name: plain(getattr(study.plan, field.name))
        for field in dataclasses.fields(study.plan)
    }
    # A threshold that was given or stored was set at none of the rates that were asked for.
    set_at = {
        threshold.target_rate
        for thresholds in study.thresholds.values()
        for threshold in thresholds
    }
    settings["fmr"] = [rate for rate in study.plan.fmr if rate in set_at]
    return {
        "date": datetime.date.today().isoformat(),
        "versions": {"python": platform.python_version()}
        | {name: importlib.metadata.version(name) for name in LIBRARIES},
        "device": jax.devices()[0].device_kind,
        "settings": settings,
        "models": models,
    }


def _write_scores(study: Evaluation, morphs: Sequence[Morph], scores: Scores, folder: Path) -> None:
    comparisons = pd.concat(study.matchers.records).drop_duplicates(["a", "b"])
    comparisons = comparisons[(comparisons["a"] != "") & (comparisons["b"] != "")]
    for column, digests in zip("ab", DIGESTS, strict=True):
        known = {path: digest_of(study.cache, path) for path in comparisons[column].unique()}
        comparisons = comparisons.assign(**{digests: comparisons[column].map(known)})
    write_table(
        folder / Path(COMPARISONS).name,
        (
            dict(zip(comparisons.columns, row, strict=True))
            for row in comparisons.itertuples(index=False)
        ),
        list(comparisons.columns),
    )
    judges, bona_fide = study.matchers.members, scores.bona_fide
    files.write_json(
        folder / "thresholds.json",
        {
            judge.name: [study.thresholds[judge.name][0].value, judge.is_similarity]
            for judge in judges
        },
    )
    for judge in judges:
        direction = "similarity" if judge.is_similarity else "distance"
        kinds = np.where(bona_fide["mated"], "mated", "non-mated")
        table = pd.DataFrame(
            {
                "kind": kinds,
                "subject": bona_fide["person"],
                "other": bona_fide["other"],
                "score": bona_fide[judge.column],
            }
        )
        measured = table.dropna(subset="score")
        score_writing.write_scores(
            folder / "bona-fide" / f"{judge.name}.csv", measured, "bob", direction
        )
        attacks = measured_attacks(
            study, judge, scores.attacks[scores.attacks["method"] != NO_MORPH]
        )
        for labels, rows in by_method(attacks):
            names = [f"{index}-{Path(morphs[index].path).stem}" for index in rows["morph"]]
            table = pd.DataFrame(
                {
                    "kind": "attack",
                    "morph": names,
                    "subject": rows["subject"],
                    "score": rows[judge.column],
                }
            )
            score_writing.write_scores(
                folder / "attacks" / files.safe_name(title(labels)) / f"{judge.name}.txt",
                table,
                "map",
                direction,
            )
    for detector, scored in scores.detected.items():
        for labels, rows in [
            *by_method(scored),
            ({"method": GENUINE, "factor": None}, scored[scored["method"] == GENUINE]),
        ]:
            table = pd.DataFrame(
                {
                    "kind": "mated" if labels["method"] == GENUINE else "attack",
                    "morph": [Path(path).name or "failed" for path in rows["document"]],
                    "score": rows["morph_score"],
                }
            )
            path = folder / "detection" / detector / f"{files.safe_name(title(labels))}.csv"
            score_writing.write_scores(path, table, "plain", "high_means_morph")


def _strips(study: Evaluation, morphs: Sequence[Morph], scores: Scores) -> list[dict[str, Any]]:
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
            pictures = [
                (morph.people[0], morph.sources[0]),
                ("morph", morph.path),
                (morph.people[1], morph.sources[1]),
            ]
            for demorpher, table in scores.recovered.items():
                for row in table[table["morph"] == index].head(1).itertuples():
                    pictures += [(f"{row.person} live", row.live)] * (len(pictures) == 3) + [
                        (f"by {demorpher}", row.output)
                    ]
            squares = study.cache.measure(
                "", [[path] for _, path in pictures], _example, "Drawing", keep=False
            )
            captions = (caption for caption, _ in pictures)
            strips.append({"method": method, "pictures": list(zip(captions, squares, strict=True))})
    return strips


def _example(found: Face | np.ndarray) -> np.ndarray:
    return (
        align(found, EXAMPLE_SIDE).photo
        if isinstance(found, Face)
        else resize(found, EXAMPLE_SIDE, EXAMPLE_SIDE)
    )
