"""scripts/accelerator.py, on the CPU and with dlib out of reach."""

import json
import os
import subprocess
import sys

import pytest

from tests.support.commands import ROOT


@pytest.fixture
def accelerator(tmp_path):
    """Runs the script, and gives its exit code and its file."""
    (tmp_path / "dlib.py").write_text("raise ImportError('this machine has no dlib')")
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path])}
    out = tmp_path / "out.json"

    def accelerator(*arguments):
        command = [sys.executable, ROOT / "scripts/accelerator.py", f"--out={out}", *arguments]
        code = subprocess.run(command, env=environment).returncode
        return code, json.loads(out.read_text())

    return accelerator


@pytest.mark.slow
def test_it_trains_resumes_and_times_and_goes_on_past_a_failed_part(accelerator):
    code, results = accelerator(
        "main_job", "resume", "bench", "--preset=absent", "--works=absent,sface", "--minutes=20"
    )
    assert code == 1
    assert results["devices"]["platform"] == "cpu"
    assert "absent" in results["main_job"]["error"]
    assert results["resume"]["passed"]
    assert results["resume"]["stopped_at"] < results["resume"]["ended_at"]
    assert "choose from" in results["bench absent"]["error"]
    assert results["bench sface"]["seconds"] > 0


def test_parts_that_outlast_the_time_are_recorded_as_such(accelerator):
    code, results = accelerator("--minutes=0", "--works=synthesis")
    del results["format_version"]
    assert code == 1
    assert list(results)[1:] == ["parity", "bfloat16", "main_job", "resume", "bench synthesis"]
    assert all("out of time" in result["error"] for result in results.values())
