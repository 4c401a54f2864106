import json
import shutil

import numpy as np
import onnx
import pytest
from PIL import Image

import jaxmorph
from jaxmorph import InputError
from jaxmorph.data.preparation.synthetic import draw_people
from jaxmorph.evaluation.report import outputs
from jaxmorph.evaluation.scoring import cache as gallery
from jaxmorph.io.tables.named import read_table, write_table
from jaxmorph.weights.catalogue import open_model

NAME = "=<img src=x>"
QUICK = {
    "methods": "landmark:size=128",
    "demorphers": "landmark",
    "matchers": "dlib",
    "pair_count": 2,
    "fmr": 0.1,
}


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    """Ten synthetic people with two photos each. Four are for testing, and one of those has a blank third photo."""
    folder = tmp_path_factory.mktemp("dataset")
    draw_people(open_model("starter", ("stylegan2",)), 10, 128, folder, 2, 0.05)
    (folder / "prepared.json").unlink()
    Image.new("RGB", (64, 64)).save(folder / "blank.png")
    rows = [
        *read_table(folder / "images.csv", ["path"]),
        {"path": "blank.png", "subject": "synthetic-0"},
    ]
    for row in rows:
        number = int(row["subject"].rpartition("-")[2])
        row |= {
            "subject": f"{NAME}{number}",
            "group": f"{NAME}{number % 2}",
            "split": "test" if number < 4 else "val" if number < 6 else "train",
        }
    write_table(folder / "images.csv", rows)
    return folder


@pytest.fixture(scope="module")
def detector(dataset, tmp_path_factory):
    jaxmorph.fit_detector(
        dataset, folder := tmp_path_factory.mktemp("texture"), "bsif-svm", "landmark:size=128"
    )
    return folder


@pytest.fixture(scope="module")
def evaluated(dataset, detector, tmp_path_factory):
    out = tmp_path_factory.mktemp("evaluation")
    return out, jaxmorph.evaluate(dataset, out, **QUICK, detectors=detector, by="Group")


def test_the_protocol_does_not_flatter(evaluated):
    out, results = evaluated
    assert json.loads((out / "results.json").read_text()) == json.loads(
        json.dumps(results, allow_nan=False)
    )
    morph, nothing = results["vulnerability"]
    assert (nothing["method"], nothing["mmpmr"]["value"], morph["mmpmr"]["count"]) == (
        "no morph",
        0,
        2,
    )
    for table in ("restoration", "genuine"):
        assert [row["demorpher"] for row in results[table]] == ["nothing", "landmark"]
    assert results["thresholds"][0]["source"] == "calibrated" and results["failures"] == [
        "blank.png: no face found"
    ]
    attacks = [
        row for row in read_table(out / "scores/comparisons.csv", ["a"]) if row["kind"] == "attack"
    ]
    assert attacks and not any(
        row["b"].endswith("-0.png") or int(row["b"][-7]) > 3
        for row in attacks
        if "blank" not in row["b"]
    )
    single, differential = results["detection"]
    assert (
        single["method_in_training"]
        and not single["trained_people"]
        and single["self_morphs_flagged"]["count"] == 4
    )
    assert differential["auc"]["value"] > 0.9 and results["restoration"][1]["matcher_in_loss"]
    searched, (genuine, morphs) = results["restoration"][0], results["verdicts"]
    assert (
        0.5 < searched["rank_1"]["value"] <= searched["rank_5"]["value"]
        and searched["gallery"] == 10
    )
    assert genuine["called_genuine"]["value"] > morphs["called_genuine"]["value"]
    assert sum(row["mmpmr"]["count"] for row in results["vulnerability_by"]) == 4


def test_the_score_files_give_the_same_rates(evaluated):
    out, results = evaluated
    (folder,) = (out / "scores/attacks").iterdir()
    assert (
        jaxmorph.map_matrix(folder, out / "scores/thresholds.json")["map"]
        == results["map"][0]["map"]
    )
    again = jaxmorph.mmpmr(folder / "dlib.txt", out / "scores/bona-fide/dlib.csv", fmr=0.1)
    assert (again["threshold"]["value"], again["rmmr"]) == (
        results["thresholds"][0]["value"],
        pytest.approx(results["vulnerability"][0]["rmmr"]),
    )
    detected = jaxmorph.mad(*(out / "scores/detection/differential").iterdir())
    assert detected["d_eer"] == pytest.approx(results["detection"][0]["d_eer"]["value"])


