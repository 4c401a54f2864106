import contextlib
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jaxmorph
from jaxmorph import InputError
from jaxmorph.scores.reading import read_scores
from jaxmorph.scores.writing import write_scores

MVR = "m1;001;a;0.75\nm1;002;a;0.5\nm2;001;a;0.625\nm2;003;a;nan\n"
BOB = "probe_subject_id,bio_ref_subject_id,probe_attack_type,probe_template_id,score\n"
BOB += "001,001,,p,0.9\n001,1,,p,0.1\n001,001,morph,m,0.7\n002,002,morph,m,0.2\n"


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("scores") / "scores.csv"

    def read(text, form=None, **options):
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_scores(path, form, **options).table

    return read


def rows(table):
    return table.astype(object).fillna("failed").to_numpy().tolist()


@pytest.mark.parametrize(
    "change",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace(",", ";").replace(".", ","),
        lambda text: text.replace(",", "\t").replace(";", "\t"),
        lambda text: "Scores of May 2026\n\n" + text.replace("\n", "\n\n"),
        lambda text: text + (";;;\n" if ";" in text else ",,,,\n"),
        lambda text: text.replace("score", "Score").replace("probe_s", "PROBE S"),
    ],
)
@pytest.mark.parametrize("text", [MVR, BOB])
def test_a_file_as_a_spreadsheet_saves_it_reads_the_same(text, change, read):
    assert rows(read(change(text))) == rows(read(text))


def test_each_format_is_recognised(read):
    assert (
        list(read(BOB)["kind"]) == ["mated", "non-mated", "attack", "attack"]
        and read(MVR)["subject"][0] == "001"
    )
    assert list(read("a a x.png 0.9\na b y.png 0.1\n")["kind"]) == ["mated", "non-mated"]
    assert list(read("m\ta\t0.5\t0.25\nm\tb\t0,75\n")["score"]) == [0.5, 0.25, 0.75]
    assert list(read("0,5\n0,25\n")["score"]) == [0.5, 0.25]
    assert rows(
        read("image isMorph score returnCode\na 1 0.9 0\nb 0 -1 0\nc 0 0 4\n")[["score"]]
    ) == [
        [0.9],
        ["failed"],
        ["failed"],
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("m\ta\t3\t4\n", "give --format"),
        (MVR + "m3;1;a;high\n", "high"),
        ("", "no line of scores"),
        (BOB + "End of export\n", "no row of scores"),
        (MVR + "m;1;a;inf\n", "infinite"),
        (MVR + "m;1;a;1;2\n", "five|cells|not a"),
    ],
)
def test_what_cannot_be_read_is_named(text, cause, read):
    with pytest.raises(InputError, match=cause):
        read(text)


@given(
    st.text('01.,;\t\n "ameNscor-', max_size=60) | st.binary(max_size=20),
    st.sampled_from([None, "map", "mvr", "bob", "nist", "plain"]),
)
def test_any_text_is_read_or_refused(read, text, form):
    with contextlib.suppress(InputError):
        assert read(text, form)["score"].dtype == float


@pytest.mark.parametrize("form", ["map", "mvr", "bob"])
def test_written_scores_come_back_exactly_and_names_stay_text(form, tmp_path):
    scores = np.append(np.random.default_rng(0).random(5), np.nan)
    table = pd.DataFrame(
        {"kind": "attack", "morph": "=a;b\tc", "subject": ["-1"] * 3 + ["@é"] * 3, "score": scores}
    )
    write_scores(path := tmp_path / "scores", table, form)
    back = read_scores(path).table
    assert np.array_equal(back["score"], scores, equal_nan=True) and back["subject"].nunique() == 2
    assert not set("=@") & set(path.read_text()) and "-1" not in path.read_text()


def test_the_commands_measure_and_convert(run, tmp_path):
    (bob := tmp_path / "bob.csv").write_text(BOB)
    assert json.loads(run("metrics", "mmpmr", bob, "--fmr", 0.1, "--json").out)["mmpmr"] == 1
    assert "mmpmr: 0\n" in run("metrics", "mmpmr", bob, "--threshold", 0.2).out
    (morphs := tmp_path / "morphs.txt").write_text("0.9\n0.4\n")
    (genuine := tmp_path / "genuine.txt").write_text("0.1\nnan\n")
    run("metrics", "convert", genuine, "--to", "nist", "--out", tmp_path / "nist.log")
    result = json.loads(
        run("metrics", "mad", morphs, tmp_path / "nist.log", "--threshold", 0.5, "--json").out
    )
    assert (result["apcer"], result["bpcer"], result["auc"], result["failed_genuine"]) == (
        0.5,
        0.5,
        0.5,
        1,
    )
    assert jaxmorph.mad(bob)["auc"] == 1
    assert (
        "would be overwritten"
        in run("metrics", "convert", bob, "--to", "mvr", "--out", bob, code=2).err
    )
    bob.write_text(BOB.rpartition("002,002")[0])
    assert "one person only" in run("metrics", "mmpmr", bob, "--threshold", 0.5, code=2).err
