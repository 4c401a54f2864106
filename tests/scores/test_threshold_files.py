"""A file of thresholds is used as it was meant, or refused."""

import pytest

from jaxmorph import InputError
from jaxmorph.scores.threshold_files import (
    check_names,
    read_thresholds,
    threshold_for,
    write_thresholds,
)


def test_misspelt_names_are_refused_with_the_right_ones(file):
    path = file('{"dlib_resnet": [0.3, false], "diferential": [0.9, true]}')
    with pytest.raises(
        InputError, match=r"names diferential, dlib_resnet, but .* differential, dlib"
    ):
        check_names(path, ["dlib", "differential"])


def test_one_misspelt_name_is_enough(file):
    path = file('{"dlib": [0.3, false], "diferential": [0.9, true]}')
    with pytest.raises(InputError, match="names diferential"):
        check_names(path, ["dlib", "differential"])


def test_a_file_that_a_run_has_no_use_for_is_refused(file):
    with pytest.raises(InputError, match="names other"):
        check_names(file('{"other": [0.3, false]}'), ["dlib", "differential"])


def test_a_file_may_also_serve_other_runs(file, capsys):
    check_names(file('{"DLIB": [0.3, false], "sface": [0.4, true]}'), ["dlib"])
    assert "this run has no sface" in capsys.readouterr().err


def test_a_threshold_is_not_applied_to_a_retrained_matcher(tmp_path):
    path = tmp_path / "thresholds.json"
    write_thresholds(path, [{"name": "Mine", "value": 0.3, "is_similarity": True, "sha256": "a"}])

    assert threshold_for(path, "mine", "arcface", "a", is_similarity=True).value == 0.3
    assert threshold_for(path, "other", "arcface", "b", is_similarity=True) is None
    with pytest.raises(InputError, match="other weights"):
        threshold_for(path, "mine", "arcface", "b", is_similarity=True)


def test_a_threshold_in_the_other_direction_is_refused(file):
    with pytest.raises(InputError, match="dlib gives distances, not the reverse"):
        threshold_for(file('{"dlib": [0.3, true]}'), "dlib", "dlib", "", is_similarity=False)


@pytest.mark.parametrize(
    "text", ['{"dlib": 0.5}', '{"dlib": [0.5, "false"]}', '{"dlib": [NaN, true]}', "[]", "dlib,0.5"]
)
def test_any_other_file_is_refused_with_an_example(text, file):
    with pytest.raises(InputError, match="where true means a similarity"):
        read_thresholds(file(text))
