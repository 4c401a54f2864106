"""A threshold file applies only to the matchers and detectors that it was made for."""

import json

import pytest

from jaxmorph import InputError
from jaxmorph.scores.threshold_files import check_names, threshold_for, write_thresholds

IN_THE_RUN = ["dlib", "differential"]


def file_naming(names, folder):
    path = folder / "thresholds.json"
    path.write_text(json.dumps(dict.fromkeys(names, (0.5, True))))
    return path


@pytest.mark.parametrize(
    "names", [["dlib_resnet", "diferential"], ["dlib", "diferential"], ["other"]]
)
def test_a_file_with_misspelt_or_no_useful_names_is_refused(names, tmp_path):
    with pytest.raises(InputError, match=f"names {names[-1]}"):
        check_names(file_naming(names, tmp_path), IN_THE_RUN)


def test_a_threshold_that_a_run_does_not_use_is_named(tmp_path, capsys):
    check_names(file_naming(["dlib", "sface"], tmp_path), IN_THE_RUN)
    assert "no sface" in capsys.readouterr().err


def test_a_threshold_is_not_applied_to_a_retrained_matcher(tmp_path):
    path = tmp_path / "thresholds.json"
    write_thresholds(path, [{"name": "Mine", "value": 0.3, "is_similarity": True, "sha256": "a"}])

    assert threshold_for(path, "mine", "arcface", "a", True).value == 0.3
    assert threshold_for(path, "other", "arcface", "b", True) is None
    with pytest.raises(InputError, match="other weights"):
        threshold_for(path, "mine", "arcface", "b", True)
