"""Who is who is checked, what was not measured is not counted, and the folder holds nothing stale."""

import json
import shutil
import sqlite3

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageOps

import jaxmorph
from jaxmorph import InputError
from jaxmorph.data.index.opening import open_dataset
from jaxmorph.data.preparation.synthetic import draw_people
from jaxmorph.evaluation import attack_sets
from jaxmorph.evaluation.scoring import thresholds as calibration
from jaxmorph.evaluation.report import page as report
from jaxmorph.evaluation.scoring.matchers import NamedMatcher
from jaxmorph.io.claims import LEDGER
from jaxmorph.io.photos import read_notes, read_photo, write_photo
from jaxmorph.io.tables.named import read_table, write_table
from jaxmorph.weights.catalogue import open_model

NAMES = ["anna", "bela", "cora", "dana", "emil", "finn"]
PAIRS = [("anna", "bela"), ("cora", "dana"), ("emil", "finn")]
LOOSE = {
    "dlib": [5, False],
    "mine": [5, False],
}  # everything matches, so a rate under 1 is a miscount


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    """A folder for each of six synthetic people, with `doc.png` and `live.png`."""
    drawn, folder = tmp_path_factory.mktemp("drawn"), tmp_path_factory.mktemp("clean")
    draw_people(open_model("starter", ("stylegan2",)), len(NAMES), 128, drawn, 2, 0.05)
    for index, name in enumerate(NAMES):
        (folder / name).mkdir()
        for shot, stem in enumerate(("doc", "live")):
            (drawn / f"images/{index:06}-{shot}.png").rename(folder / name / f"{stem}.png")
    return folder


@pytest.fixture
def photos(clean, tmp_path):
    return shutil.copytree(clean, tmp_path / "photos")


def calibrated(dataset):
    result = jaxmorph.calibrate(dataset, ["dlib"], fmr=0.2)
    (row,) = result["thresholds"]
    return (row["source"], row["value"], row["comparisons"], row["fnmr"]["count"]), result[
        "left_out"
    ]


@pytest.fixture(scope="module")
def right(clean):
    threshold, left_out = calibrated(clean)
    assert threshold[0] == "calibrated" and not left_out
    return threshold


def test_what_is_certainly_wrong_is_left_out_and_changes_no_figure(photos, right):
    shutil.copytree(photos / "anna", photos / "zora")
    shutil.copy(photos / "bela/doc.png", photos / "bela/doc2.png")
    Image.open(photos / "cora/live.png").resize((256, 256), Image.LANCZOS).save(
        photos / "cora/mail.jpg", quality=90
    )
    shutil.copy(photos / "emil/live.png", photos / "dana/misfiled.png")
    (photos / "made").mkdir()
    jaxmorph.morph(
        photos / "anna/doc.png", photos / "finn/doc.png", size=128, out=photos / "made/x.jpg"
    )
    (photos / "party").mkdir()
    for name in NAMES[:4]:
        shutil.copy(photos / name / "live.png", photos / "party" / f"{name}.png")
    (photos / "finn/a.pdf").write_text("%PDF-1.4")
    (photos / "finn/b.png").write_text("damaged")
    threshold, left_out = calibrated(photos)
    assert threshold == right
    causes = dict(message.removeprefix(f"{photos}/").split(": ", 1) for message in left_out)
    expected = {
        "zora/doc.png": "zora is anna under another name",
        "bela/doc2.png": "is a copy of",
        "cora/mail.jpg": "is a copy of",
        "dana/misfiled.png": "does not show dana",
        "made/x.jpg": "Face morph",
        "party/anna.png": "more than one person",
        "finn/a.pdf": "cannot be read",
        "finn/b.png": "not a photo",
    }
    assert {
        name: cause for name, cause in expected.items() if cause not in causes.get(name, "")
    } == {}


