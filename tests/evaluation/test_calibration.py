"""`calibrate` sets thresholds that other commands read back, and only on enough people."""

import json
import shutil

import pytest

import jaxmorph
from jaxmorph import InputError
from jaxmorph.methods.detect import single_image


def test_calibrated_thresholds_are_read_back(
    ten_people, evaluated, quick, tmp_path, run, without_report
):
    file = tmp_path / "thresholds.json"
    output = run("calibrate", ten_people, "--fmr", 0.1, "--bpcer", 0.3, "--out", file, "--json")
    matcher, detector = json.loads(output.out)["thresholds"]
    assert (matcher["achieved_rate"], matcher["comparisons"]) == (0.1, 90)
    assert detector["achieved_rate"] == 0.3

    out = shutil.copytree(evaluated, tmp_path / "out")
    results = jaxmorph.evaluate(ten_people, out, **quick | {"demorphers": [], "thresholds": file})
    assert results["thresholds"][0]["value"] == matcher["value"]
    assert results["detection"][0]["threshold"] == detector["value"]


def test_a_single_image_detector_is_not_tightened_on_too_few_people(ten_people, texture_detector):
    """Six of the people are new to the detector."""

    def calibrated(bpcer):
        results = jaxmorph.calibrate(ten_people, detectors=texture_detector, bpcer=bpcer)
        return results["thresholds"][0]

    enough = calibrated(0.5)
    assert (enough["achieved_rate"], enough["too_few_scores"]) == (0.5, False)

    too_few = calibrated(0.2)
    assert (too_few["achieved_rate"], too_few["too_few_scores"]) == (0, True)
    assert too_few["value"] >= single_image.THRESHOLD


def test_an_unrelated_file_is_replaced_only_on_request(run, named_photos, tmp_path):
    mine = tmp_path / "mine.json"
    mine.write_text('{"thresholds": "mine"}')
    command = ("calibrate", named_photos, "--matcher", "dlib", "--out", mine)

    assert "no earlier result" in run(*command, code=2).err
    assert "stored with the matcher" in run(*command, "--overwrite").out


@pytest.mark.parametrize("name", ["images.csv", "images/000000-0.png"])
def test_a_file_of_the_data_set_is_never_replaced(name, ten_people, tmp_path):
    dataset = shutil.copytree(ten_people, tmp_path / "copy")
    with pytest.raises(InputError, match="is an input"):
        jaxmorph.calibrate(dataset, out=dataset / name, overwrite=True)
