"""Every score file that jaxmorph writes is a valid input, with its direction."""

import itertools

import numpy as np
import pandas as pd
import pytest

import jaxmorph
from jaxmorph import InputError
from jaxmorph.scores.reading import read_scores
from jaxmorph.scores.vocabulary import FORMATS, KINDS
from jaxmorph.scores.writing import write_scores

UNWRITABLE = {
    ("map", "mated"),
    ("map", "non-mated"),
    ("map", "unlabelled"),
    ("mvr", "unlabelled"),
    ("bob", "unlabelled"),
}
WRITABLE = [case for case in itertools.product(FORMATS, KINDS) if case not in UNWRITABLE]


def table_with_awkward_names(kind):
    pictures = "Total" if kind == "attack" else ["Total", "#1", "score", "a b", "", "max"]
    return pd.DataFrame(
        {
            "kind": kind,
            "morph": pictures,
            "subject": "A",
            "other": "A" if kind == "mated" else "a",
            "score": [0.0, 0.25, 0.25, 0.25, np.nan, 0.75],
        }
    )


@pytest.mark.parametrize(("form", "kind"), WRITABLE)
def test_whatever_is_written_can_be_read(form, kind, tmp_path):
    table = table_with_awkward_names(kind)
    write_scores(tmp_path / "scores", table, form)

    read_back = read_scores(tmp_path / "scores").table
    np.testing.assert_array_equal(read_back["score"], table["score"])
    assert set(read_back["kind"]) == {"unlabelled" if form == "nist" else kind}


@pytest.mark.parametrize(("form", "kind"), sorted(UNWRITABLE))
def test_a_format_refuses_scores_that_it_cannot_hold(form, kind, tmp_path):
    with pytest.raises(InputError, match=f"the {form} format holds only"):
        write_scores(tmp_path / "scores", table_with_awkward_names(kind), form)


@pytest.mark.parametrize("form", ["map", "mvr", "bob"])
def test_scores_come_back_exactly_and_no_name_is_a_formula(form, tmp_path):
    path = tmp_path / "scores"
    scores = np.append(np.random.default_rng(0).random(5), np.nan)
    subjects = np.repeat(["-1", "@é"], 3)
    table = pd.DataFrame(
        {"kind": "attack", "morph": "=a;b\tc", "subject": subjects, "score": scores}
    )
    write_scores(path, table, form)

    read_back = read_scores(path).table
    np.testing.assert_array_equal(read_back["score"], scores)
    assert read_back["subject"].nunique() == 2
    for formula_start in ("=", "@", "-1"):
        assert formula_start not in path.read_text()


@pytest.mark.parametrize("form", ["map", "mvr", "bob"])
def test_a_conversion_keeps_the_direction(form, attack_distances, file, tmp_path):
    ours = tmp_path / "ours.txt"
    converted = tmp_path / "converted"
    table = read_scores(file(attack_distances)).table
    whole_numbers = table.assign(score=(100 * table["score"]).round())
    write_scores(ours, whole_numbers, "map", "distance")

    jaxmorph.convert_scores(ours, converted, form)
    assert jaxmorph.mmpmr(converted, threshold=50)["mmpmr"] == 1 / 3
    with pytest.raises(InputError, match="says distance but the command says similarity"):
        jaxmorph.mmpmr(converted, threshold=50, distance=False)


def test_the_command_converts_but_never_over_its_input(run, file, tmp_path):
    plain = file("0.1\nnan\n")
    log = tmp_path / "nist.log"
    run("metrics", "convert", plain, "--to", "nist", "--out", log)
    assert log.read_text() == "image isMorph score returnCode\n0 0 0.1 0\n1 0 -1.0 1\n"

    refusal = run("metrics", "convert", plain, "--to", "nist", "--out", plain, code=2)
    assert "would be overwritten" in refusal.err