def test_the_report_is_whole_and_names_stay_text(evaluated, dataset):
    page = (evaluated[0] / "report.html").read_text()
    assert "=&lt;img src=x&gt;" in page and NAME not in page and str(dataset) not in page
    assert (
        page.count("<img src=") == page.count('<img src="data:') > 8 and "data:image/jpeg" in page
    )


def test_a_stopped_run_goes_on_without_repeating_anything(
    evaluated, dataset, detector, tmp_path, monkeypatch
):
    out = shutil.copytree(evaluated[0], tmp_path / "out")
    written = {path: path.stat().st_mtime_ns for path in out.glob("morphs/*/*.png")}
    monkeypatch.setattr(
        gallery,
        "read_photo",
        lambda path: np.zeros((64, 64, 3), np.uint8) if "blank" in path else 1 / 0,
    )
    settings = QUICK | {"demorphers": [], "detectors": detector, "by": "group", "images": False}
    with monkeypatch.context() as patched, pytest.raises(OSError, match="No space"):
        patched.setattr(outputs, "write_report", lambda *_: open("/dev/full", "wb", 0).write(b"x"))  # noqa: SIM115
        jaxmorph.evaluate(dataset, out, **settings)
    assert not (out / "results.json").exists()
    assert jaxmorph.evaluate(dataset, out, **settings)["detection"] == evaluated[1]["detection"]
    assert written == {path: path.stat().st_mtime_ns for path in written} and written
    assert "data:image/jpeg" not in (out / "report.html").read_text()


def test_others_morphs_and_the_users_own_matchers(dataset, tmp_path, monkeypatch):
    monkeypatch.setattr(outputs, "write_report", lambda *_: None)
    photo = (dataset / "images/00000{}-{}.png").as_posix().format
    jaxmorph.morph(photo(0, 0), photo(1, 0), size=128, out=tmp_path / "theirs.png")
    rows = [
        {
            "document": "theirs.png",
            "live": photo(a, 1),
            "criminal": photo(a, 0),
            "accomplice": photo(b, 0),
            "method": "rival",
            "criminal_subject": f"p{a}",
            "accomplice_subject": f"p{b}",
        }
        for a, b in ((0, 1), (1, 0))
    ]
    write_table(listed := tmp_path / "list.csv", rows)
    port = onnx.helper.make_tensor_value_info
    graph = onnx.helper.make_graph(
        [onnx.helper.make_node("Flatten", ["x"], ["y"])],
        "pixels",
        [port("x", 1, [1, 3, 112, 112])],
        [port("y", 1, None)],
    )
    onnx.save(
        onnx.helper.make_model(
            graph, ir_version=8, opset_imports=[onnx.helper.make_opsetid("", 13)]
        ),
        tmp_path / "pixels.onnx",
    )
    matchers = [tmp_path / "pixels.onnx", lambda crops: crops.reshape(len(crops), -1) / 127.5 - 1]
    first = jaxmorph.evaluate(
        listed, tmp_path / "out", matchers=matchers, demorphers="landmark", corruptions=True
    )
    assert first["thresholds"][0]["value"] == pytest.approx(
        first["thresholds"][1]["value"], abs=1e-5
    )
    assert {row["corruption"] for row in first["restoration"]} == {
        "none",
        "brightness",
        "noise",
        "jpeg",
        "resizing",
    }
    assert [(row["method"], row["accuracy"]["count"]) for row in first["restoration"][:1]] == [
        ("rival", 2)
    ]

    table = read_table(tmp_path / "out/scores/comparisons.csv", ["a"])
    write_table(
        tmp_path / "mine.csv", [row | {"similarity": row["score of pixels"]} for row in table]
    )
    second = jaxmorph.evaluate(
        listed, tmp_path / "out", matchers=tmp_path / "mine.csv", demorphers="landmark"
    )
    assert second["restoration"][1]["dai"] == first["restoration"][2]["dai"]

    rows = list(read_table(tmp_path / "mine.csv", ["a"], gaps=True))
    lost = next(row for row in rows if row["kind"] == "output to live" and "demorphs" in row["a"])
    write_table(tmp_path / "fewer.csv", [row for row in rows if row is not lost])
    third = jaxmorph.evaluate(
        listed, tmp_path / "out", matchers=tmp_path / "fewer.csv", demorphers="landmark"
    )
    assert [third["restoration"][1][key] for key in ("unmeasured", "failed")] == [1, 0]

    (tmp_path / "reversed.csv").write_text(
        (tmp_path / "mine.csv").read_text().replace("similarity", "distance")
    )
    with pytest.raises(jaxmorph.InputError, match="name the column similarity"):
        jaxmorph.evaluate(
            listed, tmp_path / "out", matchers=tmp_path / "reversed.csv", demorphers="landmark"
        )


