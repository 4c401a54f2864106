"""Trains on every host of an existing Cloud TPU VM slice. Keep it running: it restarts the run."""

import argparse
import hashlib
import os
import shlex
import subprocess
import sys
import time

from common import checks, console, processes
from common.command_line import Parser, at_least, bucket_workdir, identifier, resource_name
from common.processes import StopRequest

# The states that a slice leaves by itself.
PASSING_STATES = ("CREATING", "STARTING", "RESTARTING", "REIMAGING", "REPAIRING", "STOPPING")
TRY_AGAIN = 1  # the exit code of an attempt that did not get as far as training


def main() -> int:
    options, arguments = read_command_line()
    commands = Commands(options, arguments)

    if options.dry_run:
        devices = checks.tpu_devices(options.accelerator_type or "")
        checks.check_trainer(arguments, devices, remote=True)
        commands.show()
        return 0

    checks.require("gcloud")
    tpu = Slice(options.tpu, commands)
    return processes.with_restarts(tpu.attempt, options.max_restarts, options.restart_delay)


def read_command_line() -> tuple[argparse.Namespace, list[str]]:
    parser = Parser(__doc__)
    parser.add_argument("--tpu", type=resource_name, required=True, help="the slice's name")
    parser.add_argument("--zone", type=identifier, required=True)
    parser.add_argument("--project", type=identifier, help="default: gcloud's")
    parser.add_argument(
        "--python",
        default="python3",
        help="on the hosts; a relative path starts at the home folder",
    )
    parser.add_argument("--setup", help="a shell command for every host, run before each start")
    parser.add_argument(
        "--accelerator-type", type=identifier, help="to recreate a preempted slice with"
    )
    parser.add_argument(
        "--runtime-version", type=identifier, help="to recreate a preempted slice with"
    )
    parser.add_argument(
        "--create-option", action="append", default=[], help="as in --create-option=--network=NAME"
    )
    parser.add_argument(
        "--restart-delay", type=at_least(0), default=60, help="seconds before a restart"
    )
    options, arguments = parser.read()

    wants_recreating = options.accelerator_type or options.runtime_version or options.create_option
    can_recreate = options.accelerator_type and options.runtime_version and options.setup
    if wants_recreating and not can_recreate:
        console.refuse(
            "recreating a slice takes --accelerator-type, --runtime-version and, "
            "as it starts bare, --setup"
        )
    return options, arguments


class Commands:
    """Every gcloud command that the launcher may run. `setup` and `create` may be empty."""

    def __init__(self, options: argparse.Namespace, arguments: list[str]) -> None:
        self.options = options

        # A trainer outlives its ssh connection, and gcloud repeats the command when one drops.
        # So the trainer holds a lock on a file with its process id, and each start first stops the
        # holder. While the lock is free, the id is never used.
        run_id = hashlib.sha256(os.fsencode(bucket_workdir(arguments))).hexdigest()[:12]
        pid_file = f"~/.jaxmorph-{run_id}.pid"
        take_lock = take_lock_script(pid_file, options.grace)

        # The shell stays, to turn a death by signal into an exit code. ssh would report it as 255,
        # which gcloud takes for a lost connection: it would run the command again on that host
        # alone, up to ten times.
        trainer = shlex.join([options.python, *processes.TRAINER, "--distributed", *arguments])
        run_trainer = f"JAX_PLATFORMS=tpu {trainer} & echo $! >{pid_file}; wait $!;"

        self.describe = self._gcloud("describe", "--format=value(state)")
        self.delete = self._gcloud("delete", "--quiet")
        self.create = self._create() if options.accelerator_type else []
        self.setup = self._on_all_hosts(options.setup) if options.setup else []
        self.check = self._on_all_hosts(checks.import_check(options.python))
        self.train = self._on_all_hosts(f"{take_lock} && {{ {run_trainer} }}")
        self.stop = self._on_all_hosts(take_lock)

    def show(self) -> None:
        console.show(self.describe, "At each start:")
        if self.create:
            console.show(self.delete, "Only if the state is PREEMPTED:")
            console.show(self.create)
        if self.setup:
            console.show(self.setup, "Set up:")
        console.show(self.check, "Check:")
        console.show(self.train, "Train:")
        console.show(self.stop, "Only if the launcher is signalled:")

    def _gcloud(self, verb: str, *flags: str) -> list[str]:
        options = self.options
        command = ["gcloud", "compute", "tpus", "tpu-vm", verb, options.tpu]
        command.append(f"--zone={options.zone}")
        if options.project:
            command.append(f"--project={options.project}")
        return [*command, *flags]

    def _on_all_hosts(self, script: str) -> list[str]:
        # Without keep-alives, ssh waits for hours on a host that has vanished.
        keep_alive = "--ssh-flag=-oServerAliveInterval=30"
        return self._gcloud("ssh", "--worker=all", keep_alive, f"--command={script}")

    def _create(self) -> list[str]:
        options = self.options
        flags = [
            f"--accelerator-type={options.accelerator_type}",
            f"--version={options.runtime_version}",
        ]
        if "--preemptible" not in options.create_option:
            flags.append("--spot")
        return self._gcloud("create", *flags, *options.create_option)


