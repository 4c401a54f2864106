import json
from pathlib import Path

import cv2
import numpy as np
import pytest

import jaxmorph
from jaxmorph import InputError
from jaxmorph.faces.finding.landmarks import find_face
from jaxmorph.faces.mirror import mirrored
from jaxmorph.imaging.corruptions import through_jpeg
from jaxmorph.io.photos import read_notes, read_photo, to_bytes
from jaxmorph.methods.detect.differential import open_detector
from jaxmorph.methods.detect.evidence import gather_evidence
from jaxmorph.scores.threshold_files import check_names, threshold_for, write_thresholds

STORED = Path(__file__).parents[2] / "stored"


@pytest.fixture(params=["dlib", "sface"])
def matcher(request):
    return request.getfixturevalue("sface") if request.param == "sface" else "dlib"


@pytest.fixture(scope="module")
def morph(sitters):
    return to_bytes(jaxmorph.morph(sitters["a"], sitters["b"]))


@pytest.fixture(scope="module")
def drawn(people, tmp_path_factory):
    """The files of a synthetic morph and of its criminal."""
    path = tmp_path_factory.mktemp("morph") / "morph.png"
    jaxmorph.morph(people / "000/face0.png", people / "001/face1.png", out=path)
    return path, people / "000/face0.png"


def test_owners_morphs_and_strangers_are_told_apart_in_either_mirror_image(sitters, morph, matcher):
    documents, live = [sitters["a"], morph, sitters["b"]], sitters["a_live"]
    plain, selfie = (
        jaxmorph.detect(documents, photo, matcher=matcher) for photo in (live, live[:, ::-1])
    )
    for verdicts in (plain, selfie):
        assert [each.verdict for each in verdicts] == ["genuine", "morph", "different_person"]
        assert [each.is_morph for each in verdicts] == [False, True, None]
    assert (plain[0].mirrored, selfie[0].mirrored) == (False, True)
    assert (
        plain[0].matcher == ("dlib" if matcher == "dlib" else "sface")
        and len(plain[0].matcher_sha256) == 64
    )


def test_a_mirrored_faces_landmarks_keep_their_meaning(people):
    face = find_face(read_photo(people / "000/face0.png"), "")
    mirror = mirrored(face)
    found = find_face(mirror.photo, "")
    assert np.linalg.norm(mirror.landmarks - found.landmarks, axis=1).max() < 0.1 * np.ptp(
        found.landmarks[:, 0]
    )


def test_the_document_is_refused_as_its_own_live_capture(morph):
    smaller = through_jpeg(cv2.resize(morph, (200, 200), interpolation=cv2.INTER_AREA), 75)
    copies = [morph, smaller, morph[40:, 30:-20], morph[:, ::-1], (0.7 * morph).astype(np.uint8)]
    assert all(
        "is the same photo as document" in each.reason for each in jaxmorph.detect(morph, copies)
    )
    with pytest.raises(InputError, match="same photo"):
        jaxmorph.demorph(morph, smaller, force=True)


def test_between_the_thresholds_the_verdict_is_open_unless_the_user_gives_one(
    drawn, monkeypatch, tmp_path
):
    detector = open_detector("dlib")
    score = detector.rule.score(
        gather_evidence(*(find_face(read_photo(x), "") for x in drawn), detector.matcher).features
    )
    rule = detector.rule._replace(genuine_threshold=score - 1e-4, morph_threshold=score)
    monkeypatch.setattr("jaxmorph.methods.detect.differential.RULES", {"dlib": rule})
    result = jaxmorph.demorph(*drawn, out=tmp_path / "b.png", matcher="dlib")
    assert (result.verdict, result.is_morph, result.demorphed) == ("undecided", None, True)
    assert "may be genuine" in read_notes(tmp_path / "b.png")["description"]
    verdicts = [
        jaxmorph.detect(*drawn, threshold, matcher="dlib").verdict
        for threshold in (score - 1e-4, score)
    ]
    assert verdicts == ["morph", "genuine"]


def test_a_strangers_document_hides_nobody(sitters, tmp_path):
    result = jaxmorph.demorph(
        sitters["b"], sitters["a_live"], out=tmp_path / "b.png", threshold=0.01
    )
    assert result.verdict == "different_person" and np.array_equal(
        to_bytes(result.image), sitters["b"]
    )
    assert "different person" in read_notes(tmp_path / "b.png")["description"]


def test_a_threshold_file_works_in_the_commands_with_its_own_matcher(run, drawn, sface, tmp_path):
    stored = STORED / "thresholds-2.json"
    matching, detecting = (row["value"] for row in json.loads(stored.read_text())["thresholds"])
    for command in (["detect"], ["demorph", "--out", tmp_path / "b.png"]):
        result = json.loads(run(*command, *drawn, "--threshold", stored, "--json").out)
        assert (result["matcher"], result["threshold"], result["genuine_threshold"]) == (
            "dlib",
            detecting,
            detecting,
        )
    assert jaxmorph.compare(*drawn, "dlib", stored).threshold == matching
    assert (
        "set under dlib, not sface"
        in run("detect", *drawn, "--threshold", stored, "--matcher", sface, code=2).err
    )
    assert "neither a number" in run("detect", *drawn, "--threshold", "0,5", code=2).err


def test_a_threshold_for_the_old_score_is_never_applied(drawn, tmp_path):
    (tmp_path / "map.json").write_text('{"differential": [0.55, true]}')
    for path in (STORED / "thresholds-1.json", tmp_path / "map.json"):
        with pytest.raises(InputError, match="not for this release's score"):
            jaxmorph.detect(*drawn, path)
    assert jaxmorph.compare(
        *drawn, "dlib", STORED / "thresholds-1.json"
    ).threshold == pytest.approx(0.515, abs=1e-3)


@pytest.mark.parametrize(
    ("names", "refused"),
    [
        (["dlib_resnet", "diferential"], True),
        (["dlib", "diferential"], True),
        (["other"], True),
        (["dlib", "sface"], False),
    ],
)
def test_thresholds_that_a_run_would_pass_over_are_refused_or_named(
    names, refused, tmp_path, capsys
):
    (path := tmp_path / "thresholds.json").write_text(json.dumps(dict.fromkeys(names, (0.5, True))))
    if refused:
        with pytest.raises(InputError, match=f"names {names[-1]}"):
            check_names(path, ["dlib", "differential"])
    else:
        check_names(path, ["dlib", "differential"])
        assert "no sface" in capsys.readouterr().err


def test_a_threshold_is_not_applied_to_a_retrained_matcher(tmp_path):
    write_thresholds(
        path := tmp_path / "t.json",
        [{"name": "Mine", "value": 0.3, "is_similarity": True, "sha256": "a"}],
    )
    assert threshold_for(path, "mine", "arcface", "a", True).value == 0.3
    assert threshold_for(path, "other", "arcface", "b", True) is None
    with pytest.raises(InputError, match="other weights"):
        threshold_for(path, "mine", "arcface", "b", True)
