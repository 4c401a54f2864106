"""Fits a matcher's thresholds and the differential detector's rule, for `verdicts.py fit`."""

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from verdict_conditions import AS_TAKEN, HARDSHIPS
from verdict_sets import LFW, sample, stranger_attempts
from verdict_trials import Trials, show, verdict_rates, with_verdicts

from jaxmorph.methods.detect.differential import Detector
from jaxmorph.methods.detect.differential_rules import STRICTEST_AT_AGREEMENT, Rule
from jaxmorph.methods.detect.evidence import EvidenceFeatures
from jaxmorph.methods.matchers import Matcher
from jaxmorph.metrics.rates import Threshold

FALSE_MATCH_RATES = (1e-3, 1e-4, 1e-5)
STRANGERS = 300
FEWEST_MORPHS = 200
HARD_ATTEMPTS = 25  # of each class, under each hardship
SMALL_SET_WEIGHT = 0.5  # London and Caltech are of one sitting, which no real gate is
DECIMALS = 3

# What each threshold may cost on any one set of the fitting people.
FALSE_ALARMS = {"London": 0.0, "Caltech": 0.0, LFW: 0.03}
MISSED_MORPHS = 0.02
MISSED_STRANGERS = 0.02

# What the strict genuine threshold may cost, among the pairs whose detail agrees best.
MISSED_UNEQUAL_MORPHS = 0.1
UNDECIDED_GENUINE = 0.05  # this limit holds where both cannot
STRICT_DECIMALS = 4


def fit(trials: Trials, matcher: Matcher) -> None:
    _print_match_thresholds(trials, matcher)

    table = _fitting_table(trials, matcher)
    weights, bias = _logistic_regression(table)
    regression = Rule(
        weights,
        bias,
        genuine_threshold=0,
        strict_genuine_threshold=0,
        morph_threshold=0,
        stranger_threshold=0,
    )
    table["score"] = [regression.score(evidence.features) for evidence in table["evidence"]]
    rule = regression._replace(
        genuine_threshold=_genuine_threshold(table),
        strict_genuine_threshold=_strict_genuine_threshold(trials, matcher, regression),
        morph_threshold=_morph_threshold(table),
        stranger_threshold=_stranger_threshold(trials, matcher),
    )
    print(f'"{matcher.name}": {rule},')
    show("On the fitting people, %", verdict_rates(with_verdicts(table, Detector(matcher, rule))))


def _print_match_thresholds(trials: Trials, matcher: Matcher) -> None:
    lfw = next(people for people in trials.people if people.name == LFW)
    _, non_mated = trials.bona_fide_scores(lfw, matcher)
    for rate in FALSE_MATCH_RATES:
        threshold = Threshold.at_rate(non_mated, rate, matcher.sign > 0)
        print(
            f"{matcher.name}: {threshold.value:.3f} at a false match rate of {rate:g} "
            f"among {len(lfw.photos)} of LFW's people"
        )


def _fitting_table(trials: Trials, matcher: Matcher) -> pd.DataFrame:
    """Genuine documents and morphs. The small sets are too easy, so they also get hardships."""
    tables = []
    for people in trials.people:
        genuine = trials.genuine[people.name]
        morphs = trials.morphs[people.name]
        attempts = genuine + sample(morphs, max(len(genuine), FEWEST_MORPHS))
        tables.append(trials.evidence_table(people, attempts, matcher))
        if not people.is_large:
            few = sample(genuine, HARD_ATTEMPTS) + sample(morphs, HARD_ATTEMPTS)
            tables += [trials.evidence_table(people, few, matcher, each) for each in HARDSHIPS]
    return pd.concat(tables, ignore_index=True)


def _logistic_regression(table: pd.DataFrame) -> tuple[EvidenceFeatures, float]:
    """It is fitted on standardised features. The weights and bias are for the raw ones."""
    features = np.array([evidence.features for evidence in table["evidence"]])
    mean = features.mean(0)
    spread = features.std(0)
    row_weights = np.where(table["set"] == LFW, 1, SMALL_SET_WEIGHT)
    model = LogisticRegression()
    model.fit((features - mean) / spread, table["truth"] == "morph", row_weights)

    weights = np.round(model.coef_[0] / spread, DECIMALS)
    bias = float(model.intercept_[0] - mean @ weights)
    return EvidenceFeatures(*weights.tolist()), round(bias, DECIMALS)


def _genuine_threshold(table: pd.DataFrame) -> float:
    scores_by_set = table[table["truth"] == "morph"].groupby("set")["score"]
    return round(float(scores_by_set.quantile(MISSED_MORPHS).min()), DECIMALS)


def _strict_genuine_threshold(trials: Trials, matcher: Matcher, regression: Rule) -> float:
    """It is set on London and Caltech, since LFW has next to no photos that agree so well."""
    tables = []
    for people in trials.people:
        if not people.is_large:
            attempts = trials.genuine[people.name] + trials.unequal_morphs(people)
            tables.append(trials.evidence_table(people, attempts, matcher))
    table = pd.concat(tables, ignore_index=True)
    table["score"] = [regression.score(evidence.features) for evidence in table["evidence"]]
    table["agreement"] = [evidence.uncapped_agreement for evidence in table["evidence"]]

    scores = table[table["agreement"] >= STRICTEST_AT_AGREEMENT].groupby("truth")["score"]
    for_morphs = scores.quantile(MISSED_UNEQUAL_MORPHS)["morph"]
    for_genuine = scores.quantile(1 - UNDECIDED_GENUINE)["genuine"]
    return round(float(max(for_morphs, for_genuine)), STRICT_DECIMALS)


def _morph_threshold(table: pd.DataFrame) -> float:
    genuine = table[(table["truth"] == "genuine") & (table["condition"] == AS_TAKEN)]
    highest = max(
        genuine.loc[genuine["set"] == name, "score"].quantile(1 - rate)
        for name, rate in FALSE_ALARMS.items()
    )
    # Rounded up, so that the document that set it stays unflagged.
    return float(np.ceil(highest * 10**DECIMALS) / 10**DECIMALS)


def _stranger_threshold(trials: Trials, matcher: Matcher) -> float:
    is_similarity = matcher.sign > 0
    values = []
    for people in trials.people:
        table = trials.evidence_table(people, stranger_attempts(people, STRANGERS), matcher)
        scores = np.array([evidence.match_score for evidence in table["evidence"]])
        values.append(Threshold.at_rate(scores, MISSED_STRANGERS, is_similarity).value)
    strictest = max(values) if is_similarity else min(values)
    return round(float(strictest), DECIMALS)
