"""How well each demorpher recovers the accomplice, against doing nothing, and what it does to genuine documents."""

import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from jaxmorph.data.index.dataset import Morph
from jaxmorph.evaluation.attack_sets import GENUINE, by_method, column_values, people_of_rows, title
from jaxmorph.evaluation.measures.detection import curve_estimate, tried
from jaxmorph.evaluation.plan import Evaluation
from jaxmorph.evaluation.scoring.matchers import NamedMatcher
from jaxmorph.faces.alignment import align
from jaxmorph.faces.finding.landmarks import Face
from jaxmorph.imaging import corruptions
from jaxmorph.io import files
from jaxmorph.io.jobs import Job, JobRunner
from jaxmorph.io.photos import to_bytes
from jaxmorph.methods.demorph.pipeline import Demorphing
from jaxmorph.methods.detect.evidence import gather_evidence
from jaxmorph.methods.table import MethodChoice
from jaxmorph.metrics.intervals import mean_of, rate_of
from jaxmorph.metrics.rates import oriented
from jaxmorph.metrics.restoration import accuracy_curve, is_restored, margins, rank_of
from jaxmorph.scores.threshold_files import DIFFERENTIAL

NOTHING, CLEAN = "nothing", "none"
STEERED = (
    "landmark",
    "ferrara",
)  # unless given a factor, these take it from the detector's matcher


def demorphed(
    study: Evaluation,
    attempts: pd.DataFrame,
    choice: MethodChoice,
    run: Demorphing,
    corruption: str,
) -> pd.DataFrame:
    """`attempts`, which have the detector's `verdict`, with each `output` and the factor that was `taken`."""
    factor, rows = choice.options.get("factor"), attempts.to_dict("records")
    recipe = run.recipe | {"use_factor": factor, "corruption": corruption, "seed": study.plan.seed}
    jobs = {(row["document"], row["live"]): row for row in rows if row["verdict"]}
    batch_jobs = {
        pair: Job(
            " + ".join(pair),
            "_".join([row["method"], *(Path(path).stem for path in pair)]),
            list(map(Path, pair)),
            recipe,
        )
        for pair, row in jobs.items()
    }
    name = files.safe_name(choice.label + f"-{corruption}" * (corruption != CLEAN))
    batch = JobRunner(study.folder / "demorphs" / name, list(batch_jobs.values()))

    def one(job: Job, contents: list[bytes]) -> None:
        pair = str(job.inputs[0]), str(job.inputs[1])
        faces: list[Any] = list(map(study.cache.found, pair))
        verdict = jobs[pair]["verdict"]
        if corruption != CLEAN:
            random = np.random.default_rng([study.plan.seed, zlib.crc32(b"".join(contents))])
            faces = [_corrupted(face, corruption, random) for face in faces]
            verdict = run.detector.judge(gather_evidence(faces[0], faces[1], run.detector.matcher))
        result = run(faces[0], faces[1], factor, verdict)
        batch.finish(
            job,
            to_bytes(result.image),
            run.describe(result),
            demorphed=result.demorphed,
            factor=result.factor,
        )

    study.cache.failures |= batch.run(one, f"Demorphing by {name}").failures
    done = [batch_jobs.get((row["document"], row["live"])) for row in rows]
    return attempts.assign(
        output=[str(batch.picture(job)) if job and not job.error else "" for job in done],
        taken=[job.results.get("factor", np.nan) if job else np.nan for job in done],
    )


def _corrupted(face: Face, corruption: str, random: np.random.Generator) -> Face:
    """As in the paper, only the demorpher's aligned inputs suffer; the photos that judge its output stay clean."""
    aligned = align(face, corruptions.SIDE)
    return Face.prepared(
        corruptions.CORRUPTIONS[corruption](aligned.photo, random), aligned.landmarks
    )


def measure_restoration(
    study: Evaluation, table: pd.DataFrame, morphs: Sequence[Morph], demorpher: str, corruption: str
) -> None:
    to_reference, to_live = (
        study.matchers.compare(f"output to {name}", table, "output", name)
        for name in ("reference", "live")
    )
    for judge in study.matchers.members:
        scores = table.assign(
            to_reference=to_reference[judge.column], to_live=to_live[judge.column]
        )
        scores["morph_score"] = -oriented(scores["to_live"].to_numpy(), judge.is_similarity)
        common = {"demorpher": demorpher, "corruption": corruption, "matcher": judge.name}
        genuine = _measured(judge, scores[scores["method"] == GENUINE])
        if len(genuine):
            study.add("genuine", common | _genuine_row(study, judge, genuine))
        for labels, planned in by_method(scores[scores["reference"] != ""]):
            if len(rows := _measured(judge, planned)):
                _morph_row(
                    study, judge, labels | common, rows, genuine, morphs, len(planned) - len(rows)
                )


