import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jaxmorph
from jaxmorph.metrics.attacks import per_morph
from jaxmorph.metrics.detection import detection_curve, operating_points
from jaxmorph.metrics.intervals import mean_of, rate_of
from jaxmorph.metrics.rates import ErrorCurve, Threshold
from jaxmorph.metrics.restoration import is_restored, margins
from tests.support.parity import CASES

SCORES = st.lists(st.integers(0, 12), min_size=1, max_size=40).map(
    lambda values: np.array(values, float)
)


def cases(name):
    return pytest.mark.parametrize(
        "case",
        json.loads((CASES / "metrics" / f"{name}.json").read_text())["cases"],
        ids=lambda case: case["name"],
    )


@cases("error_rates")
def test_error_rates_match_the_references(case):
    curve, expected = (
        ErrorCurve.of(np.array(case["negatives"]), np.array(case["positives"])),
        case["expected"],
    )
    for point in expected["lowest"]["at_false_accept"]:
        assert curve.reject_at(point["target"]) == pytest.approx(point["false_reject"], abs=1e-12)
    for point in expected["lowest"]["at_false_reject"]:
        assert curve.accept_at(point["target"]) == pytest.approx(point["false_accept"], abs=1e-12)
    assert curve.area() == pytest.approx(expected["auc"], abs=1e-12)
    assert curve.equal_error_rate() == pytest.approx(expected["eer_interpolated"], abs=1e-9)


@cases("map")
def test_the_map_command_matches_the_map_tool(case, tmp_path, run):
    for system in case["systems"]:
        lines = [
            "\t".join([f"M{m}", f"S{s}", *map(str, tries)])
            for m, morph in enumerate(system["scores"])
            for s, tries in enumerate(morph)
        ]
        (tmp_path / f"{system['name']}.txt").write_text("\r\n".join(lines).replace("None", "nan"))
    (rules := tmp_path / "rules.json").write_text(
        json.dumps({s["name"]: [s["threshold"], s["is_similarity"]] for s in case["systems"]})
    )
    result = json.loads(
        run("metrics", "map", tmp_path, "--thresholds", rules, "--json", "--out", tmp_path).out
    )
    assert (result["map_count"], result["map"]) == (
        case["expected"]["map_count"],
        case["expected"]["map"],
    )
    assert (tmp_path / "MAPCount.txt").read_text().splitlines()[1].split() == [
        "1",
        *map(str, result["map_count"][0]),
    ]


@cases("mmpmr")
def test_mmpmr_matches_mvr(case, tmp_path):
    lines = [
        f"m{m};{m}-{s};{i};{score}"
        for m, morph in enumerate(case["scores"])
        for s, tries in enumerate(morph)
        for i, score in enumerate(tries)
    ]
    (tmp_path / "morphs.csv").write_text("\n".join(lines))
    (tmp_path / "mated.csv").write_text(
        "\n".join(f"{i};1;{i};2;{score}" for i, score in enumerate(case["mated"]))
    )
    for expected in case["expected"]:
        result = jaxmorph.mmpmr(
            tmp_path / "morphs.csv", tmp_path / "mated.csv", threshold=expected["threshold"]
        )
        for name in ("mmpmr", "rmmr"):
            assert (result[name], result[f"{name}_prodavg"]) == pytest.approx(
                (expected[f"{name}_minmax"], expected[f"{name}_prodavg"]), abs=1e-12
            )


@given(SCORES, st.sampled_from([0.001, 0.1, 0.29, 0.5]), st.booleans())
def test_a_threshold_is_the_loosest_that_keeps_its_rate(scores, rate, is_similarity):
    threshold = Threshold.at_rate(scores, rate, is_similarity)
    looser = Threshold(threshold.value - (0.5 if is_similarity else -0.5), is_similarity)
    assert (
        threshold.matches(scores).mean()
        == threshold.achieved_rate
        <= rate
        < looser.matches(scores).mean()
    )
    assert threshold.describe()["too_few_scores"] == (len(scores) < 1 / rate)


@given(SCORES, SCORES)
def test_curves_agree_with_counting_and_weights_with_repeating(negatives, positives):
    curve = ErrorCurve.of(negatives, positives)
    assert curve.area() == pytest.approx((np.sign(positives[:, None] - negatives).mean() + 1) / 2)
    assert curve.equal_error_rate() == pytest.approx(
        1 - ErrorCurve.of(positives, negatives).equal_error_rate()
    )
    weights = [1 + np.arange(len(side)) % 3 for side in (negatives, positives)]
    repeated = ErrorCurve.of(negatives.repeat(weights[0]), positives.repeat(weights[1]))
    np.testing.assert_allclose(
        ErrorCurve.of(negatives, positives, weights).false_accept, repeated.false_accept
    )


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 1), st.booleans()), min_size=1))
def test_the_attack_rates_are_ordered(rows):
    table = pd.DataFrame(rows, columns=["morph", "subject", "match"])
    rates = per_morph(table, table["match"].to_numpy())
    assert (rates["fmmpmr"] <= rates["mmpmr_prodavg"]).all() and (
        rates["mmpmr_prodavg"] <= rates["mmpmr"]
    ).all()


def test_failures_flatter_nothing_and_small_samples_say_so():
    threshold = Threshold(0.5, is_similarity=False)
    restored = is_restored(
        np.array([0.4, 0.4, np.nan, 0.5]), np.array([0.5, np.nan, 0.9, 0.9]), threshold
    )
    assert (
        restored.tolist() == [True, False, False, False]
        and margins(np.array(0.25), threshold) == 0.25
    )
    points = operating_points(detection_curve(np.ones(20), np.array([0.0] * 9 + [np.nan])), 20, 10)
    assert points["bpcer_at_apcer"] == {
        "0.01": None,
        "0.05": pytest.approx(0.1),
        "0.1": pytest.approx(0.1),
    }


def test_intervals_resample_people_not_scores():
    people = np.repeat(np.arange(10), 100)[:, None].repeat(2, 1)
    estimate = mean_of(people[:, 0] < 5, people)
    assert estimate["value"] == 0.5 and estimate["low"] <= 0.25 and estimate["high"] >= 0.75
    assert rate_of(np.ones(1000), people)["low"] == pytest.approx(
        0.6915, abs=1e-4
    )  # ten successes of ten
