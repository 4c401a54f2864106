"""One evaluation, from a data set to the folder of results."""

import contextlib
import dataclasses
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from jaxmorph.data.checks.audit import audited
from jaxmorph.data.index.dataset import MOST_PROBES, Dataset, Morph
from jaxmorph.data.index.layouts import EVALUATION
from jaxmorph.data.index.opening import open_dataset
from jaxmorph.data.preparation.morph_making import draw_morphs, parse_morphers, plan_morphs
from jaxmorph.data.preparation.synthetic import draw_people
from jaxmorph.errors import InputError
from jaxmorph.evaluation import attack_sets, calibration
from jaxmorph.evaluation.measures import detection, quality, reconstructions, restoration
from jaxmorph.evaluation.measures.differential import measure_differential, open_differential
from jaxmorph.evaluation.measures.vulnerability import measure_attacks
from jaxmorph.evaluation.plan import Evaluation, Plan
from jaxmorph.evaluation.report import outputs
from jaxmorph.evaluation.scoring.cache import PictureCache
from jaxmorph.evaluation.scoring.listed_scores import COMPARISONS
from jaxmorph.evaluation.scoring.matchers import MatcherSet, model_name, open_named_matchers
from jaxmorph.evaluation.tidying import tidy
from jaxmorph.faces.eyes import checked_side
from jaxmorph.imaging.corruptions import CORRUPTIONS
from jaxmorph.io import files
from jaxmorph.io.claims import Claim, claim_folder
from jaxmorph.methods.demorph.pipeline import Demorphing, check_factor
from jaxmorph.methods.detect import single_image
from jaxmorph.methods.detect.differential import Detector
from jaxmorph.methods.table import DEMORPHERS, MORPHERS, MethodChoice, open_method, parse_choice
from jaxmorph.progress import note
from jaxmorph.scores.threshold_files import DIFFERENTIAL, check_names, check_rates, read_thresholds
from jaxmorph.weights.catalogue import open_model
from jaxmorph.weights.kinds import STARTER

DEMO, DEMO_PEOPLE, DEMO_PAIRS = "demo", 80, 8  # enough people to set a false match rate of 0.1%
DEMO_MORPHED = 33  # among more, the small generator draws look-alikes that are all but one person
DEMO_SITTING_CHANGE = 0.06
USUAL_METHODS = {
    False: ("landmark", "splice", "stylegan", "wafusion"),
    True: ("doomgan", "ocular-landmark"),
}
USUAL_DEMORPHERS = ("landmark", "styledemorpher", "dmfp")
MODEL_JOBS = (
    *(name for table in (MORPHERS, DEMORPHERS) for name, method in table.items() if method.kinds),
    "lpips",
    "iris_segmenter",
)


def evaluate(
    dataset: files.PathLike, folder: Path, plan: Plan, overwrite: bool = False
) -> dict[str, Any]:
    _check(plan)
    folder = folder.expanduser().resolve()
    cohort = None if dataset == DEMO else open_dataset(dataset, plan.eye)
    with claimed(folder, overwrite) as claim:
        if cohort is None:
            cohort = _demo_people(folder)
            plan = dataclasses.replace(plan, pair_count=plan.pair_count or DEMO_PAIRS)
        usual = (
            ()
            if cohort.morphs and not (plan.pairs or plan.pair_count)
            else USUAL_METHODS[cohort.is_ocular]
        )
        morphers = parse_morphers(usual if plan.methods is None else plan.methods, cohort, plan.eye)
        eye = plan.eye * (cohort.is_ocular or any("eye" in choice.options for choice in morphers))
        with contextlib.closing(PictureCache(folder / "cache.sqlite", eye)) as gallery:
            study = Evaluation(
                plan, cohort, claim, MatcherSet(open_named_matchers(plan.matchers, eye), gallery)
            )
            results = Runner(study, morphers).run()
            tidy(study)
            return results


def _demo_people(folder: Path) -> Dataset:
    generator = open_model(STARTER, ("stylegan2",))
    drawn = folder / f"people-{DEMO_PEOPLE}-{generator.sha256[:8]}"
    draw_people(generator, DEMO_PEOPLE, 128, drawn, 2, DEMO_SITTING_CHANGE)
    cohort = open_dataset(drawn)
    splits = {
        person: "test" if index < DEMO_MORPHED else "train"
        for index, person in enumerate(cohort.photos)
    }
    return dataclasses.replace(cohort, label=DEMO, splits=splits)


