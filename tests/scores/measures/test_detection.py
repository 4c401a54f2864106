"""`jaxmorph metrics mad` measures the detector, and not the way its scores were saved."""

import json

import numpy as np
import pytest

import jaxmorph
from jaxmorph import InputError

BOB_HEADER = "bio_ref_subject_id,probe_subject_id,probe_attack_type,score\n"
BOB_ATTACKS = "1,1,morph,0.1\n2,2,morph,0.2\n"
BOB_BONA_FIDE = "1,1,,0.9\n2,2,,0.8\n1,2,,0.0\n"

# A poor detector's scores.
RANDOM = np.random.default_rng(0)
MORPHS = RANDOM.normal(0.55, 0.1, 100).round(4).tolist()
BONA_FIDE = RANDOM.normal(0.45, 0.1, 100).round(4).tolist()


def lines(scores, template="{score}", label=None):
    return "".join(
        template.format(score=score, index=index, label=label) + "\n"
        for index, score in enumerate(scores)
    )


def test_the_command_counts_a_failure_as_flagged(run, file):
    morphs = file("0.9\n0.4\n")
    bona_fide = file("0.1\nnan\n")
    result = json.loads(run("metrics", "mad", morphs, bona_fide, "--threshold", 0.5, "--json").out)
    assert (result["apcer"], result["bpcer"], result["auc"]) == (0.5, 0.5, 0.5)
    assert result["failed_genuine"] == 1


@pytest.mark.parametrize(
    "template",
    [
        "p{index}.png,{score},{label}",
        "{label} {score}",
        "{index};{score}",
        "{score}\t{label}\tp{index}.png",
        "p{index}.png|{index}|{score}",
    ],
)
def test_labels_and_row_numbers_are_never_the_scores(template, file):
    clean = jaxmorph.mad(file(lines(MORPHS)), file(lines(BONA_FIDE)))
    assert 0.2 < clean["d_eer"] < 0.4

    morphs = file(lines(MORPHS, template, label=1))
    bona_fide = file(lines(BONA_FIDE, template, label=0))
    assert jaxmorph.mad(morphs, bona_fide) == clean


def test_the_detectors_own_decisions_are_not_taken_for_the_truth(file):
    def with_decisions(scores):
        rows = [f"{score},{'morph' if score > 0.5 else 'genuine'}\n" for score in scores]
        return file("score,label\n" + "".join(rows))

    morphs = with_decisions(MORPHS)
    bona_fide = with_decisions(BONA_FIDE)
    with pytest.raises(InputError, match="or the detector's decisions; give --format plain"):
        jaxmorph.mad(morphs, bona_fide)

    clean = jaxmorph.mad(file(lines(MORPHS)), file(lines(BONA_FIDE)))
    assert jaxmorph.mad(morphs, bona_fide, form="plain") == clean


def test_one_file_may_label_both_classes(file):
    rows = lines(MORPHS, "{score},morph") + lines(BONA_FIDE, "{score},bonafide")
    clean = jaxmorph.mad(file(lines(MORPHS)), file(lines(BONA_FIDE)))
    assert jaxmorph.mad(file("score,label\n" + rows)) == clean


def test_bobs_files_point_one_way_whether_there_are_one_or_two(file):
    joined = jaxmorph.mad(file(BOB_HEADER + BOB_ATTACKS + BOB_BONA_FIDE))
    assert joined["auc"] == 1
    assert joined["genuine"] == 2

    attacks = file(BOB_HEADER + BOB_ATTACKS)
    assert jaxmorph.mad(attacks, file(BOB_HEADER + BOB_BONA_FIDE)) == joined
    assert jaxmorph.mad(file("-1 0.1\n-1 0.2\n1 0.9\n1 0.8\n")) == joined

    with pytest.raises(InputError, match="--low-means-morph or --high-means-morph"):
        jaxmorph.mad(attacks, file("0.9\n0.8\n"))


def test_files_the_wrong_way_round_are_pointed_out(run, file):
    morphs = file(lines(MORPHS))
    bona_fide = file(lines(BONA_FIDE))
    assert run("metrics", "mad", morphs, bona_fide).err == ""

    swapped = run("metrics", "mad", bona_fide, morphs, "--json")
    assert "--low-means-morph" in swapped.err
    assert json.loads(swapped.out)["auc"] < 0.3


def test_scores_that_contradict_their_stated_direction_are_refused_unless_trusted(run, file):
    morphs = file(lines(MORPHS))
    bona_fide = file(lines(BONA_FIDE))
    command = ["metrics", "mad", morphs, bona_fide, "--low-means-morph"]
    assert "AUC would be 0.2" in run(*command, code=2).err

    trusted = json.loads(run(*command, "--trust-direction", "--json").out)
    assert trusted["auc"] == pytest.approx(1 - jaxmorph.mad(morphs, bona_fide)["auc"])
