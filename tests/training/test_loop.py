import errno
import json
import shutil

import numpy as np
import pytest
from jaxmorph.configs import restyle_id, stylegan2
from orbax.checkpoint._src.checkpointers import async_checkpointer

import jaxmorph
from jaxmorph import InputError
from jaxmorph.data.sources.photos import open_photo_set
from jaxmorph.errors import TrainingError
from jaxmorph.io.photos import read_photo, to_bytes
from jaxmorph.training.loop import Run, train
from jaxmorph.training.program import Program
from jaxmorph.training.storage.workdir import WorkDirectory
from jaxmorph.weights.folder import load_model
from tests.support.commands import metrics


def test_a_run_on_unprepared_photos_fills_its_work_directory(config, people, tmp_path):
    config.data.root, config.total_steps, config.log_every = str(people), 30, 10
    config.checkpoint_every, config.optimizer.name = 30, "muon"
    train(config, tmp_path, profile=range(3, 5))
    rows = metrics(tmp_path)
    assert [row["step"] for row in rows] == [1, 10, 20, 30] and rows[-1]["loss"] < 0.85 * rows[0][
        "loss"
    ]
    assert {"l2", "ms_ssim", "images_per_second", "input_wait", "validation_loss"} <= rows[
        -1
    ].keys()
    assert list(tmp_path.glob("tensorboard/events*")) and list(
        tmp_path.glob("tensorboard/plugins/profile/*/*.xplane.pb")
    )

    data = open_photo_set(str(next(tmp_path.glob("data/photos*"))), 16, tmp_path)
    assert (
        load_model(tmp_path / "model").about["trained_with"]["people"] == data.people
        and len(data.people) == 7
    )
    photo, reconstruction = np.split(read_photo(tmp_path / "samples/00000030.png"), 2)
    assert np.array_equal(photo, data.validation.read(0)[0])
    reloaded = jaxmorph.invert(photo, tmp_path / "model", align=False).images[0]
    assert np.abs(to_bytes(reloaded) - reconstruction.astype(int)).max() <= 1


def test_the_latest_checkpoints_and_the_best_are_kept(config, tmp_path, monkeypatch):
    monkeypatch.setattr(Run, "_validate", lambda self, step: {"loss": abs(step - 2.0)})
    config.update(total_steps=4, checkpoint_every=1, keep_checkpoints=2)
    train(config, tmp_path)
    config.total_steps = 6
    train(config, tmp_path)
    assert sorted(path.name for path in tmp_path.glob("checkpoints/*")) == ["2", "5", "6"]
    assert [
        load_model(tmp_path / name).about["origin"]["step"] for name in ("best_model", "model")
    ] == [2, 6]


def test_a_non_finite_loss_stops_the_run_and_spares_the_checkpoint(config, tmp_path, monkeypatch):
    healthy = Program.step

    def diverging(self, state, batch, step):
        if step == 3:
            state["params"]["heads.0.linear.bias"] *= np.nan
        return healthy(self, state, batch, step)

    monkeypatch.setattr(Program, "step", diverging)
    with pytest.raises(TrainingError, match=r"step 3: .*l2 is nan.*checkpoint of step 2 is intact"):
        train(config, tmp_path)
    monkeypatch.undo()
    assert train(config, tmp_path).step == 4 and [row["step"] for row in metrics(tmp_path)] == [
        1,
        2,
        3,
        4,
    ]

    for field, value, difference in (
        ("model.head_width", 4, "model.head_width was 8, is now 4"),
        ("data.root", "synthetic:12", "data set 1 was 14 training examples"),
    ):
        changed = config.copy_and_resolve_references()
        changed.update_from_flattened_dict({field: value})
        with pytest.raises(InputError, match=difference):
            train(changed, tmp_path)


