"""python -m jaxmorph.train --config=configs/NAME.py[:PRESET] [--workdir=DIR] [--config.field=value ...]"""

import dataclasses
import importlib.resources
import json
import re
import sys
from pathlib import Path
from typing import Any

from absl import flags
from ml_collections import ConfigDict, config_flags

from jaxmorph.errors import InputError, exit_code_of
from jaxmorph.progress import note


def define_flags() -> flags.FlagValues:
    values = flags.FlagValues()
    flags.DEFINE_string(
        "workdir",
        None,
        "A local path or gs:// address. Default: one under runs/.",
        flag_values=values,
    )
    flags.DEFINE_string(
        "profile", None, "FIRST:LAST, the steps to write a profiler trace of.", flag_values=values
    )
    flags.DEFINE_bool(
        "dry_run",
        False,
        "Check the settings, weights and data, and train nothing.",
        flag_values=values,
    )
    flags.DEFINE_integer(
        "devices",
        None,
        "For --dry_run: the job's devices. Default: those here.",
        1,
        flag_values=values,
    )
    flags.DEFINE_bool(
        "settings_only", False, "For --dry_run: the files are on other hosts.", flag_values=values
    )
    flags.DEFINE_string(
        "plan", None, "h100[:N]: estimate memory and hours, and train nothing.", flag_values=values
    )
    flags.DEFINE_bool(
        "json", False, "Give the result of --dry_run or --plan as JSON.", flag_values=values
    )
    flags.DEFINE_bool(
        "distributed",
        False,
        "Join the other hosts of a TPU slice or Slurm job.",
        flag_values=values,
    )
    flags.DEFINE_string(
        "coordinator", None, "HOST:PORT of process 0, to join a job by hand.", flag_values=values
    )
    flags.DEFINE_string(
        "coordinator_bind",
        None,
        "Where process 0 listens. Default: --coordinator.",
        flag_values=values,
    )
    flags.DEFINE_integer(
        "num_processes", None, "The number of processes in the job.", 1, flag_values=values
    )
    flags.DEFINE_integer(
        "process_id", None, "This process's number, from 0.", 0, flag_values=values
    )
    flags.DEFINE_integer(
        "join_timeout", 300, "Seconds to wait for the other processes.", 1, flag_values=values
    )
    return values


def parse_flags(arguments: list[str]) -> tuple[flags.FlagValues, list[str]]:
    """The flags, and the arguments that are left for the config."""
    values = define_flags()
    if "--help" in arguments or "-h" in arguments:
        print(f"{__doc__}\n\n{values.get_help()}")
        sys.exit(0)
    try:
        others = values(["train", *arguments], known_only=True)[1:]
    except flags.Error as error:
        raise InputError(" ".join(str(error).split())) from error
    if values.dry_run and values.plan is not None:
        raise InputError("give either --dry_run or --plan")
    if (values.devices or values.settings_only) and not values.dry_run:
        raise InputError("--devices and --settings_only go with --dry_run")
    if values.json and not values.dry_run and values.plan is None:
        raise InputError(
            "--json goes with --dry_run or --plan; a run's figures are in its metrics.jsonl"
        )
    return values, others


