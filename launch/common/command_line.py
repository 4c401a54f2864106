"""A launcher's command line: its own options, then `--`, then the trainer's arguments."""

import argparse
import re
import sys
from collections.abc import Callable, Sequence
from typing import NoReturn

from common.console import refuse

# The trainer's flags that a launcher sets itself.
JOIN_FLAGS = (
    "--distributed",
    "--nodistributed",
    "--coordinator",
    "--coordinator_bind",
    "--num_processes",
    "--process_id",
)


def at_least(lowest: int) -> Callable[[str], int]:
    """An argparse type for whole numbers."""

    def convert(text: str) -> int:
        if not re.fullmatch(r"[0-9]+", text) or int(text) < lowest:
            raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of at least {lowest}")
        return int(text)

    return convert


def matching(pattern: str, meaning: str) -> Callable[[str], str]:
    """An argparse type for text that fits `pattern`."""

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
    """Every value of a flag, given as `--flag=value` or as `--flag value`."""
    values = []
    for index, argument in enumerate(arguments):
        if argument == flag:
            is_last = index == len(arguments) - 1
            values.append("" if is_last else arguments[index + 1])
        elif argument.startswith(f"{flag}="):
            values.append(argument.removeprefix(f"{flag}="))
    return values


def bucket_workdir(arguments: Sequence[str]) -> str:
    """The trainer's `--workdir`, refused unless it is in a bucket."""
    workdirs = values_of("--workdir", arguments)
    if not workdirs or not re.match(r"gs://[^/]", workdirs[-1]):
        refuse(
            "give --workdir=gs://BUCKET/RUN after --: "
            "all hosts must share it, and their disks do not last"
        )
    return workdirs[-1]


class Parser(argparse.ArgumentParser):
    """Starts with the options that every launcher has, and refuses bad ones in one line."""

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
        self.add_argument(
            "--grace", type=at_least(1), default=120, help="seconds to save in before a kill"
        )

    def error(self, message: str) -> NoReturn:
        refuse(message)

    def read(self) -> tuple[argparse.Namespace, list[str]]:
        """The launcher's options, and the trainer's arguments."""
        words = sys.argv[1:]
        divider = words.index("--") if "--" in words else len(words)
        own_words = words[:divider]
        arguments = words[divider + 1 :]
        if values_of("--config", own_words):
            refuse("the trainer's arguments, --config among them, go after --")

        options = self.parse_args(own_words)
        _check_trainer_arguments(arguments)
        return options, arguments


def _check_trainer_arguments(arguments: Sequence[str]) -> None:
    # The default preset is for a laptop, and would waste a cluster without complaint.
    configs = values_of("--config", arguments)
    if len(configs) != 1 or not re.fullmatch(r"[^:]+\.py:.+", configs[0]):
        refuse(
            "after --, give one config and its preset, as in --config=configs/restyle_id.py:scale"
        )

    for flag in JOIN_FLAGS:
        if values_of(flag, arguments):
            refuse(f"{flag}: the launcher decides how the processes join; leave it out")

    for flag in ("--dry_run", "--plan"):
        if values_of(flag, arguments):
            refuse(
                f"{flag}: would start a job only to train nothing; "
                "give the launcher --dry-run, before --"
            )
