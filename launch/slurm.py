"""Submits a training job to Slurm, with one task for each GPU."""

import argparse
import shlex
import sys

from common import checks, processes
from common.command_line import Parser, at_least, matching

# The trap keeps the script alive while the tasks save. Slurm signals the script itself only to end
# the job: after scancel it must stay ended, and after a preemption Slurm does the requeueing.
SCRIPT = """\
#!/bin/bash
restarts=${{SLURM_RESTART_COUNT:-0}}
if ((restarts > {limit})); then {used_up}; exit 1; fi
ended=0
trap ended=1 TERM
export JAX_PLATFORMS=cuda
{import_check}
if (($? == 2)); then exit 2; fi
if ((ended)); then exit 143; fi
{train}
code=$?
case $code in {final_codes}) exit $code ;; esac
if ((ended)); then exit $code; fi
if ((restarts == {limit})); then {used_up}; exit $code; fi
scontrol requeue "$SLURM_JOB_ID"
exit $code
"""


def main() -> int:
    options, arguments = read_command_line()
    command = sbatch_command(options)
    script = batch_script(options, arguments)

    if options.dry_run:
        devices = options.nodes * options.gpus_per_node
        checks.check_trainer(arguments, devices, remote=False, python=options.python)
        print(with_here_document(command, script))
        return 0

    checks.require("sbatch")
    return processes.run(command, stdin=script)


def read_command_line() -> tuple[argparse.Namespace, list[str]]:
    time_limit = matching(r"([0-9]+-)?[0-9]+(:[0-9]+){0,2}", "a time such as 12:00:00 or 2-0")
    parser = Parser(__doc__)
    parser.add_argument("--nodes", type=at_least(1), default=1)
    parser.add_argument("--gpus-per-node", type=at_least(1), required=True)
    parser.add_argument("--cpus-per-gpu", type=at_least(1), default=8, help="default: %(default)s")
    parser.add_argument(
        "--time", type=time_limit, help="the limit of each start; default: the partition's"
    )
    parser.add_argument("--python", default=sys.executable, help="on the nodes; default: this one")
    parser.add_argument(
        "--sbatch-option", action="append", default=[], help="as in --sbatch-option=--partition=gpu"
    )
    return parser.read()


def sbatch_command(options: argparse.Namespace) -> list[str]:
    command = [
        "sbatch",
        "--job-name=jaxmorph",
        f"--nodes={options.nodes}",
        f"--ntasks-per-node={options.gpus_per_node}",
        # Not per task, because JAX picks among the node's GPUs by SLURM_LOCALID.
        f"--gpus-per-node={options.gpus_per_node}",
        f"--cpus-per-task={options.cpus_per_gpu}",
    ]
    if options.time:
        command.append(f"--time={options.time}")
    return [
        *command,
        f"--signal=TERM@{options.grace}",  # reaches the tasks, and not the script
        "--requeue",
        "--open-mode=append",
        *options.sbatch_option,
    ]


def batch_script(options: argparse.Namespace, arguments: list[str]) -> str:
    srun = [
        "srun",
        f"--cpus-per-task={options.cpus_per_gpu}",  # not every version of srun inherits it
        "--kill-on-bad-exit=0",  # the first task to exit must not cut another's save short,
        f"--wait={options.grace}",  # nor leave the rest waiting for ever
    ]
    return SCRIPT.format(
        import_check=shlex.join([*srun, "bash", "-c", checks.import_check(options.python)]),
        train=shlex.join([*srun, options.python, *processes.TRAINER, "--distributed", *arguments]),
        final_codes="|".join(map(str, processes.FINAL_CODES)),
        limit=options.max_restarts,
        used_up=f'echo "error: --max-restarts={options.max_restarts} is used up" >&2',
    )


def with_here_document(command: list[str], text: str) -> str:
    """The shell's form of a command that reads `text` as its standard input."""
    end = "END"
    while end in text:
        end += "_"
    return f"{shlex.join(command)} <<'{end}'\n{text}{end}"


if __name__ == "__main__":
    sys.exit(main())
