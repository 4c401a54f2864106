"""Runs jaxmorph as users do."""

import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).parents[2]


def train_command(workdir, *arguments, config="restyle_id.py:test"):
    return [
        sys.executable,
        "-m",
        "jaxmorph.train",
        f"--config=configs/{config}",
        f"--workdir={workdir}",
        *arguments,
    ]


def start(command, devices=1, tiny=True):
    """Tiny models spend their time compiling, so their machine code is left unoptimised."""
    flags = {"XLA_FLAGS": "--xla_backend_optimization_level=0"} if tiny else {}
    environment = os.environ | flags | {"JAX_NUM_CPU_DEVICES": str(devices)}
    return subprocess.Popen(
        command,
        cwd=ROOT,
        env=environment,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )


def finish(process, code=0, seconds=600):
    """The process's standard error, once it has exited with `code`."""
    try:
        errors = process.communicate(timeout=seconds)[1]
    finally:
        process.kill()
    assert process.returncode == code, errors
    return errors


def wait_until(condition, process):
    deadline = time.monotonic() + 600
    while not condition():
        assert process.poll() is None and time.monotonic() < deadline, finish(process)
        time.sleep(0.002)


def loopback_flags(count):
    """For each of `count` processes, the flags that join them over loopback, with cluster detection off."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    return [
        [f"--coordinator={address}", f"--num_processes={count}", f"--process_id={index}"]
        for index in range(count)
    ]


def metrics(workdir):
    path = workdir / "metrics.jsonl"
    return (
        [json.loads(line) for line in path.read_text().splitlines(True) if line.endswith("\n")]
        if path.exists()
        else []
    )
