"""What the launchers share: the command line, running commands, and when to restart."""

import argparse
import contextlib
import math
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NoReturn

TRAINER = ("-m", "jaxmorph.train")
# Finished, bad input, non-finite loss, Python missing or not executable, Ctrl-C: a restart would not help.
FINAL_CODES = (0, 2, 3, 126, 127, 130)
JOIN_FLAGS = (
    "distributed",
    "nodistributed",
    "coordinator",
    "coordinator_bind",
    "num_processes",
    "process_id",
)
POLL_SECONDS = 0.05
IMPORT = ("-c", "import jaxmorph.train")


def note(message: str) -> None:
    with contextlib.suppress(
        OSError
    ):  # the terminal may be gone while the trainers still need stopping
        print(" ".join(message.splitlines()), file=sys.stderr, flush=True)


def refuse(message: str) -> NoReturn:
    note(f"error: {message}")
    sys.exit(2)


def at_least(lowest: int) -> Callable[[str], int]:
    def convert(text: str) -> int:
        if not re.fullmatch(r"[0-9]+", text) or int(text) < lowest:
            raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of at least {lowest}")
        return int(text)

    return convert


def matching(pattern: str, meaning: str) -> Callable[[str], str]:
    def convert(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise argparse.ArgumentTypeError(f"{text!r} is not {meaning}")
        return text

    return convert


# xpk pastes these into its own shell commands and manifests.
resource_name = matching(
    r"[a-z]([-a-z0-9]*[a-z0-9])?", "a name of lower-case letters, digits and hyphens"
)
identifier = matching(r"[A-Za-z0-9][-\w./:@]*", "made of letters, digits and - _ . / : @")


def values_of(flag: str, arguments: Sequence[str]) -> list[str]:
    """Every value of a trainer flag, given as --flag=value or as --flag value."""
    pairs = zip(arguments, [*arguments[1:], ""], strict=False)
    return [
        following if argument == flag else argument.partition("=")[2]
        for argument, following in pairs
        if argument.partition("=")[0] == flag
    ]


class Parser(argparse.ArgumentParser):
    """Launcher options, then `--`, then the trainer's arguments."""

    def __init__(self, description: str | None) -> None:
        usage = "%(prog)s [options] -- --config=configs/NAME.py:PRESET [trainer arguments]"
        super().__init__(usage=usage, description=description, allow_abbrev=False)
        self.add_argument(
            "--dry-run",
            action="store_true",
            help="check the settings, print the commands, start nothing",
        )
        self.add_argument(
            "--max-restarts", type=at_least(0), default=10, help="default: %(default)s"
        )

    def error(self, message: str) -> NoReturn:
        refuse(message)

    def read(self) -> tuple[argparse.Namespace, list[str]]:
        words = sys.argv[1:]
        split = words.index("--") if "--" in words else len(words)
        if values_of("--config", words[:split]):
            refuse("the trainer's arguments, --config among them, go after --")
        options, arguments = self.parse_args(words[:split]), words[split + 1 :]
        configs = values_of("--config", arguments)
        # The default preset is for a laptop, and would waste a cluster without complaint.
        if len(configs) != 1 or not re.fullmatch(r"[^:]+\.py:.+", configs[0]):
            refuse(
                "after --, give one config and its preset, as in --config=configs/restyle_id.py:scale"
            )
        for flag in JOIN_FLAGS:
            if values_of(f"--{flag}", arguments):
                refuse(f"--{flag}: the launcher decides how the processes join; leave it out")
        for flag in ("dry_run", "plan"):
            if values_of(f"--{flag}", arguments):
                refuse(
                    f"--{flag}: would start a job only to train nothing; give the launcher --dry-run, before --"
                )
        return options, arguments


def bucket_workdir(arguments: Sequence[str]) -> str:
    workdir = ["", *values_of("--workdir", arguments)][-1]
    if not re.match(r"gs://[^/]", workdir):
        refuse(
            "give --workdir=gs://BUCKET/RUN after --: all hosts must share it, and their disks do not last"
        )
    return workdir


def tpu_devices(kind: str) -> int | None:
    """JAX's devices in a slice such as v4-32 or v5p-2x2x4, if the generation is known."""
    # The number in a type's name counts cores. From v4 to v5p, a chip's two cores are one device.
    cores_and_devices = {
        "v2": (2, 2),
        "v3": (2, 2),
        "v4": (2, 1),
        "v5p": (2, 1),
        "v5litepod": (1, 1),
        "v6e": (1, 1),
    }
    cores_and_devices["tpu7x"] = (2, 2)
    generation, _, size = kind.partition("-")
    if generation not in cores_and_devices or not re.fullmatch(r"[1-9][0-9]*(x[1-9][0-9]*)*", size):
        return None
    cores, devices = cores_and_devices[generation]
    chips = math.prod(map(int, size.split("x"))) if "x" in size else int(size) // cores
    return chips * devices


def check_trainer(
    arguments: Sequence[str], devices: int | None, remote: bool, python: str = sys.executable
) -> None:
    """Exits unless the trainer's own dry run passes. A `remote` job's files cannot be seen from here."""
    config = Path(values_of("--config", arguments)[0].partition(":")[0])
    if remote and not config.is_file() and config.parent != Path("configs"):
        note(f"Not checked: the trainer's settings, as {config} is not on this machine.")
        return
    if (
        not shutil.which(python)
        or subprocess.run([python, *IMPORT], capture_output=True).returncode
    ):
        note(f"Not checked: the trainer's settings, as {python} cannot import jaxmorph here.")
        return
    flags = ["--dry_run", f"--devices={devices or 1}", *(["--settings_only"] if remote else [])]
    # Standard output is for the commands alone, so that it can be pasted.
    checked = subprocess.run([python, *TRAINER, *flags, *arguments], stdout=sys.stderr)
    if checked.returncode:
        sys.exit(shell_code(checked.returncode))
    if not devices:
        note(
            "Not checked: that the batch divides over the devices, whose number is not known here."
        )


def import_check(python: str) -> str:
    """A shell command that exits 2, and so is not restarted, on a host where the trainer could not even start."""
    advice = f"error: {python} cannot import jaxmorph on this host; it needs Python 3.11 or later"
    return f"{shlex.join([python, *IMPORT])} || {{ echo {shlex.quote(advice)} >&2; exit 2; }}"


def require(program: str) -> None:
    if not shutil.which(program):
        refuse(f"{program} is not on PATH")


def show(command: Sequence[str], comment: str = "") -> None:
    print((f"# {comment}\n" if comment else "") + shlex.join(command))


def shell_code(returncode: int) -> int:
    return 128 - returncode if returncode < 0 else returncode


def run(command: Sequence[str], stdin: str | None = None) -> int:
    try:
        return shell_code(
            subprocess.run(command, input=None if stdin is None else os.fsencode(stdin)).returncode
        )
    except KeyboardInterrupt:
        return 130


def start(
    command: Sequence[str], settings: dict[str, str] | None = None
) -> subprocess.Popen[bytes]:
    """Starts a command out of the terminal's reach, so that Ctrl-C gets to it only through the launcher."""
    return subprocess.Popen(
        command, env=os.environ | (settings or {}), stdin=subprocess.DEVNULL, start_new_session=True
    )


def kill_group(process: subprocess.Popen[bytes]) -> None:
    with contextlib.suppress(
        ProcessLookupError, PermissionError
    ):  # macOS gives the latter for a dead group
        os.killpg(process.pid, signal.SIGKILL)


class Stop:
    """Records signals to the launcher. The first asks for a save and an end; a second Ctrl-C does not wait for it."""

    def __init__(self) -> None:
        self.signal, self.at_once = 0, False
        signal.signal(signal.SIGINT, self._record)
        signal.signal(signal.SIGTERM, self._record)
        if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # respect nohup
            signal.signal(signal.SIGHUP, self._record)

    def _record(self, number: int, _: object) -> None:
        self.at_once |= number == self.signal == signal.SIGINT
        self.signal = number


def with_restarts(attempt: Callable[[Stop], int], max_restarts: int, delay: int) -> int:
    stop = Stop()
    for restart in range(1, max_restarts + 2):
        code = attempt(stop)
        if code in FINAL_CODES:
            return code
        if restart <= max_restarts and not stop.signal:
            note(f"Exit code {code}; restart {restart} of {max_restarts} in {delay} s")
            resume = time.monotonic() + delay
            while time.monotonic() < resume and not stop.signal:
                time.sleep(POLL_SECONDS)
        if stop.signal:
            return 128 + stop.signal
    note(f"error: exit code {code}, and --max-restarts={max_restarts} is used up")
    return code