def _check(plan: Plan) -> None:
    checked_side(plan.eye)
    check_rates(plan.fmr, "fmr")
    if (
        not plan.factors
        or not all(0 < factor < 1 for factor in plan.factors)
        or (plan.pair_count or 1) < 1
        or plan.seed < 0
    ):
        raise InputError(
            "factors must lie between 0 and 1, pair-count must be 1 or more, and the seed 0 or more"
        )
    if unknown := plan.models.keys() - set(MODEL_JOBS):
        raise InputError(f"--model {min(unknown)}=...: choose from {', '.join(MODEL_JOBS)}")


@contextlib.contextmanager
def claimed(folder: Path, overwrite: bool = False) -> Iterator[Claim]:
    with claim_folder(folder, overwrite, EVALUATION) as claim:
        if not (folder / EVALUATION).is_file():
            files.write_json(folder / EVALUATION, {"format_version": outputs.FORMAT_VERSION})
        elif (
            files.read_versioned_json(folder / EVALUATION, outputs.FORMAT_VERSION)
            and not claim.has_ledger
        ):
            outputs.adopt_released(claim)
        yield claim


class Runner:
    """Everything is opened first, so that a bad setting is refused before the long work."""

    def __init__(self, study: Evaluation, morphers: list[MethodChoice]) -> None:
        self.study, self.morphers, plan, eye = study, morphers, study.plan, study.cache.eye
        outputs.check_outputs(study)
        for judge in study.matchers.members:
            if judge.listed:
                judge.listed.date_by(study.cache, study.folder / COMPARISONS)
        self.given = read_thresholds(Path(plan.thresholds)) if plan.thresholds else {}
        for choice in morphers:
            study.models[f"morph {choice.label}"] = open_method(
                MORPHERS, choice.name, plan.models.get(choice.name), **choice.options
            )
        if eye and plan.demorphers:
            raise InputError("demorphers are for faces, not eyes")
        self.differential = None if eye else open_differential(study)
        self.demorphers = self._open_demorphers(self.differential) if self.differential else []
        self.detectors = files.distinct_names(
            [model_name(path) for path in plan.detectors], list(map(str, plan.detectors))
        )
        for name, path in zip(self.detectors, plan.detectors, strict=True):
            study.models[f"detector {name}"] = detection.open_for(study.cache, path)
        if plan.thresholds:
            matchers = [
                name
                for judge in study.matchers.members
                for name in (judge.name, judge.about.get("kind", ""))
            ]
            check_names(
                Path(plan.thresholds), [*matchers, *self.detectors, "" if eye else DIFFERENTIAL]
            )
        columns = {name for rows in study.dataset.photos.values() for name in rows[0]}.union(
            *(morph.columns for morph in study.dataset.morphs)
        )
        if unknown := set(plan.by) - columns:
            raise InputError(
                f"--by {min(unknown)}: the data set's columns are {', '.join(sorted(columns))}"
            )

    def _open_demorphers(self, detector: Detector) -> list[tuple[MethodChoice, Demorphing]]:
        plan, demorphers = self.study.plan, []
        for text in dict.fromkeys(USUAL_DEMORPHERS if plan.demorphers is None else plan.demorphers):
            choice = parse_choice(text, DEMORPHERS, {"factor": float})
            check_factor(choice.options.get("factor"))
            run = Demorphing(choice.name, plan.models.get(choice.name), detector, plan.force)
            demorphers.append((choice, run))
            self.study.models[f"demorph {choice.label}"] = run.opened
        return demorphers

    def run(self) -> dict[str, Any]:
        study = self.study
        study.dataset = audited(study.dataset, study.matchers.auditor(), 1 + MOST_PROBES)
        morphs, people = self._morphs()
        bona_fide = calibration.bona_fide_scores(
            study.dataset, study.matchers, min(study.plan.fmr), study.plan.seed
        )
        self._set_thresholds(bona_fide)
        attacks = measure_attacks(study, [*morphs, *attack_sets.unmorphed(morphs)], bona_fide)
        documents = detection.document_table(study, morphs, people)
        quality.measure_quality(study, morphs, documents)
        controls = self._reconstruct(
            [person for person in people if person in study.dataset.photos]
        )
        detected = {name: self._detect_alone(name, documents, controls) for name in self.detectors}
        attempts, recovered = attack_sets.attempt_table(study, morphs), {}
        if self.differential and (attempts["method"] != attack_sets.GENUINE).any():
            detected[DIFFERENTIAL] = attempts = measure_differential(
                study, self.differential, attempts
            )
            recovered = self._demorph(attempts, morphs)
        return outputs.write_all(
            study, morphs, people, outputs.Scores(bona_fide, attacks, detected, recovered)
        )

    def _morphs(self) -> tuple[list[Morph], list[str]]:
        study, plan = self.study, self.study.plan
        people = study.dataset.people_in(plan.split)
        taken = {
            attack_sets.GENUINE,
            attack_sets.NO_MORPH,
            *(choice.label for choice in self.morphers),
        }
        morphs = [
            dataclasses.replace(morph, method=f"{morph.method} (given)")
            if morph.method in taken
            else morph
            for morph in study.dataset.morphs_of(people)
        ]
        if outside := len(study.dataset.morphs) - len(morphs):
            note(
                f"{outside} of the data set's morphs have someone from outside the split; --split all takes them too"
            )
        if self.morphers:
            if plan.pairs:
                pairs = attack_sets.listed_pairs(study.dataset, Path(plan.pairs))
                people = list(
                    dict.fromkeys(person for morph in (*morphs, *pairs) for person in morph.people)
                )
            else:
                pairs = attack_sets.look_alike_pairs(study, people)
            for choice in self.morphers:
                planned = plan_morphs(choice, pairs, list(dict.fromkeys(plan.factors)))
                morphs += draw_morphs(
                    planned, choice, study.models[f"morph {choice.label}"], study.folder / "morphs"
                )
        if not morphs:
            raise InputError(
                f"{study.dataset.label}: has no morphs of the chosen people, and no --method was given"
            )
        return morphs, people

    def _set_thresholds(self, scores: pd.DataFrame) -> None:
        study = self.study
        for judge in study.matchers.members:
            given = (
                calibration.given_for(judge, Path(study.plan.thresholds))
                if study.plan.thresholds
                else None
            )
            if given:
                found = [
                    (given, calibration.threshold_row(judge, given, scores) | {"source": "given"})
                ]
            else:
                found = calibration.thresholds_at(judge, scores, study.plan.fmr)
            study.thresholds[judge.name] = [threshold for threshold, _ in found]
            for _, row in found:
                study.add("thresholds", row)

    def _reconstruct(self, people: list[str]) -> dict[str, pd.DataFrame]:
        """Each method's self-morphs, where they are wanted as detectors' controls or as reconstructions."""
        study = self.study
        wanted = self.morphers if self.detectors or study.plan.inversion else ()
        controls = {
            choice.label: reconstructions.self_morphs(study, choice, people) for choice in wanted
        }
        if study.plan.inversion:
            inverted = {} if study.cache.eye else reconstructions.inversions(study, people)
            tables = {name: ("inversion", table) for name, table in inverted.items()}
            tables |= {
                f"self-morph by {label}": (f"morph {label}", table)
                for label, table in controls.items()
            }
            quality.measure_reconstructions(study, tables)
        return controls

    def _cut(self, detector: str, usual: float) -> float:
        return self.given[detector.lower()].value if detector.lower() in self.given else usual

    def _detect_alone(
        self, name: str, documents: pd.DataFrame, controls: dict[str, pd.DataFrame]
    ) -> pd.DataFrame:
        def scored(table: pd.DataFrame) -> pd.DataFrame:
            opened = self.study.models[f"detector {name}"]
            return table.assign(
                morph_score=detection.single_image_scores(
                    self.study.cache, opened, list(table["document"])
                )
            )

        table, threshold = scored(documents), self._cut(name, single_image.THRESHOLD)
        detection.measure_detector(
            self.study,
            name,
            table,
            threshold,
            {label: scored(rows) for label, rows in controls.items()},
        )
        return table

    def _demorph(self, attempts: pd.DataFrame, morphs: Sequence[Morph]) -> dict[str, pd.DataFrame]:
        """The clean outputs of each demorpher."""
        study, clean = self.study, dict[str, pd.DataFrame]()
        untouched = attempts.assign(output=attempts["document"], taken=0.0)
        restoration.measure_restoration(
            study, untouched, morphs, restoration.NOTHING, restoration.CLEAN
        )
        for choice, run in self.demorphers:
            for corruption in (restoration.CLEAN, *(CORRUPTIONS if study.plan.corruptions else ())):
                table = restoration.demorphed(study, attempts, choice, run, corruption)
                restoration.measure_restoration(study, table, morphs, choice.label, corruption)
                clean.setdefault(choice.label, table)
        return clean