@pytest.mark.parametrize(
    ("name", "cause"),
    [("{person}_{shot}", "under another name too"), ("{shot}/{person}", "more than one person")],
)
def test_a_set_that_is_not_sorted_by_person_is_refused(name, cause, clean, tmp_path):
    for path in clean.glob("*/*.png"):
        target = tmp_path / f"{name.format(person=path.parent.name, shot=path.stem)}.png"
        target.parent.mkdir(exist_ok=True)
        shutil.copy(path, target)
    with pytest.raises(InputError, match=cause):
        calibrated(tmp_path)


def test_a_head_that_is_turned_away_is_no_probe(photos, monkeypatch):
    monkeypatch.setattr("jaxmorph.faces.finding.pose.SIDE_VIEW", 0.0)
    with pytest.raises(InputError, match=r"none of its photos can be used.*is a side view"):
        calibrated(photos)


def test_real_peoples_photos_are_all_kept_and_their_copies_are_not(few_sitters, tmp_path):
    rows = list(read_table(few_sitters / "images.csv", ["path"]))
    rows = [row | {"path": few_sitters / row["path"]} for row in rows]
    ImageOps.mirror(Image.open(rows[0]["path"])).crop((90, 40, 850, 880)).reduce(2).save(
        tmp_path / "copy.jpg", quality=80
    )
    write_table(tmp_path / "images.csv", [*rows, rows[0] | {"path": "copy.jpg"}])
    (message,) = calibrated(tmp_path)[1]
    assert "copy.jpg: is a copy of" in message


@pytest.mark.parametrize(
    ("people", "about", "source"),
    [
        (78, {}, "calibrated"),
        (77, {}, "from too few people"),
        (77, {"threshold": {"value": 0.5}}, "stored"),
    ],
)
def test_a_rate_needs_enough_people_however_many_photos_they_have(people, about, source):
    judge = NamedMatcher("any", False, "", about)
    first, second = np.tile(np.triu_indices(people, 1), 3)
    scores = pd.DataFrame(
        {
            "person": first,
            "other": second,
            "mated": False,
            judge.column: np.arange(len(first)) + 1.0,
        }
    )
    ((threshold, row),) = calibration.thresholds_at(judge, scores, [0.001])
    assert row["source"].startswith(source) and threshold.target_rate == (
        0.001 if people == 78 else None
    )
    assert (threshold.value == 0.5) == bool(about) and calibration.people_needed(0.001) == 78


@pytest.fixture
def evaluate(photos, tmp_path, monkeypatch):
    """The attacks alone, into `out`."""
    monkeypatch.setattr(report, "plots", lambda results: [])
    monkeypatch.setattr(attack_sets, "attempt_table", lambda *_: pd.DataFrame({"method": []}))

    def evaluate(dataset=photos, pairs=PAIRS, matchers="dlib", **settings):
        (tmp_path / "loose.json").write_text(
            json.dumps({name: LOOSE[name] for name in LOOSE if name in str(matchers)})
        )
        if isinstance(pairs, list):
            write_table(
                tmp_path / "secret-pairs.csv", [{"subject_a": a, "subject_b": b} for a, b in pairs]
            )
            pairs = tmp_path / "secret-pairs.csv"
        settings = {
            "methods": "landmark:size=128",
            "thresholds": tmp_path / "loose.json",
        } | settings
        return jaxmorph.evaluate(
            dataset, tmp_path / "out", pairs=pairs, matchers=matchers, demorphers=[], **settings
        )

    return evaluate


def counts(results):
    row = results["vulnerability"][0]
    return row["mmpmr"]["value"], row["mmpmr"]["count"], row["unmeasured"]


def test_a_morph_without_a_true_probe_leaves_the_rate_and_a_shared_report_names_nobody(
    evaluate, photos, tmp_path
):
    write_table(
        photos / "images.csv",
        [{"path": f"{n}/{s}.png", "subject": n} for n in NAMES for s in ("doc", "live")],
    )
    (photos / "anna/live.png").unlink()
    shutil.copy(photos / "cora/doc.png", photos / "cora/live.png")
    results = evaluate(images=False, by="subject")
    assert counts(results) == (1, 1, 2) and "2 of 3 morphs were not measured" in str(
        results["findings"]
    )
    assert results["provenance"]["settings"]["fmr"] == []
    shared = (tmp_path / "out/report.html").read_text() + (
        tmp_path / "out/results.json"
    ).read_text()
    assert [word for word in (*NAMES, "secret", ".png", tmp_path.name) if word in shared] == []
    assert "anna/live.png" in (tmp_path / "out/left-out.csv").read_text()


