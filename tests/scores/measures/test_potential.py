"""`jaxmorph metrics map` agrees with the MAP tool, and checks that its files belong together."""

import json
from pathlib import Path

import pytest

import jaxmorph
from jaxmorph import InputError
from tests.support.parity import CASES

REFERENCES = json.loads((CASES / "metrics/map.json").read_text())["cases"]
CALIBRATED = Path(__file__).parents[2] / "stored/thresholds-1.json"


def map_lines(morphs):
    for morph, contributors in enumerate(morphs):
        for contributor, attempts in enumerate(contributors):
            scores = ["nan" if score is None else str(score) for score in attempts]
            yield "\t".join([f"M{morph}", f"S{contributor}", *scores])


@pytest.fixture
def systems(attack_distances, file):
    """A folder with the scores of one system."""
    return file(attack_distances, "systems/dlib.txt").parent


@pytest.mark.parametrize("case", REFERENCES, ids=lambda case: case["name"])
def test_the_matrix_matches_the_map_tools(case, run, file, tmp_path):
    thresholds = {}
    for system in case["systems"]:
        file("\r\n".join(map_lines(system["scores"])), f"{system['name']}.txt")
        thresholds[system["name"]] = [system["threshold"], system["is_similarity"]]
    threshold_file = file(json.dumps(thresholds), "thresholds.json")

    command = ["metrics", "map", tmp_path, "--thresholds", threshold_file, "--out", tmp_path]
    result = json.loads(run(*command, "--json").out)
    assert result["map"] == case["expected"]["map"]
    assert result["map_count"] == case["expected"]["map_count"]

    first_row = (tmp_path / "MAPCount.txt").read_text().splitlines()[1]
    assert [int(cell) for cell in first_row.split()] == [1, *result["map_count"][0]]


def test_calibrates_file_may_also_name_a_detector(systems):
    assert "differential" in CALIBRATED.read_text()
    assert jaxmorph.map_matrix(systems, CALIBRATED) == {
        "map": [[1 / 3]],
        "map_count": [[1]],
        "morphs": 3,
        "systems": ["dlib"],
    }


def test_the_users_file_is_replaced_only_on_request(systems, run, file):
    mine = file("my notes", "out/MAP.txt")
    command = ["metrics", "map", systems, "--thresholds", CALIBRATED, "--out", mine.parent]
    assert "--overwrite" in run(*command, code=2).err
    assert mine.read_text() == "my notes"

    run(*command, "--overwrite")
    assert "33.3%" in run(*command).out  # it is ours now


def test_systems_must_list_the_same_morphs_in_any_order(systems, attack_distances, file):
    thresholds = file('{"dlib": [0.5, false], "other": [0.5, false]}')
    file("\n".join(reversed(attack_distances.splitlines())), "systems/other.txt")
    assert jaxmorph.map_matrix(systems, thresholds)["map_count"] == [[1, 1]]

    file(attack_distances.replace("m3\tcy", "m3\tann"), "systems/other.txt")
    with pytest.raises(InputError, match="not list the same morphs and subjects"):
        jaxmorph.map_matrix(systems, thresholds)
