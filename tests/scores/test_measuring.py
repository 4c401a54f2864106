"""`jaxmorph metrics` gives the clean file's result, or names both readings and the flag that decides."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import jaxmorph
from jaxmorph import InputError
from jaxmorph.scores.layouts import FORMATS
from jaxmorph.scores.reading import read_scores
from jaxmorph.scores.writing import write_scores

STORED = Path(__file__).parents[1] / "stored"
BOB = "bio_ref_subject_id,probe_subject_id,probe_attack_type,score\n"
ATTACKS = (
    "m1\tann\t0.3\nm1\tbo\t0.4\nm2\tann\t0.3\nm2\tcy\t0.7\nm3\tbo\t0.8\nm3\tcy\t0.2\n"  # distances
)
BONA_FIDE = "ann;1;ann;2;0.1\nbo;1;bo;2;0.2\nann;1;bo;2;0.9\nbo;1;ann;2;0.8\n"


@pytest.fixture
def file(tmp_path):
    def file(text, name=None):
        path = tmp_path / (name or f"{len(list(tmp_path.iterdir()))}.csv")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "utf-8")
        return path

    return file


def lines(values, form="{x}"):
    return "".join(form.format(x=x, i=i) + "\n" for i, x in enumerate(values))


@pytest.fixture(scope="module")
def poor_detector():
    random = np.random.default_rng(0)
    return [random.normal(mean, 0.1, 100).round(4).tolist() for mean in (0.55, 0.45)]


@pytest.mark.parametrize(
    "form",
    [
        "p{{i}}.png,{{x}},{0}",
        "{0} {{x}}",
        "{{i}};{{x}}",
        "{{x}}\t{0}\tp{{i}}.png",
        "p{{i}}.png|{{i}}|{{x}}",
    ],
)
def test_labels_and_row_numbers_are_never_the_scores(form, poor_detector, file):
    clean = jaxmorph.mad(*(file(lines(scores)) for scores in poor_detector))
    paths = [
        file(lines(scores, form.format(label)))
        for scores, label in zip(poor_detector, "10", strict=True)
    ]
    assert jaxmorph.mad(*paths) == clean and 0.2 < clean["d_eer"] < 0.4


@pytest.mark.parametrize(
    ("text", "cause", "decided", "scores"),
    [
        (
            "a.png,0.9,0.3\nb.png,0.8,0.1\n",
            "column 2 or 3; give --column",
            {"column": 3},
            [0.3, 0.1],
        ),
        (
            "a.png,0.9,1\nb.png,0.2,0\nc.png,0.7,1\n",
            "column 2 or 3",
            {"column": 2},
            [0.9, 0.2, 0.7],
        ),
        ("file,prob\na.png,0.9\n", "may be a header or a row", {"column": "Prob"}, [0.9]),
        (
            "similarity,distance\n0.9,0.2\n",
            r"1 \(similarity\) or 2 \(distance\)",
            {"column": "distance"},
            [0.2],
        ),
        ("1,85\n1,90\n", "a decimal comma, or a label and a score", {"column": 2}, [85, 90]),
        ("1,85\n1,90\n", "give --column 1", {"column": 1}, [1.85, 1.9]),
        ("0\n0.5\n0.6\n0.7\n", "may be a header or a score", {"form": "plain"}, [0, 0.5, 0.6, 0.7]),
        ("0.5\n-1\n", "--format nist or --format plain", {"form": "nist"}, [0.5, np.nan]),
        (
            "0.5\n0.6\n0.7\n0.2\n2.0\n",
            "line 5 may be the total",
            {"form": "plain"},
            [0.5, 0.6, 0.7, 0.2, 2],
        ),
        ("image,score\na,0.5\n,0.5\n", "line 3 has no name", {"form": "plain"}, [0.5, 0.5]),
        ("score,label\n0.5,1\n0.2,0\n", "may mark both classes", {"form": "plain"}, [0.5, 0.2]),
    ],
)
def test_two_readings_are_named_with_the_flag_that_decides(text, cause, decided, scores, file):
    with pytest.raises(InputError, match=cause):
        read_scores(path := file(text), of="detector")
    assert np.array_equal(
        read_scores(path, of="detector", **decided).table["score"], scores, equal_nan=True
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("image,score\na.png,0.91\nb.png,0.82\nTotal,1.73\n", r"line 4 \('Total'\)"),
        ("threshold;0.5\na.png;0.91\n", r"line 1 \('threshold'\)"),
        ("a.png,0.91\nimage,score\nb.png,0.82\n", "line 1 looks like a row"),
        ("about 0.9\n0.5\n0.4\n", "line 1"),
        ("timeout\n0.5\n0.4\n", "line 1"),
        ("score\n0.5\n#DIV/0!\n", "line 3: '#DIV/0!' is not a number"),
        ("score\n0.5\n1_0\n", "line 3"),
        ("image;score\na;987\nb;1,234\n", "line 3: '1,234' may be 1.234 or 1234"),
        ("image;score\na;987\nb;1.234\n", "line 3: '1.234' may be"),
        ("image;score\na;0,5\nb;1.234\n", "line 3: '1.234' may be"),
        ("image,score\na.png,0,91\n", "line 2 has more than 2 cells"),
        ("image,score\na.png,\n", "only failures"),
    ],
)
def test_no_row_is_dropped_or_counted_on_a_guess(text, cause, file):
    with pytest.raises(InputError, match=cause):
        read_scores(file(text), of="detector")


def test_whole_numbers_may_be_scores_or_samples(run, file):
    whole = file("m1;s1;85;20\nm1;s2;90;30\nm2;s1;75;10\nm2;s3;88;15\n")
    command = "metrics", "mmpmr", whole, "--threshold", 50
    assert "or sample numbers; give --format map" in run(*command, code=2).err
    assert "mmpmr: 1\n" in run(*command, "--format", "map").out
    repeated = file("m1;s1;1;20\nm1;s1;2;90\nm1;s2;1;70\n")
    assert jaxmorph.mmpmr(repeated, threshold=50)["mmpmr_prodavg"] == 0.5


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "m1 s1 n/a 0.42\nm1 s2 0.75 0.66\nm2 s1 0.31 0.22\nm2 s3 0.85 0.95\nm3 s2 0.61 0.42\nm3 s3 0.55 0.65\n",
            (1 / 3, 3, 1),
        ),
        ("m1 s1 0.1 NA\nm1 s2 0.1 NA\nm2 s1 0.9 0.9\nm2 s2 0.9 0.9\n", (0.5, 2, 2)),
        ("m1 s1 NA NA\nm1 s2 NA NA\nm2 s1 0.9 0.9\nm2 s2 0.9 0.9\n", (0.5, 2, 4)),
    ],
)
@pytest.mark.parametrize("separator", "\t;, ")
def test_failed_cells_are_failures_wherever_they_stand(text, expected, separator, file):
    result = jaxmorph.mmpmr(file(text.replace(" ", separator)), threshold=0.5)
    assert (result["mmpmr"], result["morphs"], result["failed_scores"]) == expected


def test_an_empty_last_cell_is_a_failure_or_no_attempt(file):
    path = file("m,a,0.9,0.8\nm,b,0.9,\n")
    with pytest.raises(InputError, match=r"line 2 .*--empty failed or --empty absent"):
        jaxmorph.mmpmr(path, threshold=0.5)
    assert [
        jaxmorph.mmpmr(path, threshold=0.5, empty=each)["fmmpmr"] for each in ("failed", "absent")
    ] == [0, 1]


def test_a_name_is_one_person_however_it_is_spaced_or_accented(file):
    table = read_scores(
        file("Zo\u00eb Li;1;Zoe\u0308\u00a0Li ;2;0.9\nZo\u00eb Li;1;Bo;2;0.1\n")
    ).table
    assert list(table["kind"]) == ["mated", "non-mated"]
    with pytest.raises(InputError, match="'Bo' and 'bo' may be one name or two"):
        read_scores(file("Bo;1;bo;2;0.9\n"))


def test_bobs_files_point_one_way_whether_there_are_one_or_two(file):
    attacks, genuine = "1,1,morph,0.1\n2,2,morph,0.2\n", "1,1,,0.9\n2,2,,0.8\n1,2,,0.0\n"
    one = jaxmorph.mad(file(BOB + attacks + genuine))
    assert jaxmorph.mad(file(BOB + attacks), file(BOB + genuine)) == one and (
        one["auc"],
        one["genuine"],
    ) == (1, 2)
    assert jaxmorph.mad(file("-1 0.1\n-1 0.2\n1 0.9\n1 0.8\n")) == one
    with pytest.raises(InputError, match="--low-means-morph or --high-means-morph"):
        jaxmorph.mad(file(BOB + attacks), file("0.9\n0.8\n"))


def test_bob_measures_two_columns_set_a_threshold(file):
    result = jaxmorph.mmpmr(
        file(ATTACKS), file("1 0.1\n1 0.6\n-1 0.5\n-1 0.9\n-1 0.95\n"), fmr=0.1, distance=True
    )
    assert (result["threshold"]["value"], result["mmpmr"], result["fnmr"]) == (0.5, 1 / 3, 0.5)


def test_a_detectors_direction_is_checked(run, poor_detector, file):
    morphs, genuine = (file(lines(scores)) for scores in poor_detector)
    assert not run("metrics", "mad", morphs, genuine).err
    swapped = run("metrics", "mad", genuine, morphs, "--json")
    assert "--low-means-morph" in swapped.err and json.loads(swapped.out)["auc"] < 0.3
    assert (
        "AUC would be 0.2"
        in run("metrics", "mad", morphs, genuine, "--low-means-morph", code=2).err
    )
    trusted = run(
        "metrics", "mad", morphs, genuine, "--low-means-morph", "--trust-direction", "--json"
    )
    assert json.loads(trusted.out)["auc"] == pytest.approx(json.loads(swapped.out)["auc"])


def test_a_matchers_direction_is_checked(file):
    attacks, bona_fide = file(ATTACKS), file(BONA_FIDE)
    with pytest.raises(InputError, match=r"strangers match better.*--distance"):
        jaxmorph.mmpmr(attacks, bona_fide, threshold=0.5)
    with pytest.raises(InputError, match="the stated direction"):
        jaxmorph.mmpmr(attacks, bona_fide, threshold=0.5, distance=False)
    with pytest.raises(InputError, match="--distance, or --similarity"):
        jaxmorph.mmpmr(attacks, file("a;1;a;2;0.1\nb;1;b;2;0.15\n"), threshold=0.5)
    with pytest.raises(InputError, match="does not say who was compared"):
        jaxmorph.mmpmr(attacks, file("0.1\n0.2\n"), threshold=0.5)
    assert jaxmorph.mmpmr(attacks, bona_fide, threshold=0.5, distance=True)["rmmr"] == 1 / 3


@pytest.mark.parametrize("form", ["map", "mvr", "bob"])
def test_our_own_files_carry_their_direction_through_every_conversion(form, file, tmp_path):
    table = read_scores(file(ATTACKS)).table
    write_scores(
        ours := tmp_path / "ours.txt",
        table.assign(score=(100 * table["score"]).round()),
        "map",
        "distance",
    )
    jaxmorph.convert_scores(ours, converted := tmp_path / "converted", form)
    assert jaxmorph.mmpmr(converted, threshold=50)["mmpmr"] == 1 / 3
    with pytest.raises(InputError, match="says distance but the command says similarity"):
        jaxmorph.mmpmr(converted, threshold=50, distance=False)


@pytest.mark.parametrize("kind", ["attack", "mated", "non-mated", "unlabelled"])
@pytest.mark.parametrize("form", FORMATS)
def test_whatever_is_written_can_be_read(form, kind, tmp_path):
    scores = [0.0, 0.25, 0.25, 0.25, np.nan, 0.75]
    names = {
        "morph": ["Total", "#1", "score", "a b", "", "max"] if kind != "attack" else "Total",
        "subject": "A",
    }
    table = pd.DataFrame(
        {"kind": kind, **names, "other": "A" if kind == "mated" else "a", "score": scores}
    )
    try:
        write_scores(path := tmp_path / "scores", table, form)
    except InputError:
        assert (form, kind) in {("mvr", "unlabelled"), ("bob", "unlabelled")} or (
            form == "map" and kind != "attack"
        )
        return
    back = read_scores(path).table
    assert np.array_equal(back["score"], scores, equal_nan=True)
    assert set(back["kind"]) == {"unlabelled" if form == "nist" else kind}


def test_the_stored_statement_and_a_released_evaluations_files_state_their_direction(file):
    file((STORED / "scores-1.txt.json").read_text(), "dlib.txt.json")
    assert jaxmorph.mmpmr(file(ATTACKS, "dlib.txt"), threshold=0.5)["mmpmr"] == 1 / 3
    file('{"dlib": [0.5, false]}', "run/scores/thresholds.json")
    released = (
        file(ATTACKS, "run/scores/attacks/landmark/dlib.txt"),
        file(BONA_FIDE, "run/scores/bona-fide/dlib.csv"),
    )
    assert [jaxmorph.mmpmr(*released, threshold=0.5)[name] for name in ("mmpmr", "fnmr")] == [
        1 / 3,
        0,
    ]


def test_map_takes_calibrates_file_and_checks_its_systems(run, file, tmp_path):
    folder, thresholds = file(ATTACKS, "systems/dlib.txt").parent, STORED / "thresholds-1.json"
    assert "differential" in thresholds.read_text()
    assert jaxmorph.map_matrix(folder, thresholds) == {
        "map": [[1 / 3]],
        "map_count": [[1]],
        "morphs": 3,
        "systems": ["dlib"],
    }
    mine = file("my notes", "out/MAP.txt")
    command = "metrics", "map", folder, "--thresholds", thresholds, "--out", mine.parent
    assert "--overwrite" in run(*command, code=2).err and mine.read_text() == "my notes"
    run(*command, "--overwrite")
    run(*command)
    both = file('{"dlib": [0.5, false], "other": [0.5, false]}')
    file("".join(reversed(ATTACKS.splitlines(True))), "systems/other.txt")
    assert jaxmorph.map_matrix(folder, both)["map_count"] == [[1, 1]]
    file(ATTACKS.replace("m3\tcy", "m3\tann"), "systems/other.txt")
    with pytest.raises(InputError, match="not list the same morphs and subjects"):
        jaxmorph.map_matrix(folder, both)
