"""Trains with several processes on this machine."""

import argparse
import math
import os
import signal
import socket
import sys
import time

from common import checks, console, processes
from common.command_line import Parser, at_least
from common.processes import Process, StopRequest

# A trainer that exits with one of these has saved, and its peers are doing the same.
SAVED_CODES = (processes.signal_code(signal.SIGINT), processes.signal_code(signal.SIGTERM))


def main() -> int:
    options, arguments = read_command_line()
    environments = device_variables(options)

    if options.dry_run:
        devices = options.processes * options.devices_per_process
        checks.check_trainer(arguments, devices, remote=False)
        commands = trainer_commands(options.processes, arguments)
        for command, variables in zip(commands, environments, strict=True):
            assignments = [f"{name}={value}" for name, value in variables.items()]
            console.show(["env", *assignments, *command])
        return 0

    def attempt(stop: StopRequest) -> int:
        commands = trainer_commands(options.processes, arguments)
        trainers = [
            processes.start(command, variables)
            for command, variables in zip(commands, environments, strict=True)
        ]
        return supervise(trainers, stop, options.grace)

    return processes.with_restarts(attempt, options.max_restarts, options.restart_delay)


def read_command_line() -> tuple[argparse.Namespace, list[str]]:
    parser = Parser(__doc__)
    parser.add_argument("--processes", type=at_least(1), required=True)
    parser.add_argument("--devices-per-process", type=at_least(1), default=1)
    parser.add_argument(
        "--platform", choices=("cpu", "gpu"), default="cpu", help="default: %(default)s"
    )
    parser.add_argument(
        "--restart-delay", type=at_least(0), default=2, help="seconds before a restart"
    )
    return parser.read()


def device_variables(options: argparse.Namespace) -> list[dict[str, str]]:
    """For each process, the environment variables that give it its devices."""
    each = options.devices_per_process
    if options.platform == "cpu":
        variables = {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": str(each)}
        return [variables for _ in range(options.processes)]

    total = options.processes * each
    if "CUDA_VISIBLE_DEVICES" in os.environ:
        gpus = os.environ["CUDA_VISIBLE_DEVICES"].replace(",", " ").split()
    else:
        gpus = [str(number) for number in range(total)]
    if len(gpus) < total:
        console.refuse(
            f"the processes need {total} GPUs in all, and CUDA_VISIBLE_DEVICES lists {len(gpus)}"
        )

    return [
        {"JAX_PLATFORMS": "cuda", "CUDA_VISIBLE_DEVICES": ",".join(gpus[first : first + each])}
        for first in range(0, total, each)
    ]


def trainer_commands(count: int, arguments: list[str]) -> list[list[str]]:
    """The command of each process. They meet at a loopback port that is free now."""
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        port = listener.getsockname()[1]

    trainer = [sys.executable, *processes.TRAINER]
    job = [f"--coordinator=127.0.0.1:{port}", f"--num_processes={count}"]
    return [[*trainer, *job, f"--process_id={index}", *arguments] for index in range(count)]


def supervise(trainers: list[Process], stop: StopRequest, grace: int) -> int:
    """Waits for all trainers, and returns the job's exit code.

    Once one fails, or the launcher is signalled, the rest have `grace` seconds to end.
    """
    running = list(trainers)
    failures: list[int] = []
    deadline = math.inf
    asked_to_stop = False

    while running:
        time.sleep(processes.POLL_SECONDS)
        ended = [trainer for trainer in running if trainer.poll() is not None]
        for trainer in ended:
            running.remove(trainer)
            processes.kill_group(trainer)  # a killed trainer leaves its input workers behind
            if trainer.returncode:
                failures.append(trainer.returncode)

        if failures or stop.signal:
            deadline = min(deadline, time.monotonic() + grace)

        one_crashed = any(code not in SAVED_CODES for code in failures)
        if (stop.signal or one_crashed) and not asked_to_stop:
            asked_to_stop = True
            for trainer in running:
                trainer.terminate()  # even for Ctrl-C: a second SIGINT would cut the save short

        if running and (stop.at_once or time.monotonic() > deadline):
            kill_all(running)
    return job_code(failures)


def kill_all(trainers: list[Process]) -> None:
    console.note(
        f"Killing the {len(trainers)} remaining process(es); the last checkpoint is intact"
    )
    for trainer in trainers:
        processes.kill_group(trainer)
        trainer.wait()


def job_code(failures: list[int]) -> int:
    """The first failure's code, but a final one before any other.

    When one process refuses its input, the deaths of the others are only a consequence.
    """
    for code in failures:
        if code in processes.FINAL_CODES:
            return code
    return processes.shell_code(failures[0]) if failures else 0


if __name__ == "__main__":
    sys.exit(main())