def test_calibrated_thresholds_are_read_back(dataset, evaluated, tmp_path, run, monkeypatch):
    monkeypatch.setattr(outputs, "write_report", lambda *_: None)
    matcher, detector = json.loads(
        run(
            "calibrate",
            dataset,
            "--fmr",
            0.1,
            "--bpcer",
            0.3,
            "--out",
            tmp_path / "t.json",
            "--json",
        ).out
    )["thresholds"]
    assert (matcher["achieved_rate"], matcher["comparisons"], detector["achieved_rate"]) == (
        0.1,
        90,
        0.3,
    )
    results = jaxmorph.evaluate(
        dataset,
        shutil.copytree(evaluated[0], tmp_path / "out"),
        **QUICK | {"demorphers": []},
        thresholds=tmp_path / "t.json",
    )
    assert (results["thresholds"][0]["value"], results["detection"][0]["threshold"]) == (
        matcher["value"],
        detector["value"],
    )


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"methods": ["landmark", "doomgan"]}, "either faces or eyes"),
        ({"methods": "landmark:levels=2"}, "takes size=VALUE"),
        ({"fmr": 0}, "fmr"),
        ({"by": "height"}, "columns are"),
        ({"models": {"magic": "."}}, "choose from"),
    ],
)
def test_bad_settings_are_refused_before_any_morph(settings, cause, dataset, tmp_path):
    with pytest.raises(InputError, match=cause):
        jaxmorph.evaluate(dataset, tmp_path, **QUICK | settings)
    assert not (tmp_path / "morphs").exists()


def test_a_folder_of_other_files_is_not_written_into(dataset):
    with pytest.raises(InputError, match="holds other files"):
        jaxmorph.evaluate(dataset, dataset)


def test_a_fitted_detector_serves_detect(dataset, detector, run, tmp_path):
    a, b = (dataset / f"images/00000{index}-0.png" for index in (6, 7))
    jaxmorph.morph(a, b, size=128, out=tmp_path / "morph.png")
    morph, genuine = (
        json.loads(run("detect", path, "--model", detector, "--json").out)
        for path in (tmp_path / "morph.png", a)
    )
    assert morph["is_morph"] and not genuine["is_morph"]
    assert "either a live capture or --model" in run("detect", a, code=2).err


def test_a_set_with_one_photo_a_person_serves_only_the_detector(dataset, detector, tmp_path):
    for folder in ("m15k_e", "os25k_m_e"):
        (tmp_path / "smdd" / folder).mkdir(parents=True)
    photos = [
        shutil.copy(dataset / f"images/00000{i}-0.png", tmp_path / f"smdd/os25k_m_e/img{i}.png")
        for i in range(3)
    ]
    jaxmorph.morph(*photos[:2], size=128, out=tmp_path / "smdd/m15k_e/morphed_img0_img1.png")
    results = jaxmorph.evaluate(
        tmp_path / "smdd", tmp_path / "out", matchers="dlib", demorphers=[], detectors=detector
    )
    (finding,) = results["findings"]["main"]
    assert "detector flags" in finding and "1 of 1 morphs were not measured" in "".join(
        results["findings"]["cautions"]
    )
