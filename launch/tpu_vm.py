"""Trains on every host of an existing Cloud TPU VM slice. Keep it running: it is what restarts the run."""

import argparse
import hashlib
import os
import shlex
import subprocess
import sys
import time

import common

PASSING_STATES = ("CREATING", "STARTING", "RESTARTING", "REIMAGING", "REPAIRING", "STOPPING")


class Slice:
    def __init__(self, options: argparse.Namespace, arguments: list[str]) -> None:
        def gcloud(verb: str, *flags: str) -> list[str]:
            place = [
                f"--zone={options.zone}",
                *([f"--project={options.project}"] if options.project else []),
            ]
            return ["gcloud", "compute", "tpus", "tpu-vm", verb, options.tpu, *place, *flags]

        def on_hosts(script: str) -> list[str]:
            # Without keep-alives, ssh waits for hours on a host that has vanished.
            return gcloud(
                "ssh", "--worker=all", "--ssh-flag=-oServerAliveInterval=30", f"--command={script}"
            )

        # A trainer outlives its ssh connection, and gcloud repeats the command when one drops. So the trainer holds
        # a lock, and each start first stops the holder. While the lock is free, the recorded id is never used.
        run_id = hashlib.sha256(os.fsencode(common.bucket_workdir(arguments))).hexdigest()[:12]
        record = f"~/.jaxmorph-{run_id}.pid"
        stop = f'exec 9>>{record}; flock -n 9 || {{ kill "$(cat {record})"; flock -w {options.grace} 9 || '
        stop += f'{{ kill -9 "$(cat {record})"; flock -w {options.grace} 9; }}; }}'
        trainer = shlex.join([options.python, *common.TRAINER, "--distributed", *arguments])
        # The shell stays, to turn a death by signal into an exit code. ssh would report it as 255, which gcloud takes
        # for a lost connection: it would run the command on that host alone, up to ten times.
        self.train = on_hosts(
            f"{stop} && {{ JAX_PLATFORMS=tpu {trainer} & echo $! >{record}; wait $!; }}"
        )
        self.check = on_hosts(common.import_check(options.python))
        self.stop = on_hosts(stop)
        self.setup = on_hosts(options.setup) if options.setup else []
        self.describe = gcloud("describe", "--format=value(state)")
        self.delete = gcloud("delete", "--quiet")
        self.create = []
        if options.accelerator_type:
            spot = [] if "--preemptible" in options.create_option else ["--spot"]
            kind = [
                f"--accelerator-type={options.accelerator_type}",
                f"--version={options.runtime_version}",
            ]
            self.create = gcloud("create", *kind, *spot, *options.create_option)
        self.name: str = options.tpu
        self.seen = self.deleted = False

    def show(self) -> None:
        common.show(self.describe, "At each start:")
        if self.create:
            common.show(self.delete, "Only if the state is PREEMPTED:")
            common.show(self.create)
        if self.setup:
            common.show(self.setup, "Set up:")
        common.show(self.check, "Check:")
        common.show(self.train, "Train:")
        common.show(self.stop, "Only if the launcher is signalled:")

    def make_ready(self, stop: common.Stop) -> bool:
        answer = subprocess.run(self.describe, capture_output=True, text=True, errors="replace")
        state = "" if answer.returncode else answer.stdout.strip()
        if stop.signal:
            return False
        if state == "PREEMPTED" and self.create:
            self.seen = True
            common.note(f"{self.name} was preempted; deleting it and creating it again")
            if common.run(self.delete):
                return False
            state, self.deleted = "", True
        if self.deleted and not state:  # stays so while the zone has no capacity
            self.deleted = common.run(self.create) != 0
            if self.deleted:
                common.note(
                    f"{self.name} is deleted and was not created again by: {shlex.join(self.create)}"
                )
            return not self.deleted
        if state == "PREEMPTED":
            common.refuse(
                f"{self.name} was preempted; to recreate it, give --accelerator-type and --runtime-version"
            )
        if not state and not self.seen:
            common.refuse(f"cannot find the state of {self.name}: {answer.stderr.strip()}")
        if state not in ("READY", "", *PASSING_STATES):
            common.refuse(f"{self.name} is {state}, not READY")
        self.seen, self.deleted = True, False
        if state != "READY":
            common.note(f"{self.name} is {state or 'not answering'}")
        return state == "READY"

    def attempt(self, stop: common.Stop) -> int:
        if not self.make_ready(stop) or stop.signal:
            return 1
        if (self.setup and common.run(self.setup)) or stop.signal:
            return 1  # not the setup's own code, which could pass for one of the trainer's
        code = common.run(self.check)  # or the other hosts would wait for one that never joins
        if code or stop.signal:
            return 2 if code == 2 else 1
        training, stopping = common.start(self.train), None
        while training.poll() is None and not stop.at_once:
            # ssh passes no signal on. Ask until it works, since the trainer may not have started yet.
            if stop.signal and (stopping is None or stopping.poll() is not None):
                stopping = common.start(self.stop)
            time.sleep(common.POLL_SECONDS)
        if stop.at_once:
            common.note(f"Not waiting; the trainer may still be running on {self.name}")
        for process in (training, stopping):
            if process and process.poll() is None:
                common.kill_group(process)
        return common.shell_code(training.wait())


def main() -> int:
    parser = common.Parser(__doc__)
    parser.add_argument("--tpu", type=common.resource_name, required=True, help="the slice's name")
    parser.add_argument("--zone", type=common.identifier, required=True)
    parser.add_argument("--project", type=common.identifier, help="default: gcloud's")
    parser.add_argument(
        "--python",
        default="python3",
        help="on the hosts; a relative path starts at the home folder",
    )
    parser.add_argument("--setup", help="a shell command for every host, run before each start")
    parser.add_argument(
        "--accelerator-type", type=common.identifier, help="to recreate a preempted slice with"
    )
    parser.add_argument(
        "--runtime-version", type=common.identifier, help="to recreate a preempted slice with"
    )
    parser.add_argument(
        "--create-option", action="append", default=[], help="as in --create-option=--network=NAME"
    )
    parser.add_argument(
        "--grace", type=common.at_least(1), default=120, help="seconds to save in before a kill"
    )
    parser.add_argument(
        "--restart-delay", type=common.at_least(0), default=60, help="seconds before a restart"
    )
    options, arguments = parser.read()
    recreation = (options.accelerator_type, options.runtime_version)
    if (any(recreation) or options.create_option) and not (all(recreation) and options.setup):
        common.refuse(
            "recreating a slice takes --accelerator-type, --runtime-version and, as it starts bare, --setup"
        )
    tpu = Slice(options, arguments)
    if options.dry_run:
        common.check_trainer(
            arguments, common.tpu_devices(options.accelerator_type or ""), remote=True
        )
        tpu.show()
        return 0
    common.require("gcloud")
    return common.with_restarts(tpu.attempt, options.max_restarts, options.restart_delay)


if __name__ == "__main__":
    sys.exit(main())
