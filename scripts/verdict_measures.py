"""The tables that `verdicts.py measure` prints: matching, detection, restoration and the search."""

import functools

import numpy as np
import pandas as pd
from verdict_conditions import AS_TAKEN, HARDSHIPS, MIRRORED, SIDE_LIGHT, under
from verdict_sets import LARGE_SHARE, LFW, Attempt, People, sample, stranger_attempts
from verdict_trials import Trials, show, verdict_rates, with_verdicts

from jaxmorph.faces.finding.landmarks import Face, find_face
from jaxmorph.imaging.ranges import to_bytes
from jaxmorph.methods.demorph.pipeline import Demorphing
from jaxmorph.methods.detect.differential import Detector
from jaxmorph.methods.detect.tracing import Enrolled, Tracer
from jaxmorph.methods.matchers import Matcher
from jaxmorph.metrics.detection import detection_curve
from jaxmorph.metrics.rates import Threshold

SMALLEST_GROUP = 4
GALLERY_SIZE = 1000
RANKS = (1, 5)
WEEKS_APART_COSINE = 0.68  # by SFace; most genuine studio photos from weeks apart are more alike

# The most attempts of each class that are taken from each set.
STRANGERS = 150
MIRRORED_ATTEMPTS = 100
HARD_ATTEMPTS = 20
RESTORED_ATTEMPTS = 160
HARD_RESTORED_ATTEMPTS = 30
TRACED_ATTEMPTS = 200


def measure_matching(trials: Trials, matcher: Matcher, all_london: People) -> None:
    """Error rates at the stored threshold, which none of London's people helped to set."""
    assert matcher.threshold is not None
    threshold = Threshold(matcher.threshold, matcher.sign > 0)
    rows = {}
    for people in [*trials.people, all_london, *_groups_of(all_london)]:
        mated, non_mated = trials.bona_fide_scores(people, matcher)
        false_matches = threshold.matches(non_mated)
        rows[people.name] = {
            "people": len(people.photos),
            "FMR %": 100 * false_matches.mean(),
            "false matches": false_matches.sum(),
            "of": len(non_mated),
            "FNMR %": 100 * (1 - threshold.matches(mated).mean()),
        }
    show(f"{matcher.name} at {threshold.value}", pd.DataFrame.from_dict(rows, "index"), decimals=3)


def _groups_of(people: People) -> list[People]:
    groups = {
        group: People(f"{people.name}, {group}", {}) for group in sorted(people.groups.values())
    }
    for person, photos in people.photos.items():
        groups[people.groups[person]].photos[person] = photos
    return [group for group in groups.values() if len(group.photos) >= SMALLEST_GROUP]


def measure_detection(trials: Trials, detector: Detector) -> None:
    table = with_verdicts(_detection_table(trials, detector.matcher), detector)
    is_hard = table["condition"].isin(HARDSHIPS)
    show(f"Verdicts by {detector.matcher.name}, %", verdict_rates(table[~is_hard]))
    show("On London and Caltech together", verdict_rates(table[is_hard], ("condition", "truth")))

    as_taken = table[(table["condition"] == AS_TAKEN) & (table["truth"] != "stranger")]
    show("By method", verdict_rates(as_taken[as_taken["truth"] == "morph"], ("set", "kind")))

    is_lfw = as_taken["set"] == LFW
    for name, rows in (("London and Caltech", as_taken[~is_lfw]), (LFW, as_taken[is_lfw])):
        is_morph = (rows["truth"] == "morph").to_numpy()
        match_scores = np.array([evidence.match_score for evidence in rows["evidence"]])
        own = _equal_error_rate(rows["score"].to_numpy(), is_morph)
        baseline = _equal_error_rate(-detector.matcher.sign * match_scores, is_morph)
        print(f"D-EER on {name}: {own:.1%}; of the matcher's bare score, {baseline:.1%}")


def measure_unequal_shares(trials: Trials, detector: Detector) -> None:
    """What the strict genuine threshold gains on morphs, and costs on genuine documents."""
    tables = []
    for people in trials.people:
        attempts = trials.genuine[people.name] + trials.unequal_morphs(people)
        tables.append(trials.evidence_table(people, attempts, detector.matcher))
    table = pd.concat(tables, ignore_index=True)

    if detector.matcher.kind == "sface":
        cosines = np.array([evidence.match_score for evidence in table["evidence"]])
        is_lfw_genuine = (table["set"] == LFW) & (table["truth"] == "genuine")
        most_alike = table[is_lfw_genuine & (cosines > WEEKS_APART_COSINE)]
        table = pd.concat([table, most_alike.assign(set="LFW, most alike")], ignore_index=True)

    lenient_rule = detector.rule._replace(strict_genuine_threshold=detector.rule.genuine_threshold)
    lenient = Detector(detector.matcher, lenient_rule)
    for title, each in (("with", detector), ("without", lenient)):
        rates = verdict_rates(with_verdicts(table, each), ("set", "truth"))
        show(f"Morphs at share {LARGE_SHARE}, {title} the strict genuine threshold, %", rates)


def _detection_table(trials: Trials, matcher: Matcher) -> pd.DataFrame:
    tables = []
    for people in trials.people:
        genuine = trials.genuine[people.name]
        morphs = trials.morphs[people.name]
        attempts = {
            AS_TAKEN: genuine + morphs + stranger_attempts(people, STRANGERS),
            MIRRORED: sample(genuine, MIRRORED_ATTEMPTS) + sample(morphs, MIRRORED_ATTEMPTS),
        }
        if not people.is_large:
            few = sample(genuine, HARD_ATTEMPTS) + sample(morphs, HARD_ATTEMPTS)
            attempts |= dict.fromkeys(HARDSHIPS, few)
        for condition, chosen in attempts.items():
            tables.append(trials.evidence_table(people, chosen, matcher, condition))
    return pd.concat(tables, ignore_index=True)