def test_corrupt_photos_are_counted_and_unusable_data_is_refused(config, people, tmp_path):
    prepared = jaxmorph.prepare(people, tmp_path / "prepared", size=16, align=False).folder
    (prepared / open_photo_set(str(prepared), 16, tmp_path).train.paths[1]).write_text("no photo")
    config.data.root, config.total_steps, config.checkpoint_every = str(prepared), 7, 7
    train(config, tmp_path / "run")
    assert metrics(tmp_path / "run")[-1]["corrupt_photos"] == 4

    shutil.rmtree(prepared / "images")
    (tmp_path / "empty").mkdir()
    for root, cause in ((prepared, "could not be read"), (tmp_path / "empty", "holds no photos")):
        config.data.root = str(root)
        with pytest.raises(InputError, match=cause):
            train(config, tmp_path / "refused")


def test_accumulation_gives_the_whole_batchs_step(config, tmp_path):
    config.update(batch_statistics=False, total_steps=2)
    for parts in (1, 2):
        config.accumulation = parts
        train(config, tmp_path / str(parts))
    whole, halves = (
        [(row["loss"], row["gradient_norm"]) for row in metrics(tmp_path / name)] for name in "12"
    )
    np.testing.assert_allclose(halves, whole, rtol=1e-4)


def test_stylegan2_resumes_exactly_and_its_export_can_be_trained_on(tmp_path):
    config = stylegan2.get_config("test")
    config.model.channels, config.augment.target, config.path.weight, config.r1.weight = (
        (8, 8),
        0.0,
        0.0,
        0.0,
    )
    for name, steps in (("unbroken", 4), ("resumed", 2), ("resumed", 4)):
        config.total_steps = steps
        train(config, tmp_path / name)
    unbroken, resumed = (load_model(tmp_path / name / "model") for name in ("unbroken", "resumed"))
    assert (
        resumed.sha256 == unbroken.sha256
        and np.abs(resumed.part("generator").w_average[...]).max() > 0
    )
    config.init_from = str(tmp_path / "resumed/model")
    train(config, tmp_path / "further")
    assert load_model(tmp_path / "further/model").about["trained_with"]["models"] == {
        "init_from": resumed.sha256
    }


def test_the_paper_preset_lists_everything_that_is_missing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError) as refusal:
        train(restyle_id.get_config("paper"), "run")
    for command in (
        "stylegan2-ffhq-config-f.pt",
        "model_ir_se50.pth",
        "alex.pth",
        "79999_iter.pth",
        "jaxmorph prepare",
    ):
        assert command in str(refusal.value)
    assert not list(tmp_path.iterdir())


def test_a_batch_per_device_is_fixed_when_the_run_starts(config, tmp_path):
    config.update(batch_size=0, batch_per_device=4, total_steps=0, epochs=0.5)
    train(config, tmp_path)
    config.batch_per_device = 8
    train(config, tmp_path)
    recorded = json.loads((tmp_path / "config.json").read_text())["config"]
    assert (recorded["batch_size"], recorded["total_steps"]) == (4, 2)


def test_a_save_that_fails_in_the_background_stops_the_run_before_the_next(
    config, tmp_path, monkeypatch
):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    def step(self, state, batch, number):
        steps.append(number)
        return state, {"loss": 0.0}

    steps = []
    monkeypatch.setattr(async_checkpointer, "_background_wait_for_commit_futures", full)
    monkeypatch.setattr(Program, "step", step)
    monkeypatch.setattr(Run, "_validate", lambda self, step: None)
    config.update(total_steps=400, checkpoint_every=200, log_every=1000)
    with pytest.raises(OSError, match="No space"):
        train(config, tmp_path)
    assert 200 < steps[-1] < 400


def test_a_run_that_ended_before_its_record_and_a_file_managers_litter_leave_a_folder_usable(
    tmp_path,
):
    for name in (".lock", ".DS_Store", "data", "lost+found"):
        (tmp_path / name).touch()
    directory = WorkDirectory(tmp_path)
    directory.check_usable()
    with pytest.raises(InputError, match="all hosts must share it"):
        directory.check_shared()
    (tmp_path / "status.csv").touch()  # another command's folder has a lock too
    with pytest.raises(InputError, match="holds other files"):
        directory.check_usable()


def test_a_folder_with_other_files_is_no_work_directory(config, tmp_path):
    (tmp_path / "model").mkdir()
    with pytest.raises(InputError, match="holds other files"):
        train(config, tmp_path)
