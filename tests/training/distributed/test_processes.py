"""Real trainer processes: several at once, stopped, killed and resumed."""

import os
import signal
import sys

import numpy as np
import pytest
import safetensors.numpy

from tests.support.commands import finish, loopback_flags, metrics, start, train_command, wait_until

STEPS = 24


@pytest.fixture(scope="module")
def command(tiny_generator):
    settings = {
        "weights.generator": tiny_generator,
        "image_size": 16,
        "total_steps": STEPS,
        "checkpoint_every": 8,
    }
    overrides = [f"--config.{name}={value}" for name, value in settings.items()]
    return lambda workdir, *more: train_command(workdir, *overrides, *more)


@pytest.fixture(scope="module")
def unbroken(command, tmp_path_factory):
    finish(start(command(workdir := tmp_path_factory.mktemp("unbroken"))))
    return workdir


def losses(workdir):
    return [(row["step"], row["loss"]) for row in metrics(workdir)]


def assert_identical(workdir, unbroken):
    assert losses(workdir) == losses(unbroken)
    assert (workdir / "model/model.safetensors").read_bytes() == (
        unbroken / "model/model.safetensors"
    ).read_bytes()


def assert_equal_to_rounding(workdir, unbroken):
    np.testing.assert_allclose(losses(workdir), losses(unbroken), rtol=1e-4)
    got, expected = (
        safetensors.numpy.load_file(each / "model/model.safetensors")
        for each in (workdir, unbroken)
    )
    for name in expected:
        np.testing.assert_allclose(got[name], expected[name], atol=1e-5, err_msg=name)


def test_two_processes_with_two_devices_each_match_one_device(command, unbroken, tmp_path):
    launcher = [
        sys.executable,
        "launch/local.py",
        "--processes",
        "2",
        "--devices-per-process",
        "2",
        "--",
    ]
    errors = finish(start(launcher + command(tmp_path)[3:]))
    assert "4 x cpu" in errors and errors.count(f"step {STEPS}/{STEPS}") == 1
    assert len(list(tmp_path.glob("tensorboard/events*"))) == 1
    assert_equal_to_rounding(tmp_path, unbroken)


def test_a_sharded_job_stops_together_and_resumes_on_other_devices(command, unbroken, tmp_path):
    leader, other = (
        start(command(tmp_path, "--config.shard_state", *flags), devices=2)
        for flags in loopback_flags(2)
    )
    wait_until(lambda: metrics(tmp_path), leader)
    other.terminate()
    assert "Saved step" in finish(leader, 143)
    assert "Saved step" not in finish(other, 143)
    assert "Resuming from step" in finish(start(command(tmp_path, "--config.remat"), devices=2))
    assert_equal_to_rounding(tmp_path, unbroken)


def test_a_run_stopped_by_sigterm_and_by_ctrl_c_ends_bit_identical(command, unbroken, tmp_path):
    for number, workers in ((signal.SIGTERM, 0), (signal.SIGINT, 1)):
        logged, process = (
            len(metrics(tmp_path)),
            start(command(tmp_path, f"--config.data.workers={workers}")),
        )
        wait_until(lambda: len(metrics(tmp_path)) > logged, process)  # noqa: B023
        os.killpg(
            process.pid, number
        )  # as a scheduler or a terminal does: the input workers get it too
        errors = finish(process, 128 + number)
        assert (
            f"Saved step {metrics(tmp_path)[-1]['step']} after {number.name}" in errors
            and "Traceback" not in errors
        )
    finish(start(command(tmp_path)))
    assert_identical(tmp_path, unbroken)


def test_a_run_killed_while_saving_ends_bit_identical_and_leaves_no_lock(
    command, unbroken, tmp_path
):
    process = start(command(tmp_path))
    wait_until(lambda: list(tmp_path.glob("checkpoints/16.*")), process)
    process.send_signal(signal.SIGSTOP)
    refusal = finish(start(command(tmp_path)), 2)
    assert refusal == f"error: {tmp_path}: another run is using this folder\n"
    process.kill()
    finish(process, -signal.SIGKILL)
    assert not (tmp_path / "checkpoints/16").exists()
    assert "Resuming from step 8" in finish(start(command(tmp_path)))
    assert_identical(tmp_path, unbroken)


def test_a_missing_peer_times_out_with_a_reason(command, tmp_path):
    errors = finish(start(command(tmp_path, "--join_timeout=1", *loopback_flags(2)[0])), 1)
    assert "not every process joined 127.0.0.1" in errors.splitlines()[-1]


def test_a_batch_that_the_devices_do_not_divide_is_refused(command, tmp_path):
    errors = finish(start(command(tmp_path), devices=3), 2)
    assert errors == "error: batch_size 4 does not divide over 3 devices; use a multiple of 3\n"


def test_stylegan2_on_four_devices_matches_one(tmp_path):
    """Covers the discriminator's groups, which span devices, and both regularisers."""
    runs = {devices: tmp_path / str(devices) for devices in (1, 4)}
    options = (
        "--config.batch_size=8",
        "--config.augment.initial_p=0.5",
        "--config.total_steps=2",
        "--config.model.channels=(8,8)",
    )
    for process in [
        start(train_command(runs[count], *options, config="stylegan2.py:test"), count)
        for count in runs
    ]:
        finish(process)
    for one, four in zip(*map(metrics, runs.values()), strict=True):
        for name in one.keys() - {"images_per_second", "input_wait"}:
            assert four[name] == pytest.approx(one[name], rel=2e-3), name
    assert {"r1", "path", "augment_p"} <= metrics(runs[1])[0].keys()