def _equal_error_rate(morph_scores: np.ndarray, is_morph: np.ndarray) -> float:
    return detection_curve(morph_scores[is_morph], morph_scores[~is_morph]).equal_error_rate()


def measure_restoration(trials: Trials, detector: Detector) -> None:
    """A restored face matches the accomplice's document and not the live capture.

    Beside the demorpher's rate stand those of doing nothing, and of the accomplice's own photo,
    which a perfect demorpher would give. A failure counts against all three.
    """
    demorphing = Demorphing("landmark", None, detector, force=False)
    rows = {}
    for people in trials.people:
        sizes = {AS_TAKEN: RESTORED_ATTEMPTS}
        if not people.is_large:
            sizes |= dict.fromkeys((MIRRORED, SIDE_LIGHT), HARD_RESTORED_ATTEMPTS)
        for condition, size in sizes.items():
            attempts = sample(trials.morphs[people.name], size)
            groups = [(each.document, each.live, people.document(each.other)) for each in attempts]
            outcome_of = functools.partial(_restoration_outcome, trials, demorphing, condition)
            outcomes = trials.on_faces(outcome_of, groups, "Demorphing")

            table = pd.DataFrame([outcome or {} for outcome in outcomes])
            factors = table.pop("factor")
            rows[people.name, condition] = {
                **(100 * table.fillna(0).mean()).to_dict(),
                "median factor %": 100 * factors[factors > 0].median(),
                "attempts": len(outcomes),
                "failed": outcomes.count(None),
            }
    title = f"Restored when {detector.matcher.name} steers, % by each matcher"
    show(title, pd.DataFrame.from_dict(rows, "index"))


def _restoration_outcome(
    trials: Trials,
    demorphing: Demorphing,
    condition: str,
    document: Face,
    live: Face,
    accomplice: Face,
) -> dict[str, float]:
    """The factor, and 1 or 0 for whether each picture counts as restored by each matcher."""
    result = demorphing(*under(condition, document, live), factor=None)
    pictures = {
        "output": find_face(to_bytes(result.image), document.label),
        "nothing": document,
        "perfect": accomplice,
    }
    outcome = {"factor": result.factor or 0.0}
    for matcher in trials.matchers.values():
        accomplice_reference = matcher.embed(accomplice)
        live_reference = matcher.embed(live)
        for name, face in pictures.items():
            probe = matcher.embed(face)
            is_accomplice = matcher.compare(probe, accomplice_reference).match
            is_criminal = matcher.compare(probe, live_reference).match
            outcome[f"{matcher.name}: {name}"] = float(bool(is_accomplice) and not is_criminal)
    return outcome


def measure_search(trials: Trials, detector: Detector) -> None:
    rows = []
    for people in trials.people:
        tracer = Tracer(_gallery_of(trials, people, detector.matcher), detector)
        morphs = sample(trials.morphs[people.name], TRACED_ATTEMPTS)
        genuine = trials.genuine[people.name]
        # A live capture that is the enrolled photo would hide the search's false alarms.
        enrolled = set(tracer.gallery.paths)
        unenrolled = [attempt for attempt in genuine if attempt.live not in enrolled]

        for with_live, bona_fide in ((True, unenrolled), (False, genuine)):
            attempts = morphs + sample(bona_fide, TRACED_ATTEMPTS)
            rows += _search_rows(trials, people, tracer, attempts, with_live)

    table = pd.DataFrame(rows)
    ranks = table.groupby(["condition", "set", "truth"])[[f"rank {rank}" for rank in RANKS]].mean()
    show(f"Traced by {detector.matcher.name}, %", verdict_rates(table).join(ranks))


def _gallery_of(trials: Trials, people: People, matcher: Matcher) -> Enrolled:
    """All presenters, by a photo that is in no document, and others up to `GALLERY_SIZE`."""
    presenters = people.presenters
    others = [person for person in people.photos if person not in presenters]
    subjects = (presenters + others)[:GALLERY_SIZE]
    paths = [people.photos[person][-1] for person in subjects]
    return Enrolled(subjects, paths, trials.embeddings(matcher, paths).astype(np.float32), matcher)


def _search_rows(
    trials: Trials, people: People, tracer: Tracer, attempts: list[Attempt], with_live: bool
) -> list[dict[str, object]]:
    top = max(RANKS) + 1  # since the criminal may be among them
    if with_live:
        search = functools.partial(tracer, top=top)
        groups = [[attempt.document, attempt.live] for attempt in attempts]
    else:
        search = functools.partial(tracer, live=None, top=top)
        groups = [[attempt.document] for attempt in attempts]

    rows = []
    for attempt, trace in zip(attempts, trials.on_faces(search, groups, "Tracing"), strict=True):
        subjects = [candidate.subject for candidate in trace.candidates] if trace else []
        if attempt.truth == "morph" and not with_live:
            # Nothing tells the two contributors apart, so the criminal's place does not count.
            subjects = [subject for subject in subjects if subject != attempt.presenter]
        row: dict[str, object] = {
            "condition": "document and capture" if with_live else "document alone",
            "set": people.name,
            "truth": attempt.truth,
            "verdict": trace.verdict if trace else "refused",
        }
        for rank in RANKS:
            row[f"rank {rank}"] = 100 * (attempt.other in subjects[:rank])
        rows.append(row)
    return rows
