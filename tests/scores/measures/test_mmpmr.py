"""`jaxmorph metrics mmpmr` agrees with mvr, loses no attempt, and checks the direction."""

import json
from pathlib import Path

import pytest

import jaxmorph
from jaxmorph import InputError
from tests.support.parity import CASES

REFERENCES = json.loads((CASES / "metrics/mmpmr.json").read_text())["cases"]
STORED = Path(__file__).parents[2] / "stored"

BONA_FIDE_DISTANCES = "ann;1;ann;2;0.1\nbo;1;bo;2;0.2\nann;1;bo;2;0.9\nbo;1;ann;2;0.8\n"
BOB = """\
probe_subject_id,bio_ref_subject_id,probe_attack_type,probe_template_id,score
a,a,,p,0.9
a,b,,p,0.1
a,a,morph,m,0.7
"""
FIRST_ATTEMPT_FAILED = """\
m1 s1 n/a 0.42
m1 s2 0.75 0.66
m2 s1 0.31 0.22
m2 s3 0.85 0.95
m3 s2 0.61 0.42
m3 s3 0.55 0.65
"""


def mvr_lines(morphs):
    for morph, contributors in enumerate(morphs):
        for contributor, attempts in enumerate(contributors):
            for attempt, score in enumerate(attempts):
                yield f"m{morph};{morph}-{contributor};{attempt};{score}\n"


@pytest.mark.parametrize("case", REFERENCES, ids=lambda case: case["name"])
def test_the_rates_match_mvrs(case, file):
    attacks = file("".join(mvr_lines(case["scores"])))
    mated = file("".join(f"{i};1;{i};2;{score}\n" for i, score in enumerate(case["mated"])))

    for expected in case["expected"]:
        result = jaxmorph.mmpmr(attacks, mated, threshold=expected["threshold"])
        for name in ("mmpmr", "rmmr"):
            prodavg = f"{name}_prodavg"
            assert result[name] == pytest.approx(expected[f"{name}_minmax"], abs=1e-12)
            assert result[prodavg] == pytest.approx(expected[prodavg], abs=1e-12)


def test_the_command_takes_a_threshold_or_sets_one(run, file):
    scores = file(BOB + "b,b,morph,m,0.2\n")
    assert json.loads(run("metrics", "mmpmr", scores, "--fmr", 0.1, "--json").out)["mmpmr"] == 1
    assert "mmpmr: 0\n" in run("metrics", "mmpmr", scores, "--threshold", 0.2).out


def test_a_morph_scored_against_one_person_is_refused(run, file):
    assert "one person only" in run("metrics", "mmpmr", file(BOB), "--threshold", 0.5, code=2).err


def test_whole_numbers_may_be_scores_or_samples(run, file):
    scores = file("m1;s1;85;20\nm1;s2;90;30\nm2;s1;75;10\nm2;s3;88;15\n")
    command = ["metrics", "mmpmr", scores, "--threshold", 50]
    assert "or sample numbers; give --format map" in run(*command, code=2).err
    assert "mmpmr: 1\n" in run(*command, "--format", "map").out

    # Only samples explain two lines for one morph and subject.
    samples = file("m1;s1;1;20\nm1;s1;2;90\nm1;s2;1;70\n")
    assert jaxmorph.mmpmr(samples, threshold=50)["mmpmr_prodavg"] == 0.5


@pytest.mark.parametrize(
    ("text", "mmpmr", "morphs", "failed_scores"),
    [
        (FIRST_ATTEMPT_FAILED, 1 / 3, 3, 1),
        ("m1 s1 0.1 NA\nm1 s2 0.1 NA\nm2 s1 0.9 0.9\nm2 s2 0.9 0.9\n", 0.5, 2, 2),
        ("m1 s1 NA NA\nm1 s2 NA NA\nm2 s1 0.9 0.9\nm2 s2 0.9 0.9\n", 0.5, 2, 4),
    ],
)
@pytest.mark.parametrize("separator", "\t;, ")
def test_failed_cells_count_wherever_they_stand(
    text, mmpmr, morphs, failed_scores, separator, file
):
    result = jaxmorph.mmpmr(file(text.replace(" ", separator)), threshold=0.5)
    assert result["mmpmr"] == mmpmr
    assert result["morphs"] == morphs
    assert result["failed_scores"] == failed_scores


