"""Puts an evaluation's results into sentences."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from jaxmorph.evaluation.attack_sets import GENUINE, NO_MORPH, title
from jaxmorph.evaluation.measures.restoration import CLEAN, NOTHING
from jaxmorph.evaluation.results import EvaluationResults, Findings, ResultRow
from jaxmorph.evaluation.scoring.thresholds import FEWEST_ERRORS, STORED, people_needed
from jaxmorph.metrics.intervals import IntervalEstimate

# A matcher or detector that rejects more of the bona fide photos than this gets a caution.
MOST_REJECTED = 0.2


def findings(results: EvaluationResults, failed_pictures: int) -> Findings:
    main = [*_attacks(results), *_restoration(results), *_detection(results)]
    cautions = [*_threshold_cautions(results), *_bias_cautions(results), *_gap_cautions(results)]
    if failed_pictures:
        cautions.append(
            f"{failed_pictures} pictures failed. "
            "One without a face counts as matching nobody, and as flagged by detectors."
        )
    return Findings(main=main, cautions=cautions)


def too_few_people(row: Mapping[str, Any]) -> str:
    """The caution for a row of thresholds that has `too_few_for`."""
    rate = row["too_few_for"]
    opening = (
        f"A false match rate of {100 * rate:g}% takes {people_needed(rate)} named people to set, "
        "and these are fewer"
    )
    if row["source"] == STORED:
        return f"{opening}, so {row['name']} keeps its stored threshold."

    pairs = row["pairs_of_people"]
    highest_rate = min(FEWEST_ERRORS / pairs, 1)
    return (
        f"{opening}. {row['name']} has no stored threshold, and the one taken from these {pairs} "
        f"pairs may let through {highest_rate:.1%} of strangers; give yours with --thresholds."
    )


def _percent(rate: IntervalEstimate) -> str:
    return f"{rate['value']:.0%} ({rate['low']:.0%} to {rate['high']:.0%})"


def _grouped(rows: Iterable[ResultRow], column: str) -> dict[str, list[ResultRow]]:
    groups: dict[str, list[ResultRow]] = {}
    for row in rows:
        groups.setdefault(row[column], []).append(row)
    return groups


def _attacks_by_matcher(results: EvaluationResults) -> dict[str, list[ResultRow]]:
    """Each matcher's rows of `vulnerability` at its main threshold, which is its first."""
    return {
        matcher: [row for row in rows if row["fmr"] == rows[0]["fmr"]]
        for matcher, rows in _grouped(results["vulnerability"], "matcher").items()
    }


# The main findings.


def _attacks(results: EvaluationResults) -> Iterator[str]:
    for matcher, rows in _attacks_by_matcher(results).items():
        measured = [row for row in rows if row["mmpmr"]["count"]]
        baselines = [row for row in measured if row["method"] == NO_MORPH]
        morphs = [row for row in measured if row["method"] != NO_MORPH]
        if not morphs:
            continue
        morphs.sort(key=lambda row: -row["mmpmr"]["value"])
        strongest = morphs[0]
        weakest = morphs[-1]

        text = f"Under {matcher}"
        fmr = next(row["achieved_rate"] for row in results["thresholds"] if row["name"] == matcher)
        if fmr is not None:
            text += f" (which {100 * fmr:.2g}% of these strangers pass)"
        text += f", {_percent(strongest['mmpmr'])} of {title(strongest)} morphs"
        text += " pass for both people"
        if len(morphs) > 1:
            text += f", the most of any method; the fewest is {weakest['mmpmr']['value']:.0%}"
            text += f", of {title(weakest)} morphs"
        for baseline in baselines:
            text += f". An unmorphed photo does so for {baseline['mmpmr']['value']:.0%} of pairs"
        yield text + "."


def _restoration(results: EvaluationResults) -> Iterator[str]:
    clean = [row for row in results.get("restoration", ()) if row["corruption"] == CLEAN]
    if not clean:
        return
    by_matcher = _grouped(clean, "matcher")
    matcher = _fairest_matcher(by_matcher)
    accuracies = {
        demorpher: _pooled([row["accuracy"] for row in rows])
        for demorpher, rows in _grouped(by_matcher[matcher], "demorpher").items()
    }
    baseline = accuracies.pop(NOTHING, None)
    if baseline is None or not accuracies:
        return

    best = max(accuracies, key=lambda demorpher: accuracies[demorpher])
    text = (
        f"Over all morphs, the best demorpher, {best}, recovers the hidden person in "
        f"{accuracies[best]:.0%} of attempts under {matcher}; doing nothing scores {baseline:.0%}."
    )
    for row in results.get("genuine", ()):
        if row["demorpher"] == best and row["corruption"] == CLEAN and row["matcher"] == matcher:
            still_match = _percent(row["still_match"])
            text += f" After it, {still_match} of genuine documents still match their owner."
    yield text


