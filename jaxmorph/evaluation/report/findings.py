"""An evaluation's results in plain words."""

from collections.abc import Iterator
from typing import Any

from jaxmorph.evaluation.attack_sets import GENUINE, NO_MORPH, title
from jaxmorph.evaluation.calibration import FEWEST_ERRORS, STORED, people_needed
from jaxmorph.evaluation.measures.restoration import CLEAN, NOTHING

Results = dict[str, Any]


def findings(results: Results) -> dict[str, list[str]]:
    return {
        "main": [*_attacks(results), *_restoration(results), *_detection(results)],
        "cautions": list(_cautions(results)),
    }


def _share(estimate: dict[str, Any]) -> str:
    return f"{estimate['value']:.0%} ({estimate['low']:.0%} to {estimate['high']:.0%})"


def _fair(rows: list[dict]) -> list[dict]:
    """The rows of one matcher: the first that helped to train none of their models, if there is one."""
    helped = {row["matcher"] for row in rows if row["matcher_in_loss"]}
    name = next(
        (row["matcher"] for row in rows if row["matcher"] not in helped), rows[0]["matcher"]
    )
    return [row for row in rows if row["matcher"] == name]


def _unscored(row: dict) -> bool:
    return not row["mmpmr"]["count"]


def _attacks(results: Results) -> Iterator[str]:
    for matcher in dict.fromkeys(row["matcher"] for row in results["vulnerability"]):
        rows = [row for row in results["vulnerability"] if row["matcher"] == matcher]
        rows = [row for row in rows if row["fmr"] == rows[0]["fmr"] and not _unscored(row)]
        morphs = sorted(
            (row for row in rows if row["method"] != NO_MORPH),
            key=lambda row: -row["mmpmr"]["value"],
        )
        if not morphs:
            continue
        passing = next(
            row["achieved_rate"] for row in results["thresholds"] if row["name"] == matcher
        )
        at = "" if passing is None else f" (which {100 * passing:.2g}% of these strangers pass)"
        text = f"Under {matcher}{at}, {_share(morphs[0]['mmpmr'])} of {title(morphs[0])} morphs pass for both people"
        if len(morphs) > 1:
            last = morphs[-1]
            text += f", the most of any method; the fewest is {last['mmpmr']['value']:.0%}, of {title(last)} morphs"
        for row in rows:
            if row["method"] == NO_MORPH:
                text += f". An unmorphed photo does so for {row['mmpmr']['value']:.0%} of the pairs"
        yield text + "."


def _restoration(results: Results) -> Iterator[str]:
    clean = [row for row in results.get("restoration", ()) if row["corruption"] == CLEAN]
    if not clean:
        return
    rows, shares = _fair(clean), {}
    for name in dict.fromkeys(row["demorpher"] for row in rows):
        own = [row["accuracy"] for row in rows if row["demorpher"] == name]
        shares[name] = sum(each["value"] * each["count"] for each in own) / sum(
            each["count"] for each in own
        )
    nothing, matcher = shares.pop(NOTHING), rows[0]["matcher"]
    if not shares:
        return
    best = max(shares, key=lambda name: shares[name])
    text = f"Over all morphs, the best demorpher, {best}, recovers the hidden person in {shares[best]:.0%} of "
    text += f"attempts under {matcher}; doing nothing scores {nothing:.0%}."
    for row in results.get("genuine", ()):
        if (row["demorpher"], row["corruption"], row["matcher"]) == (best, CLEAN, matcher):
            text += f" After it, {_share(row['still_match'])} of genuine documents still match their owner."
    yield text


def _detection(results: Results) -> Iterator[str]:
    for detector in dict.fromkeys(row["detector"] for row in results.get("detection", ())):
        rows = [row for row in results["detection"] if row["detector"] == detector]
        worst = max(rows, key=lambda row: row["apcer"]["value"])
        yield (
            f"The {detector} detector flags {_share(worst['bpcer'])} of genuine documents, and misses "
            f"{'at most ' * (len(rows) > 1)}{_share(worst['apcer'])} of morphs ({title(worst)})."
        )
    morphs = [row for row in results.get("verdicts", ()) if row["method"] != GENUINE]
    if any(row["called_undecided"]["value"] for row in morphs):
        worst = max(morphs, key=lambda row: row["called_genuine"]["value"])
        yield (
            "Against a live capture, an undecided morph counts as missed above; the most that are called genuine "
            f"is {_share(worst['called_genuine'])} ({title(worst)})."
        )


