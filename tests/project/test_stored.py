"""What earlier releases wrote must go on opening. Add an example for each new format version, and change none."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from jaxmorph.configs import stylegan2

from jaxmorph.data.preparation.prepare import read_face
from jaxmorph.evaluation.run import claimed
from jaxmorph.io.claims import LEDGER, claim_folder
from jaxmorph.nn.variables import arrays
from jaxmorph.scores.threshold_files import read_thresholds
from jaxmorph.training.loop import train
from jaxmorph.weights.folder import load_model

STORED = Path(__file__).parents[1] / "stored"


@pytest.fixture
def first_release(tmp_path, monkeypatch):
    """`prepare synthetic:4 --size 16 --out faces`, then two steps of `stylegan2.py:test` on them in `run`."""
    shutil.unpack_archive(STORED / "0.1.0.zip", tmp_path)
    monkeypatch.chdir(tmp_path)


def test_a_prepared_folder_a_work_directory_and_a_model_folder_of_version_1(first_release):
    assert read_face(next(Path("faces/images").iterdir())).landmarks.shape == (68, 2)
    stored, config = (
        arrays(load_model(Path("run/model")).part("discriminator")),
        stylegan2.get_config("test"),
    )
    shutil.rmtree("run/model")
    config.data.root, config.total_steps = "faces", 2
    assert train(config, "run").step == 2
    np.testing.assert_equal(arrays(load_model(Path("run/model")).part("discriminator")), stored)


def test_thresholds_and_an_evaluation_folder_of_version_1(tmp_path):
    thresholds = read_thresholds(STORED / "thresholds-1.json")
    assert {name: each.is_similarity for name, each in thresholds.items()} == {
        "dlib": False,
        "differential": True,
    }
    with claimed(folder := shutil.copytree(STORED / "evaluation-1", tmp_path / "evaluation")):
        assert (folder / "results.json").is_file()


def test_a_ledger_of_version_1(tmp_path):
    shutil.copy(STORED / "written-1.jsonl", tmp_path / LEDGER)
    shutil.copy(STORED / "thresholds-1.json", tmp_path)
    with claim_folder(tmp_path) as claim:
        assert claim.is_ours(tmp_path / "thresholds-1.json")
