"""Plays gcloud, xpk, Slurm or the trainer, by the name it is run under. Nested commands do run.

The working directory holds the test's `plan.json`, and gets a line in `calls.jsonl` for each call.
"""

import json
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

NAME = Path(sys.argv[0]).stem
ARGUMENTS = sys.argv[1:]
PLAN = json.loads(Path("plan.json").read_text())


def flag(name: str, default: str = "") -> str:
    for word in ARGUMENTS:
        if word.startswith(f"--{name}="):
            return word.partition("=")[2]
    return default


def record(key: str, default: object = 0) -> object:
    """Logs this call, and returns the plan's next answer for `key`. The last answer repeats."""
    log = Path("calls.jsonl")
    count = sum(json.loads(line)["key"] == key for line in log.read_text().splitlines())
    variables = {
        name: value
        for name, value in os.environ.items()
        if name.startswith(("JAX_", "CUDA_", "LD_"))
    }
    call = {"key": key, "arguments": ARGUMENTS, "env": variables, "pid": os.getpid()}
    with log.open("a") as file:
        file.write(json.dumps(call) + "\n")

    answers = PLAN.get(key, [default])
    return answers[min(count, len(answers) - 1)]


def train() -> object:
    """The plan's answer is an exit code, or one of four ways to behave.

    `wait` saves at a signal, `hang` ignores signals, `killed` dies, and `outlast` fails later.
    """
    if "--dry_run" in ARGUMENTS:
        print("findings")
        return record("check")
    watched = {signal.SIGINT, signal.SIGTERM}
    signal.pthread_sigmask(signal.SIG_BLOCK, watched)
    index = flag("process_id", "0")
    answer = record(f"train{index}")
    if answer in ("wait", "hang"):
        signal.alarm(60)  # so that a failing test leaves nothing behind
        while True:
            number = signal.sigwait(watched)
            record(f"{signal.Signals(number).name}{index}")
            if answer == "wait":
                return 128 + number
    if answer == "killed":
        os.kill(os.getpid(), signal.SIGKILL)
    if answer == "outlast":  # fails once process 0 is up
        while '"train0"' not in Path("calls.jsonl").read_text():
            time.sleep(0.01)
        return 3
    return answer


def gcloud() -> object:
    verb = ARGUMENTS[3]
    answer = record(verb, "READY" if verb == "describe" else 0)
    if verb == "describe" and not answer:
        print("ERROR: not\nfound", file=sys.stderr)
        return 1
    if verb == "describe":
        print(answer)
        return 0

    if verb == "ssh":
        # ssh reports a death by signal as 255, which gcloud takes for a lost connection.
        for _ in range(10):
            # In a session of its own, since signals do not pass through ssh.
            remote = subprocess.run(["bash", "-c", flag("command")], start_new_session=True)
            if remote.returncode >= 0:
                return remote.returncode
        return 255
    return answer


def xpk() -> object:
    record("xpk")
    command = flag("command")
    variables = dict(os.environ)
    assert command.isprintable(), "xpk pastes the command into a YAML block"
    if flag("device-type"):
        assert json.loads(f'"{command}"') == command, "for GPUs, also between double quotes"
        variables |= {"NNODES": flag("num-nodes"), "NODE_RANK": "1"}
        variables |= {"JAX_COORDINATOR_ADDRESS": "127.0.0.1", "JAX_COORDINATOR_PORT": "6002"}

    def expand(found: re.Match[str]) -> str:
        return "$" if found[0] == "$$" else variables.get(found[1], found[0])

    # Kubernetes rewrites $$ and $(NAME) before any shell sees them.
    command = re.sub(r"\$\$|\$\((\w+)\)", expand, command)

    script = f"({command}) & echo $! >subshell; wait $!"
    restartable = {42, *range(127, 256), *map(int, flag("restart-on-exit-codes", "42").split(","))}
    for _ in range(int(flag("max-restarts", "0")) + 1):
        if subprocess.run(["bash", "-c", script], env=variables).returncode not in restartable:
            break
    return 0


def sbatch() -> object:
    record("sbatch")
    Path("job").write_bytes(sys.stdin.buffer.read())
    for count in range(PLAN.get("restart_count", 0), 20):
        variables = {"SLURM_JOB_ID": "77"}
        if count:
            variables["SLURM_RESTART_COUNT"] = str(count)
        subprocess.run(["bash", "job"], env=os.environ | variables)
        if not Path("requeued").exists():
            break
        Path("requeued").unlink()
    return 0


def srun() -> object:
    if "jaxmorph.train" in ARGUMENTS and record("srun") == "scancel":
        os.kill(os.getppid(), signal.SIGTERM)
    first = next(index for index, word in enumerate(ARGUMENTS) if not word.startswith("-"))
    return subprocess.run(ARGUMENTS[first:]).returncode


def scontrol() -> object:
    assert ARGUMENTS == ["requeue", "77"]
    Path("requeued").touch()
    return record("scontrol")


if __name__ == "__main__":
    sys.exit(globals()[NAME]())