def too_few_people(row: dict[str, Any]) -> str:
    """Of a row of thresholds that has `too_few_for`."""
    rate, pairs = row["too_few_for"], row["pairs_of_people"]
    text = f"A false match rate of {100 * rate:g}% takes {people_needed(rate)} named people to set, and these are fewer"
    if row["source"] == STORED:
        return f"{text}, so {row['name']} keeps its stored threshold."
    return (
        f"{text}. {row['name']} has no stored threshold, and the one taken from these {pairs} pairs may let through "
        f"{min(FEWEST_ERRORS / pairs, 1):.1%} of strangers; give yours with --thresholds."
    )


def _unmeasured(results: Results) -> Iterator[str]:
    if left_out := results.get("left_out"):
        counts = "; ".join(f"{row['cause']}: {row['files']}" for row in left_out)
        yield f"Some of the data set's files were left out ({counts}). left-out.csv lists them."
    for matcher in dict.fromkeys(row["matcher"] for row in results["vulnerability"]):
        rows = [
            row
            for row in results["vulnerability"]
            if row["matcher"] == matcher and row["method"] != NO_MORPH
        ]
        rows = [row for row in rows if row["fmr"] == rows[0]["fmr"]]
        if count := sum(row["unmeasured"] for row in rows):
            total = count + sum(row["mmpmr"]["count"] for row in rows)
            yield (
                f"{count} of {total} morphs were not measured under {matcher}, for want of the morph, a probe of "
                "each person or a score. They are in none of its attack rates."
            )
    for row in results.get("score_files", ()):
        if row["missing"] or row["outdated"]:
            yield (
                f"{row['matcher']}'s file lacks {row['missing']} comparisons, and has {row['outdated']} of pictures "
                "that have changed since. They are in no rate."
            )


def _subject(row: dict) -> tuple[str | None, ...]:
    return row.get("method"), row.get("demorpher")


def _cautions(results: Results) -> Iterator[str]:
    rows = [
        row
        for name in ("vulnerability", "restoration", "detection", "inversion")
        for row in results.get(name, ())
    ]
    for row in results["thresholds"]:
        if "too_few_for" in row:
            yield too_few_people(row)
        if (rejected := row["fnmr"]["value"] or 0) > 0.2:
            yield f"{row['name']} rejects {rejected:.0%} of genuine photos, so a low attack rate under it says little."
    for detector in {
        row["detector"] for row in results.get("detection", ()) if row["bpcer"]["low"] > 0.2
    }:
        yield f"The {detector} detector's threshold does not suit these photos; `jaxmorph calibrate` sets one."
    if results["provenance"]["settings"]["probe_sources"]:
        yield "Morphs were probed with the photos that they were made from, which flatters the attack."
    if trained := max(row["trained_people"] for row in rows):
        yield f"A model was trained on people with the names of {trained} of these. Its rows are marked."
    if helpers := sorted({row["matcher"] for row in rows if row.get("matcher_in_loss")}):
        marked = {_subject(row) for row in rows if row.get("matcher_in_loss")}
        unmarked = {_subject(row) for row in rows if row.get("matcher_in_loss") is False}
        judged = " No other matcher judged some of them." if marked - unmarked else ""
        yield f"{' and '.join(helpers)} helped to train or steer some methods, whose rows are marked.{judged}"
    for row in results.get("detection", ()):
        if (control := row.get("self_morphs_flagged")) and control["low"] > row["bpcer"]["high"]:
            yield (
                f"{row['detector']} also flags {control['value']:.0%} of photos that {row['method']} morphed with "
                "themselves: it sees that tool's traces, whether or not there is a second person."
            )
    yield from _unmeasured(results)
    if count := len(results["failures"]):
        yield f"{count} pictures failed. One without a face counts as matching nobody, and as flagged by detectors."
