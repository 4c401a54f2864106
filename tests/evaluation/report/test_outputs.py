"""The report is whole and safe to pass on, and the score files agree with it."""

import pytest

import jaxmorph
from tests.support.named_people import NAMES


def test_the_score_files_give_the_same_rates(evaluated, results):
    scores = evaluated / "scores"
    (attacks,) = (scores / "attacks").iterdir()
    matrix = jaxmorph.map_matrix(attacks, scores / "thresholds.json")
    assert matrix["map"] == results["map"][0]["map"]

    rates = jaxmorph.mmpmr(attacks / "dlib.txt", scores / "bona-fide/dlib.csv", fmr=0.1)
    assert rates["threshold"]["value"] == results["thresholds"][0]["value"]
    assert rates["rmmr"] == pytest.approx(results["vulnerability"][0]["rmmr"])

    folder = scores / "detection/differential"
    detection = jaxmorph.mad(folder / "landmark_size=128.csv", folder / "genuine.csv")
    _single_image, differential = results["detection"]
    assert detection["d_eer"] == pytest.approx(differential["d_eer"]["value"])


def test_the_report_is_whole_and_names_stay_text(evaluated, ten_people):
    page = (evaluated / "report.html").read_text()
    assert "=&lt;img src=x&gt;" in page
    assert "<img src=x>" not in page
    assert str(ten_people) not in page
    assert page.count("<img src=") == page.count('<img src="data:') > 8
    assert "data:image/jpeg" in page


def test_a_report_without_images_names_nobody(attack, named_photos, tmp_path):
    (named_photos / "anna/broken.png").write_text("no photo")
    results = attack(images=False, by="subject")
    assert len({row["value"] for row in results["vulnerability_by"]}) == 3

    for name in ("report.html", "results.json"):
        text = (tmp_path / "out" / name).read_text()
        for private in (*NAMES, "secret", ".png", "data:image/jpeg", tmp_path.name):
            assert private not in text
