"""A score file gives the clean file's scores, or a message with both readings and the flag."""

import contextlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaxmorph import InputError
from jaxmorph.scores.reading import read_scores
from jaxmorph.scores.vocabulary import FORMATS

MVR = "m1;001;a;0.75\nm1;002;a;0.5\nm2;001;a;0.625\nm2;003;a;nan\n"
BOB = """\
probe_subject_id,bio_ref_subject_id,probe_attack_type,probe_template_id,score
001,001,,p,0.9
001,1,,p,0.1
001,001,morph,m,0.7
002,002,morph,m,0.2
"""
WAYS_OF_SAVING = {
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "tabs": lambda text: text.replace(",", "\t").replace(";", "\t"),
    "title and empty lines": lambda text: "Scores of May 2026\n\n" + text.replace("\n", "\n\n"),
    "empty last row": lambda text: text + (";;;\n" if ";" in text else ",,,,\n"),
    "header in words": lambda text: text.replace("score", "Score").replace("probe_s", "PROBE S"),
}


def assert_scores(score_file, expected):
    np.testing.assert_array_equal(score_file.table["score"], expected)


@pytest.mark.parametrize(
    ("text", "form", "kinds", "scores"),
    [
        (MVR, "mvr", {"attack"}, [0.75, 0.5, 0.625, np.nan]),
        (BOB, "bob", {"mated", "non-mated", "attack"}, [0.9, 0.1, 0.7, 0.2]),
        ("a a x.png 0.9\na b y.png 0.1\n", "bob", {"mated", "non-mated"}, [0.9, 0.1]),
        ("m\ta\t0.5\t0.25\nm\tb\t0,75\n", "map", {"attack"}, [0.5, 0.25, 0.75]),
        ("0,5\n0,25\n", "plain", {"unlabelled"}, [0.5, 0.25]),
        ("sep=,\n0.5\n0.25\n", "plain", {"unlabelled"}, [0.5, 0.25]),
        ('""\n0.5\n""\n0.25\n', "plain", {"unlabelled"}, [np.nan, 0.5, np.nan, 0.25]),
        (
            "image isMorph score returnCode\na 1 0.9 0\nb 0 -1 0\nc 0 0 4\n",
            "nist",
            {"unlabelled"},
            [0.9, np.nan, np.nan],
        ),
    ],
)
def test_each_format_is_recognised(text, form, kinds, scores, file):
    score_file = read_scores(file(text))
    assert score_file.form == form
    assert set(score_file.table["kind"]) == kinds
    assert_scores(score_file, scores)


def test_a_name_keeps_its_zeros(file):
    table = read_scores(file(BOB)).table
    assert list(table["subject"]) == ["001", "1", "001", "002"]
    assert list(table["kind"]) == ["mated", "non-mated", "attack", "attack"]


@pytest.mark.parametrize("way", WAYS_OF_SAVING)
@pytest.mark.parametrize("text", [MVR, BOB], ids=["mvr", "bob"])
def test_a_file_as_a_spreadsheet_saves_it_reads_the_same(text, way, file):
    saved = read_scores(file(WAYS_OF_SAVING[way](text)))
    assert saved.table.to_csv() == read_scores(file(text)).table.to_csv()


@pytest.mark.parametrize(
    ("text", "doubt", "decision", "scores"),
    [
        ("a,0.9,0.3\nb,0.8,0.1\n", "column 2 or 3; give --column", {"column": 3}, [0.3, 0.1]),
        ("a,0.9,1\nb,0.2,0\nc,0.7,1\n", "column 2 or 3", {"column": 2}, [0.9, 0.2, 0.7]),
        ("file,prob\na.png,0.9\n", "may be a header or a row", {"column": "Prob"}, [0.9]),
        ("similarity,distance\n0.9,0.2\n", r"or 2 \(distance\)", {"column": "distance"}, [0.2]),
        ("1,85\n1,90\n", "a decimal comma, or a label and a score", {"column": 2}, [85, 90]),
        ("1,85\n1,90\n", "give --column 1", {"column": 1}, [1.85, 1.9]),
        ("a,0,91\nb,0,5\nc,0,07\n", "'0,91' may be one score", {"form": "plain"}, [91, 5, 7]),
        ("0\n0.5\n0.6\n0.7\n", "a header or a score", {"form": "plain"}, [0, 0.5, 0.6, 0.7]),
        ("0.5\n-1\n", "--format nist or --format plain", {"form": "nist"}, [0.5, np.nan]),
        (".5\n.6\n.7\n.2\n2.0\n", "5 may be the total", {"form": "plain"}, [0.5, 0.6, 0.7, 0.2, 2]),
        ("image,score\na,0.5\n,0.5\n", "line 3 has no name", {"form": "plain"}, [0.5, 0.5]),
        ("score,label\n0.5,1\n0.2,0\n", "may mark both classes", {"form": "plain"}, [0.5, 0.2]),
    ],
)
def test_two_readings_are_named_with_the_flag_that_decides(text, doubt, decision, scores, file):
    path = file(text)
    with pytest.raises(InputError, match=doubt):
        read_scores(path, scorer="detector")
    assert_scores(read_scores(path, scorer="detector", **decision), scores)


@pytest.mark.parametrize("names", [("a.png", "b.png"), ("img1", "img2")])
@pytest.mark.parametrize("word", ["Mittelwert", "Average score", "Mean (n=2)", "avg."])
def test_a_summary_is_noticed_whatever_it_is_called(word, names, file):
    path = file(f"image;score\n{names[0]};0.5\n{names[1]};0.7\n{word};0.6\n")
    with pytest.raises(InputError, match=r"line 4 .* may be a picture or sum up the others"):
        read_scores(path)
    assert_scores(read_scores(path, "plain"), [0.5, 0.7, 0.6])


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
        ("", "no line of scores"),
    ],
)
def test_no_row_of_a_detectors_is_dropped_or_counted_on_a_guess(text, cause, file):
    with pytest.raises(InputError, match=cause):
        read_scores(file(text), scorer="detector")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("m\ta\t3\t4\n", "give --format"),
        ("m,a,0,91,0,85\nm,b,0,5,0,77\n", "'0,85' may be one score with a decimal comma"),
        ("morph,subject,score1,score2\nm,a,0,91,0,85\n", "line 2 has more than 4 cells"),
        (MVR + "m3;1;a;high\n", "'high' is not a number"),
        (MVR + "m;1;a;inf\n", "infinite"),
        (MVR + "m;1;a;1;2\n", "line 5 has more than 4 cells"),
        (BOB + "End of export\n", "no row of scores"),
        ("Bo;1;bo;2;0.9\n", "'Bo' and 'bo' may be one name or two"),
    ],
)
def test_no_row_of_a_matchers_is_dropped_or_counted_on_a_guess(text, cause, file):
    with pytest.raises(InputError, match=cause):
        read_scores(file(text))


def test_a_name_is_one_person_however_it_is_spaced_or_accented(file):
    text = "Zo\u00eb Li;1;Zoe\u0308\u00a0Li ;2;0.9\nZo\u00eb Li;1;Bo;2;0.1\n"
    assert list(read_scores(file(text)).table["kind"]) == ["mated", "non-mated"]


ANY_TEXT = st.text('01.,;\t\n "ameNscor-', max_size=60).map(str.encode)


@given(ANY_TEXT | st.binary(max_size=20), st.sampled_from([None, *FORMATS]))
def test_any_file_is_read_or_refused(tmp_path_factory, data, form):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_bytes(data)
    with contextlib.suppress(InputError):
        assert read_scores(path, form).table["score"].dtype == float