@pytest.mark.parametrize("columns", [("a", "b", "a_contents", "b_contents"), ("a", "b")])
def test_the_users_scores_count_only_where_they_exist_and_still_hold(
    columns, evaluate, photos, tmp_path
):
    evaluate()
    rows = [
        row
        for row in read_table(tmp_path / "out/scores/comparisons.csv", ["a"])
        if "anna/live" not in row["b"]
    ]
    mine = tmp_path / "out/scores/mine.csv"
    write_table(
        mine,
        [
            {name: row[name] for name in columns} | {"distance": row["score of dlib"]}
            for row in rows
        ],
    )
    assert counts(evaluate(matchers=mine)) == (1, 2, 1)
    retaken = photos / "cora/live.png"
    write_photo(retaken, read_photo(retaken)[1:, 1:], read_notes(retaken))
    for _ in range(2):
        results = evaluate(matchers=mine)
        assert counts(results) == (1, 1, 2) and results["score_files"][0]["outdated"]


def test_a_rerun_keeps_the_users_files_and_forgets_who_has_left(evaluate, photos, tmp_path):
    def cached():
        with sqlite3.connect(out / "cache.sqlite") as store:
            return str(store.execute("SELECT pictures FROM kept").fetchall())

    out, digest = tmp_path / "out", jaxmorph.io.files.sha256(photos / "finn/doc.png")
    evaluate()
    assert digest in cached()
    (out / "scores/mine.csv").write_text("my own")
    for ledger in out.rglob(LEDGER):  # as release 0.2 left it
        ledger.unlink()
    shutil.rmtree(photos / "finn")
    with pytest.raises(InputError, match="finn"):
        evaluate()
    assert counts(evaluate(pairs=PAIRS[:2])) == (1, 2, 0)
    traces = [
        path
        for path in out.rglob("*")
        if "finn" in path.name or (path.is_file() and b"finn" in path.read_bytes()[:9999])
    ]
    assert (
        traces == []
        and digest not in cached()
        and (out / "scores/mine.csv").read_text() == "my own"
    )
    with (out / "scores/comparisons.csv").open("a") as edited:
        edited.write("hours,of,work\n")
    with pytest.raises(InputError, match=r"comparisons\.csv: exists, and was changed"):
        evaluate(pairs=PAIRS[:2])
    evaluate(pairs=PAIRS[:2], overwrite=True)


def test_the_status_of_a_batch_of_morphs_is_a_data_set_and_a_list_of_pairs(
    evaluate, photos, tmp_path
):
    write_table(
        tmp_path / "list.csv", [{"a": f"{a}/doc.png", "b": f"{b}/doc.png"} for a, b in PAIRS]
    )
    status = jaxmorph.morph_pairs(
        tmp_path / "list.csv", tmp_path / "made", alpha=0.3, dataset=photos, size=128
    ).status
    assert [(morph.people, morph.factor) for morph in open_dataset(status.parent).morphs] == [
        (p, 0.7) for p in PAIRS
    ]
    assert (
        counts(evaluate(status, pairs=None, methods=None))
        == counts(evaluate(pairs=status))
        == (1, 3, 0)
    )


def test_commands_refuse_a_second_model_and_an_unrelated_output(run, photos, tmp_path):
    assert (
        "is given twice"
        in run("evaluate", photos, "--model", "dmfp=a", "--model", "DMFP=b", code=2).err
    )
    (mine := tmp_path / "mine.json").write_text('{"thresholds": "mine"}')
    assert (
        "no earlier result"
        in run("calibrate", photos, "--matcher", "dlib", "--out", mine, code=2).err
    )
    assert (
        "stored" in run("calibrate", photos, "--matcher", "dlib", "--out", mine, "--overwrite").out
    )