def take_lock_script(pid_file: str, grace: int) -> str:
    """Shell code that locks `pid_file`. Its holder gets SIGTERM and, after `grace` s, SIGKILL."""
    holder = f'"$(cat {pid_file})"'
    wait_for_lock = f"flock -w {grace} 9"
    kill = f"{{ kill -9 {holder}; {wait_for_lock}; }}"
    terminate = f"{{ kill {holder}; {wait_for_lock} || {kill}; }}"
    return f"exec 9>>{pid_file}; flock -n 9 || {terminate}"


class Slice:
    """One TPU slice, through all attempts to train on it."""

    def __init__(self, name: str, commands: Commands) -> None:
        self.name = name
        self.commands = commands
        # Once the slice has been seen, a silence is a passing fault, and no longer a wrong name.
        self.was_seen = False
        # Whether this launcher has deleted it and not yet created it again.
        self.is_deleted = False

    def attempt(self, stop: StopRequest) -> int:
        """Readies the slice, trains until the trainers exit, and returns their exit code."""
        if not self._make_ready(stop) or stop.signal:
            return TRY_AGAIN

        # The setup's own exit code is not passed on, as it could be taken for the trainer's.
        if self.commands.setup and processes.run(self.commands.setup) != 0:
            return TRY_AGAIN
        if stop.signal:
            return TRY_AGAIN

        # Without this check, the other hosts would wait for one that never joins.
        code = processes.run(self.commands.check)
        if code == console.BAD_INPUT:
            return code
        if code != 0 or stop.signal:
            return TRY_AGAIN
        return self._train(stop)

    def _make_ready(self, stop: StopRequest) -> bool:
        """Whether the slice is ready, after recreating it if it was preempted."""
        answer = subprocess.run(
            self.commands.describe, capture_output=True, text=True, errors="replace"
        )
        state = answer.stdout.strip() if answer.returncode == 0 else ""
        if stop.signal:
            return False
        if not state and not self.was_seen:
            console.refuse(f"cannot find the state of {self.name}: {answer.stderr.strip()}")
        self.was_seen = True

        if state == "PREEMPTED":
            return self._recreate()
        if not state and self.is_deleted:  # it stays so while the zone has no capacity
            return self._create()
        if state not in ("READY", "", *PASSING_STATES):
            console.refuse(f"{self.name} is {state}, not READY")

        self.is_deleted = False
        if state != "READY":
            console.note(f"{self.name} is {state or 'not answering'}")
        return state == "READY"

    def _recreate(self) -> bool:
        if not self.commands.create:
            console.refuse(
                f"{self.name} was preempted; "
                "to recreate it, give --accelerator-type and --runtime-version"
            )
        console.note(f"{self.name} was preempted; deleting it and creating it again")
        if processes.run(self.commands.delete) != 0:
            return False
        return self._create()

    def _create(self) -> bool:
        self.is_deleted = processes.run(self.commands.create) != 0
        if self.is_deleted:
            command = shlex.join(self.commands.create)
            console.note(f"{self.name} is deleted and was not created again by: {command}")
        return not self.is_deleted

    def _train(self, stop: StopRequest) -> int:
        training = processes.start(self.commands.train)
        stopping = None
        while training.poll() is None and not stop.at_once:
            # ssh passes no signal on. Ask until it works, since the trainer may not be up yet.
            is_stopping = stopping is not None and stopping.poll() is None
            if stop.signal and not is_stopping:
                stopping = processes.start(self.commands.stop)
            time.sleep(processes.POLL_SECONDS)

        if stop.at_once:
            console.note(f"Not waiting; the trainer may still be running on {self.name}")
        for process in (training, stopping):
            if process is not None and process.poll() is None:
                processes.kill_group(process)
        return processes.shell_code(training.wait())


if __name__ == "__main__":
    sys.exit(main())