def _measured(judge: NamedMatcher, rows: pd.DataFrame) -> pd.DataFrame:
    """A demorpher that gave no face has failed. An output that the user's score file lacks was never judged."""
    if judge.embedder is None:
        rows = rows[(rows["output"] == "") | rows[["to_reference", "to_live"]].notna().all(axis=1)]
    return tried(rows)


def _ranks(
    study: Evaluation, judge: NamedMatcher, rows: pd.DataFrame, morphs: Sequence[Morph]
) -> dict[str, Any]:
    """How often a search with the output finds the accomplice, among everyone in the data set but the criminal.

    Each person is enrolled by one photo: where they have one, one that went into no morph.
    """
    sources = {path for morph in morphs for path in morph.sources}
    enrolled = {
        person: next(
            (row["path"] for row in photos if row["path"] not in sources), photos[0]["path"]
        )
        for person, photos in study.dataset.photos.items()
    }
    rows = rows[rows["other"].isin(enrolled.keys())]
    if judge.embedder is None or not len(rows):
        return {}
    embeddings = judge.embeddings(study.cache, [*enrolled.values(), *rows["output"]])
    gallery, outputs = np.split(embeddings, [len(enrolled)])
    places, ranks = {person: place for place, person in enumerate(enrolled)}, []
    for output, criminal, accomplice in zip(outputs, rows["person"], rows["other"], strict=True):
        ranks.append(
            rank_of(
                judge.embedder.likeness(output, gallery), places[accomplice], places.get(criminal)
            )
        )
    rates = {
        f"rank_{rank}": rate_of(np.array(ranks) <= rank, people_of_rows(rows)) for rank in (1, 5)
    }
    return rates | {"gallery": len(enrolled)}


def _genuine_row(study: Evaluation, judge: NamedMatcher, rows: pd.DataFrame) -> dict[str, Any]:
    threshold, people = study.thresholds[judge.name][0], people_of_rows(rows)
    return {
        "changed": rate_of(rows["taken"].to_numpy() > 0, people),
        "still_match": rate_of(threshold.matches(rows["to_live"].to_numpy()), people),
        "dli": mean_of(margins(rows["to_reference"].to_numpy(), threshold), people),
        "failed": int(rows["to_live"].isna().sum()),
    }


def _morph_row(
    study: Evaluation,
    judge: NamedMatcher,
    labels: dict,
    rows: pd.DataFrame,
    genuine: pd.DataFrame,
    morphs: Sequence[Morph],
    unmeasured: int,
) -> None:
    threshold, people = study.thresholds[judge.name][0], people_of_rows(rows)
    to_accomplice, to_live = rows["to_reference"].to_numpy(), rows["to_live"].to_numpy()
    restored = is_restored(to_accomplice, to_live, threshold)
    row = labels | {"accuracy": rate_of(restored, people)} | _ranks(study, judge, rows, morphs)
    row |= {
        "dci": mean_of(margins(to_live, threshold), people),
        "dai": mean_of(margins(to_accomplice, threshold), people),
    }
    if len(genuine):
        row["d_eer"] = curve_estimate("equal_error_rate", rows, genuine)
    if labels["factor"] is not None and labels["demorpher"] != NOTHING:
        row["factor_within_a_tenth"] = rate_of(
            np.abs(rows["taken"].to_numpy() - labels["factor"]) < 0.1001, people
        )
    marks = study.marks(judge, people.ravel(), f"demorph {labels['demorpher']}")
    steering = study.models[f"detector {DIFFERENTIAL}"].about["kind"]
    marks["matcher_in_loss"] |= (
        labels["demorpher"] in STEERED and judge.about.get("kind") == steering
    )
    study.add(
        "restoration",
        row
        | {"failed": int(np.isnan(to_accomplice + to_live).sum()), "unmeasured": unmeasured}
        | marks,
    )
    if labels["corruption"] != CLEAN:
        return
    if len(
        finite := np.concatenate([to_accomplice, to_live])[
            np.isfinite(np.concatenate([to_accomplice, to_live]))
        ]
    ):
        values = np.linspace(finite.min(), finite.max(), 60)
        curve = accuracy_curve(to_accomplice, to_live, values, judge.is_similarity)
        study.add_curve(
            f"restoration of {title(labels)}", judge.name, labels["demorpher"], values, curve
        )
    for column in study.plan.by:
        groups = column_values(study, [morphs[index] for index in rows["morph"]], column)
        for value in sorted(set(groups)):
            study.add(
                "restoration_by",
                {"column": column, "value": value}
                | labels
                | {"accuracy": rate_of(restored[groups == value], people[groups == value])},
            )
