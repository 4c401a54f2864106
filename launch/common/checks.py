"""What is checked before a job starts: the service's command, the hosts' Python, the settings."""

import math
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from common.command_line import values_of
from common.console import BAD_INPUT, note, refuse
from common.processes import TRAINER, shell_code

IMPORT = ("-c", "import jaxmorph.train")


class Chip(NamedTuple):
    cores: int
    devices: int  # as JAX counts them


TPU_CHIPS = {
    "v2": Chip(cores=2, devices=2),
    "v3": Chip(cores=2, devices=2),
    "v4": Chip(cores=2, devices=1),
    "v5p": Chip(cores=2, devices=1),
    "v5litepod": Chip(cores=1, devices=1),
    "v6e": Chip(cores=1, devices=1),
    "tpu7x": Chip(cores=2, devices=2),
}


def tpu_devices(kind: str) -> int | None:
    """JAX's devices in a slice such as v4-32 or v5p-2x2x4, if the generation is known."""
    generation, _, size = kind.partition("-")
    if generation not in TPU_CHIPS or not re.fullmatch(r"[1-9][0-9]*(x[1-9][0-9]*)*", size):
        return None

    # A topology counts chips, and a single number counts cores.
    chip = TPU_CHIPS[generation]
    chips = math.prod(map(int, size.split("x"))) if "x" in size else int(size) // chip.cores
    return chips * chip.devices


def require(program: str) -> None:
    if not shutil.which(program):
        refuse(f"{program} is not on PATH")


def import_check(python: str) -> str:
    """A shell command that exits with 2, which is not restarted, where the trainer cannot start."""
    advice = f"error: {python} cannot import jaxmorph on this host; it needs Python 3.11 or later"
    complain = f"echo {shlex.quote(advice)} >&2; exit {BAD_INPUT};"
    return f"{shlex.join([python, *IMPORT])} || {{ {complain} }}"


def check_trainer(
    arguments: Sequence[str], devices: int | None, remote: bool, python: str = sys.executable
) -> None:
    """Exits unless the trainer's own dry run passes. A `remote` job's files are not seen here."""
    config_and_preset = values_of("--config", arguments)[0]
    config = Path(config_and_preset.partition(":")[0])
    if remote and not config.is_file() and config.parent != Path("configs"):
        note(f"Not checked: the trainer's settings, as {config} is not on this machine.")
        return
    if not _imports_jaxmorph(python):
        note(f"Not checked: the trainer's settings, as {python} cannot import jaxmorph here.")
        return

    flags = ["--dry_run", f"--devices={devices or 1}"]
    if remote:
        flags.append("--settings_only")
    # Standard output is for the commands alone, so that it can be pasted.
    dry_run = subprocess.run([python, *TRAINER, *flags, *arguments], stdout=sys.stderr)
    if dry_run.returncode:
        sys.exit(shell_code(dry_run.returncode))

    if not devices:
        note(
            "Not checked: that the batch divides over the devices, whose number is not known here."
        )


def _imports_jaxmorph(python: str) -> bool:
    if not shutil.which(python):
        return False
    return subprocess.run([python, *IMPORT], capture_output=True).returncode == 0
