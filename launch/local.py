"""Trains with several processes on this machine."""

import argparse
import math
import os
import signal
import socket
import subprocess
import sys
import time

import common

SAVED_CODES = (128 + signal.SIGINT, 128 + signal.SIGTERM)


def device_settings(options: argparse.Namespace) -> list[dict[str, str]]:
    """The environment variables that give each process its devices."""
    each, total = options.devices_per_process, options.processes * options.devices_per_process
    if options.platform == "cpu":
        return [{"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": str(each)}] * options.processes
    visible = os.environ.get("CUDA_VISIBLE_DEVICES", ",".join(map(str, range(total))))
    gpus = visible.replace(",", " ").split()
    if len(gpus) < total:
        common.refuse(
            f"the processes need {total} GPUs in all, and CUDA_VISIBLE_DEVICES lists {len(gpus)}"
        )
    return [
        {"JAX_PLATFORMS": "cuda", "CUDA_VISIBLE_DEVICES": ",".join(gpus[first : first + each])}
        for first in range(0, total, each)
    ]


def commands(count: int, arguments: list[str]) -> list[list[str]]:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        join = [f"--coordinator=127.0.0.1:{probe.getsockname()[1]}", f"--num_processes={count}"]
    return [
        [sys.executable, *common.TRAINER, *join, f"--process_id={index}", *arguments]
        for index in range(count)
    ]


def supervise(running: list[subprocess.Popen[bytes]], stop: common.Stop, grace: int) -> int:
    """Waits for all the processes. Once one fails, or the launcher is signalled, the rest have `grace` seconds."""
    failures: list[int] = []
    deadline, asked = math.inf, False
    while running:
        time.sleep(common.POLL_SECONDS)
        for process in [process for process in running if process.poll() is not None]:
            running.remove(process)
            common.kill_group(process)  # a killed trainer leaves its input workers behind
            if process.returncode:
                failures.append(process.returncode)
        if failures or stop.signal:
            deadline = min(deadline, time.monotonic() + grace)
        if not asked and (stop.signal or any(code not in SAVED_CODES for code in failures)):
            asked = True
            for process in running:
                process.terminate()  # SIGTERM even for Ctrl-C, since a repeated SIGINT would cut the save short
        if running and (stop.at_once or time.monotonic() > deadline):
            common.note(
                f"Killing the {len(running)} remaining process(es); the last checkpoint is intact"
            )
            for process in running:
                common.kill_group(process)
                process.wait()
    # When one process refuses its input, the others' deaths are only a consequence.
    causes = [code for code in failures if code in common.FINAL_CODES] or failures or [0]
    return common.shell_code(causes[0])


def main() -> int:
    parser = common.Parser(__doc__)
    parser.add_argument("--processes", type=common.at_least(1), required=True)
    parser.add_argument("--devices-per-process", type=common.at_least(1), default=1)
    parser.add_argument(
        "--platform", choices=("cpu", "gpu"), default="cpu", help="default: %(default)s"
    )
    parser.add_argument(
        "--grace", type=common.at_least(1), default=120, help="seconds to save in before a kill"
    )
    parser.add_argument(
        "--restart-delay", type=common.at_least(0), default=2, help="seconds before a restart"
    )
    options, arguments = parser.read()
    settings = device_settings(options)

    if options.dry_run:
        common.check_trainer(
            arguments, options.processes * options.devices_per_process, remote=False
        )
        for command, variables in zip(
            commands(options.processes, arguments), settings, strict=True
        ):
            common.show(
                ["env", *(f"{name}={value}" for name, value in variables.items()), *command]
            )
        return 0

    def attempt(stop: common.Stop) -> int:
        running = list(map(common.start, commands(options.processes, arguments), settings))
        return supervise(running, stop, options.grace)

    return common.with_restarts(attempt, options.max_restarts, options.restart_delay)


if __name__ == "__main__":
    sys.exit(main())
