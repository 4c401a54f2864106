"""Jobs of two real processes, one of which fails."""

import os
import shutil
import signal
import sys

import pytest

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
record = loop.Run._record
loop.Run._record = lambda self, done: fail() if done.step == 3 else record(self, done)
"""
IN_THE_BACKGROUND_SAVE = """
from orbax.checkpoint._src.checkpointers import async_checkpointer
async_checkpointer._background_wait_for_commit_futures = fail
"""


@pytest.fixture
def commands(tiny_overrides, tmp_path):
    """The two commands of a job that would not end by itself."""
    endless = "--config.total_steps=1000000"
    return [
        train_command(tmp_path / "run", *tiny_overrides, endless, *flags)
        for flags in loopback_flags(2)
    ]


def only_error(messages):
    (line,) = [line for line in messages.splitlines() if line.startswith("error: ")]
    return line.removeprefix("error: ")


def cause_of_the_end(commands, failing, code):
    """The error of process `failing`, once both have exited with `code` and named it."""
    processes = [start(command) for command in commands]
    try:
        own_messages = finish(processes[failing], code)
        peer_messages = finish(processes[1 - failing], code, SOON)
    finally:
        for process in processes:
            process.kill()

    cause = only_error(own_messages)
    assert only_error(peer_messages).startswith(f"process {failing} on ")
    assert only_error(peer_messages).endswith(f": {cause}")
    assert "Traceback" not in peer_messages
    return cause


def test_a_file_missing_on_one_host_is_bad_input_on_all(commands, tmp_path):
    commands[1].append(f"--config.weights.generator={tmp_path}/absent")
    assert "absent: no such folder" in cause_of_the_end(commands, failing=1, code=2)


@pytest.mark.slow
def test_a_host_with_other_pictures_is_refused(commands, tiny_photos, tmp_path):
    stale = shutil.copytree(tiny_photos, tmp_path / "stale")
    first, second, *_ = sorted(stale.glob("images/*.png"))
    shutil.copy(first, second)
    commands[1].append(f"--config.data.root={stale}")
    assert "the hash of data set 1's pictures is " in cause_of_the_end(commands, failing=1, code=2)


@pytest.mark.slow
def test_a_host_without_the_accelerator_asked_for_stops_the_job(commands):
    commands[1] = ["env", "JAX_PLATFORMS=cuda", "CUDA_VISIBLE_DEVICES=", *commands[1]]
    assert "this job asks for cuda" in cause_of_the_end(commands, failing=1, code=2)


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
    program = SABOTAGED.format(sabotage=sabotage, error=error)
    arguments = commands[failing][3:]  # without `python -m jaxmorph.train`
    commands[failing] = [sys.executable, "-c", program, *arguments]
    assert cause_of_the_end(commands, failing, code) == "sabotage"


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
