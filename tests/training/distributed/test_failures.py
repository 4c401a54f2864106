"""Jobs of two real processes, one of which fails."""

import os
import shutil
import signal
import sys

import pytest

import jaxmorph
from tests.support.commands import finish, loopback_flags, metrics, start, train_command, wait_until

# Not a timing: a process that is not told of the failure waits for ten minutes or more.
SOON = 60
SABOTAGED = """
import sys
from jaxmorph import errors, train
from jaxmorph.training import loop

def fail(*_, **__):
    raise {error}

{sabotage}
sys.exit(errors.exit_code_of(train.main))
"""
AT_STEP_3 = """
settle = loop.Run._record
loop.Run._record = lambda self, done: fail() if done.step == 3 else settle(self, done)
"""
IN_THE_BACKGROUND_SAVE = """
from orbax.checkpoint._src.checkpointers import async_checkpointer
async_checkpointer._background_wait_for_commit_futures = fail
"""


@pytest.fixture(scope="module")
def photos(people, tmp_path_factory):
    return jaxmorph.prepare(people, tmp_path_factory.mktemp("photos"), size=16, align=False).folder


@pytest.fixture
def commands(tiny_generator, photos, tmp_path):
    settings = {
        "weights.generator": tiny_generator,
        "image_size": 16,
        "data.root": photos,
        "total_steps": 10**6,
    }
    overrides = [f"--config.{name}={value}" for name, value in settings.items()]
    return [train_command(tmp_path / "run", *overrides, *flags) for flags in loopback_flags(2)]


def last_lines(commands, failing, code):
    """What each process said last, once all have exited with `code`."""
    processes = list(map(start, commands))
    try:
        errors = {failing: finish(processes[failing], code)}
        errors[1 - failing] = finish(processes[1 - failing], code, SOON)
    finally:
        for process in processes:
            process.kill()
    assert "Traceback" not in errors[1 - failing], errors
    lines = {
        index: [line for line in text.splitlines() if line.startswith("error: ")]
        for index, text in errors.items()
    }
    (own,), (other,) = lines[failing], lines[1 - failing]
    assert other.startswith(f"error: process {failing} on ") and other.endswith(
        own.removeprefix("error")
    )
    return own


def test_a_file_missing_on_one_host_is_bad_input_on_all(commands, tmp_path):
    commands[1].append(f"--config.weights.generator={tmp_path}/absent")
    assert "absent: no such folder" in last_lines(commands, failing=1, code=2)


@pytest.mark.slow
def test_a_host_with_other_pictures_is_refused(commands, photos, tmp_path):
    first, second, *_ = sorted(shutil.copytree(photos, tmp_path / "stale").glob("images/*.png"))
    shutil.copy(first, second)
    commands[1].append(f"--config.data.root={tmp_path}/stale")
    assert "the hash of data set 1's pictures is " in last_lines(commands, failing=1, code=2)


@pytest.mark.slow
def test_a_host_without_the_accelerator_asked_for_stops_the_job(commands):
    commands[1][:0] = ["env", "JAX_PLATFORMS=cuda", "CUDA_VISIBLE_DEVICES="]
    assert "this job asks for cuda" in last_lines(commands, failing=1, code=2)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("failing", "sabotage", "error", "code"),
    [
        (0, AT_STEP_3, "errors.InputError('sabotage')", 2),
        (1, IN_THE_BACKGROUND_SAVE, "ConnectionResetError('sabotage')", 1),
    ],
    ids=["bad input", "a failed save"],
)
def test_an_error_in_mid_run_ends_all_with_its_code(commands, failing, sabotage, error, code):
    commands[failing][:3] = [sys.executable, "-c", SABOTAGED.format(sabotage=sabotage, error=error)]
    assert last_lines(commands, failing, code) == "error: sabotage"


@pytest.mark.slow
def test_a_killed_process_ends_the_other_with_a_code_that_is_restarted(commands, tmp_path):
    leader, other = map(start, commands)
    try:
        wait_until(lambda: metrics(tmp_path / "run"), leader)
        os.killpg(other.pid, signal.SIGKILL)
        leader.communicate(timeout=SOON)
    finally:
        leader.kill()
        other.kill()
    assert leader.returncode in (1, -signal.SIGABRT)