def test_an_empty_last_cell_is_a_failure_or_no_attempt(file):
    path = file("m,a,0.9,0.8\nm,b,0.9,\n")
    with pytest.raises(InputError, match=r"line 2 .*--empty failed or --empty absent"):
        jaxmorph.mmpmr(path, threshold=0.5)
    assert jaxmorph.mmpmr(path, threshold=0.5, empty="failed")["fmmpmr"] == 0
    assert jaxmorph.mmpmr(path, threshold=0.5, empty="absent")["fmmpmr"] == 1


def test_bob_measures_two_columns_set_a_threshold(attack_distances, file):
    bona_fide = file("1 0.1\n1 0.6\n-1 0.5\n-1 0.9\n-1 0.95\n")
    result = jaxmorph.mmpmr(file(attack_distances), bona_fide, fmr=0.1, distance=True)
    assert result["threshold"]["value"] == 0.5
    assert result["mmpmr"] == 1 / 3
    assert result["fnmr"] == 0.5


@pytest.mark.parametrize(
    ("bona_fide", "distance", "cause"),
    [
        (BONA_FIDE_DISTANCES, None, r"strangers match better.*--distance"),
        (BONA_FIDE_DISTANCES, False, "the stated direction"),
        ("a;1;a;2;0.1\nb;1;b;2;0.15\n", None, "--distance, or --similarity"),
        ("0.1\n0.2\n", None, "does not say who was compared"),
    ],
)
def test_distances_are_not_taken_for_similarities(
    bona_fide, distance, cause, attack_distances, file
):
    with pytest.raises(InputError, match=cause):
        jaxmorph.mmpmr(file(attack_distances), file(bona_fide), threshold=0.5, distance=distance)


@pytest.mark.parametrize("name", ["scores.txt", "dlib.txt", "sface.txt"])
def test_without_a_flag_or_a_statement_high_scores_match(name, file):
    assert jaxmorph.mmpmr(file("m\ta\t0.6\nm\tb\t0.7\n", name), threshold=0.5)["mmpmr"] == 1


@pytest.mark.parametrize(
    ("name", "text", "mmpmr"),
    [
        ("dlib.txt", "0-a_b\ta\t0.3\n0-a_b\tb\t0.4\n", 1),  # copied out of a released evaluation
        ("sface.txt", "0-a_b\ta\t0.3\n0-a_b\tb\t0.4\n", 0),
        ("named.csv", "morph,subject,distance\nm,a,0.3\nm,b,0.4\n", 1),
    ],
)
def test_morphs_scores_alone_may_show_their_direction(name, text, mmpmr, file):
    assert jaxmorph.mmpmr(file(text, name), threshold=0.5)["mmpmr"] == mmpmr


def test_the_flag_says_that_they_are_distances(attack_distances, file):
    paths = [file(attack_distances), file(BONA_FIDE_DISTANCES)]
    assert jaxmorph.mmpmr(*paths, threshold=0.5, distance=True)["rmmr"] == 1 / 3


def test_a_stored_statement_gives_the_direction(attack_distances, file):
    file((STORED / "scores-1.txt.json").read_text(), "dlib.txt.json")
    assert jaxmorph.mmpmr(file(attack_distances, "dlib.txt"), threshold=0.5)["mmpmr"] == 1 / 3


def test_a_released_evaluations_thresholds_give_the_direction(attack_distances, file):
    file('{"dlib": [0.5, false]}', "run/scores/thresholds.json")
    attacks = file(attack_distances, "run/scores/attacks/landmark/dlib.txt")
    bona_fide = file(BONA_FIDE_DISTANCES, "run/scores/bona-fide/dlib.csv")

    result = jaxmorph.mmpmr(attacks, bona_fide, threshold=0.5)
    assert result["mmpmr"] == 1 / 3
    assert result["fnmr"] == 0