def _fairest_matcher(rows_by_matcher: Mapping[str, list[ResultRow]]) -> str:
    """The first matcher that helped to train none of the methods, or else simply the first."""
    for matcher, rows in rows_by_matcher.items():
        if not any(row["matcher_in_loss"] for row in rows):
            return matcher
    return next(iter(rows_by_matcher))


def _pooled(rates: list[dict[str, float]]) -> float:
    """One rate over all the trials of several."""
    successes = sum(rate["value"] * rate["count"] for rate in rates)
    return successes / sum(rate["count"] for rate in rates)


def _detection(results: EvaluationResults) -> Iterator[str]:
    for detector, rows in _grouped(results.get("detection", ()), "detector").items():
        worst = max(rows, key=lambda row: row["apcer"]["value"])
        text = (
            f"The {detector} detector flags {_percent(worst['bpcer'])} of genuine documents, "
            f"and misses {_percent(worst['apcer'])} of {title(worst)} morphs"
        )
        yield f"{text}, the most of any method." if len(rows) > 1 else f"{text}."

    verdicts = [row for row in results.get("verdicts", ()) if row["method"] != GENUINE]
    if any(row["called_undecided"]["value"] for row in verdicts):
        worst = max(verdicts, key=lambda row: row["called_genuine"]["value"])
        yield (
            "Against a live capture, an undecided morph counts as missed above; the most that are "
            f"called genuine is {_percent(worst['called_genuine'])} ({title(worst)})."
        )


# The cautions.


def _threshold_cautions(results: EvaluationResults) -> Iterator[str]:
    for threshold in results["thresholds"]:
        if "too_few_for" in threshold:
            yield too_few_people(threshold)
        fnmr = threshold["fnmr"]["value"]
        if fnmr is not None and fnmr > MOST_REJECTED:
            yield (
                f"{threshold['name']} rejects {fnmr:.0%} of genuine photos, "
                "so a low attack rate under it says little."
            )

    for detector, rows in _grouped(results.get("detection", ()), "detector").items():
        if any(row["bpcer"]["low"] > MOST_REJECTED for row in rows):
            yield (
                f"The {detector} detector's threshold does not suit these photos; "
                "`jaxmorph calibrate` sets one."
            )


def _bias_cautions(results: EvaluationResults) -> Iterator[str]:
    """What may make a figure look better than it would be in use."""
    if results["provenance"]["settings"]["probe_sources"]:
        yield "Morphs were probed with their own source photos, which flatters the attack."

    rows = [
        *results["vulnerability"],
        *results.get("restoration", ()),
        *results.get("detection", ()),
        *results.get("inversion", ()),
    ]
    trained = max(row["trained_people"] for row in rows)
    if trained:
        yield (
            f"A model was trained on people with the names of {trained} of these. "
            "Its rows are marked."
        )

    yield from _matcher_in_loss_caution([row for row in rows if "matcher_in_loss" in row])

    for row in results.get("detection", ()):
        control = row.get("self_morphs_flagged")
        if control and control["count"] and control["low"] > row["bpcer"]["high"]:
            yield (
                f"{row['detector']} also flags {control['value']:.0%} of photos that "
                f"{row['method']} morphed with themselves: it sees that tool's traces, whether or "
                "not there is a second person."
            )


def _matcher_in_loss_caution(rows: list[ResultRow]) -> Iterator[str]:
    def methods_of(row: ResultRow) -> tuple[str | None, str | None]:
        return row.get("method"), row.get("demorpher")

    marked = [row for row in rows if row["matcher_in_loss"]]
    if not marked:
        return
    matchers = " and ".join(sorted({row["matcher"] for row in marked}))
    text = f"{matchers} helped to train or steer some methods, whose rows are marked."

    measured_fairly = {methods_of(row) for row in rows if not row["matcher_in_loss"]}
    if any(methods_of(row) not in measured_fairly for row in marked):
        text += " No other matcher judged some of them."
    yield text


def _gap_cautions(results: EvaluationResults) -> Iterator[str]:
    """What is in no figure."""
    if results["left_out"]:
        counts = "; ".join(f"{row['cause']}: {row['files']}" for row in results["left_out"])
        yield f"Some of the data set's files were left out ({counts}). left-out.csv lists them."

    for matcher, rows in _attacks_by_matcher(results).items():
        morphs = [row for row in rows if row["method"] != NO_MORPH]
        unmeasured = sum(row["unmeasured"] for row in morphs)
        measured = sum(row["mmpmr"]["count"] for row in morphs)
        if unmeasured:
            yield (
                f"{unmeasured} of {unmeasured + measured} morphs were not measured under "
                f"{matcher}, for want of the morph, a probe of each person or a score. They are in "
                "none of its attack rates."
            )

    for row in results["score_files"]:
        if row["missing"] or row["outdated"]:
            yield (
                f"{row['matcher']}'s file lacks {row['missing']} comparisons, and has "
                f"{row['outdated']} of pictures that have changed since. They are in no rate."
            )