def parse_config(arguments: list[str]) -> ConfigDict:
    values = define_flags()  # so that a misspelt flag gets a suggestion
    config_flags.DEFINE_config_file(
        "config", None, "The config file, and a preset after a colon.", flag_values=values
    )
    if "--config" in arguments[:-1]:
        at = arguments.index("--config")
        arguments = [*arguments[:at], f"--config={arguments[at + 1]}", *arguments[at + 2 :]]
    chosen = [argument for argument in arguments if argument.startswith("--config=")]
    if len(chosen) != 1:
        raise InputError("give one --config, such as --config=configs/restyle_id.py")
    name, colon, preset = chosen[0].removeprefix("--config=").partition(":")
    packaged = importlib.resources.files("jaxmorph.configs") / Path(name).name
    if not Path(name).is_file() and not (
        packaged.is_file() and Path(name).parent == Path("configs")
    ):
        raise InputError(f"{name}: no such config file")
    path = name if Path(name).is_file() else packaged
    # Overrides are understood only after the file, and ml_collections looks for them in sys.argv.
    sys.argv[1:] = [
        f"--config={path}{colon}{preset}",
        *(argument for argument in arguments if argument not in chosen),
    ]
    try:
        if stray := values(sys.argv)[1:]:
            raise InputError(f"unexpected argument {stray[0]!r}")
    except (flags.Error, AttributeError, KeyError, TypeError, SyntaxError) as error:
        unknown = error if isinstance(error, KeyError) else error.__context__
        cause = (
            f"the config has no field {unknown.args[0]}"
            if isinstance(unknown, KeyError)
            else str(error)
        )
        raise InputError(". ".join(cause.splitlines())) from error
    return values.config


def default_workdir(config: ConfigDict) -> Path:
    data = [
        re.sub(r"\W+", "_", Path(entry).stem)[:30] for entry in config.data.root.split(",") if entry
    ]
    return Path("runs", "-".join([config.task, config.preset, *data]))


def profiled_steps(text: str | None) -> range:
    if text is None:
        return range(0)
    if not (match := re.fullmatch(r"(\d+):(\d+)", text)) or not 1 <= int(match[1]) <= int(match[2]):
        raise InputError(f"--profile={text}: give the first and last step, as in 10:15")
    return range(int(match[1]), int(match[2]) + 1)


def show(result: Any, as_json: bool) -> None:
    print(json.dumps(dataclasses.asdict(result)) if as_json else result.describe())


def check(values: flags.FlagValues, config: ConfigDict) -> None:
    import jax

    from jaxmorph.training import dry_run
    from jaxmorph.training.distributed import devices

    if values.devices:  # the job's are elsewhere
        jax.config.update("jax_platforms", "cpu")
    devices.start()
    count = values.devices or jax.device_count()
    if values.settings_only:
        show(dry_run.check_settings(config, count), values.json)
    else:
        show(
            dry_run.check_run(config, values.workdir or default_workdir(config), count), values.json
        )


def estimate(values: flags.FlagValues, config: ConfigDict) -> None:
    import jax

    from jaxmorph import backend
    from jaxmorph.benchmarks.h100.planning import plan

    if (
        not backend.has_nvidia_gpu()
    ):  # whatever the environment asks for, a plan needs no accelerator
        jax.config.update("jax_platforms", "cpu")
    backend.tune_process()
    show(plan(config, values.plan), values.json)


def run(values: flags.FlagValues, config_arguments: list[str], profile: range) -> int:
    from jaxmorph.training.distributed import cluster, failures

    if values.distributed or (values.coordinator, values.num_processes, values.process_id) != (
        None,
        None,
        None,
    ):
        bind = values.coordinator_bind or values.coordinator
        cluster.join(
            values.coordinator, values.num_processes, values.process_id, bind, values.join_timeout
        )
    with (
        failures.ending_together()
    ):  # all that can go wrong on one host alone, from finding the config file on
        config = parse_config(config_arguments)

        from jaxmorph.training import loop
        from jaxmorph.training.distributed import devices

        devices.start()
        if config.preset == "starter" and cluster.is_leader():
            note(
                f"This is the starter preset, for a laptop. For the paper's: --config=configs/{config.task}.py:paper"
            )
        outcome = loop.train(config, values.workdir or default_workdir(config), profile)
    return outcome.stop_signal and 128 + outcome.stop_signal


def main() -> int:
    values, config_arguments = parse_flags(sys.argv[1:])
    profile = profiled_steps(values.profile)
    if values.dry_run:
        check(values, parse_config(config_arguments))
        return 0
    if values.plan is not None:
        estimate(values, parse_config(config_arguments))
        return 0
    return run(values, config_arguments, profile)


if __name__ == "__main__":
    sys.exit(exit_code_of(main))
