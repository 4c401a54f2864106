"""Submits a training job to Slurm, with one task for each GPU."""

import shlex
import sys

import common

# The trap keeps the script alive while the tasks save. Slurm signals the script itself only to end the job: after
# scancel it must stay ended, and after a preemption Slurm does the requeueing.
SCRIPT = """\
#!/bin/bash
restarts=${{SLURM_RESTART_COUNT:-0}}
if ((restarts > {limit})); then echo "error: --max-restarts={limit} is used up" >&2; exit 1; fi
ended=0
trap ended=1 TERM
export JAX_PLATFORMS=cuda
{import_check}
if (($? == 2)); then exit 2; fi
if ((ended)); then exit 143; fi
{srun}
code=$?
case $code in {final}) exit $code ;; esac
if ((ended)); then exit $code; fi
if ((restarts == {limit})); then echo "error: --max-restarts={limit} is used up" >&2; exit $code; fi
scontrol requeue "$SLURM_JOB_ID"
exit $code
"""


def main() -> int:
    parser = common.Parser(__doc__)
    time_limit = common.matching(
        r"([0-9]+-)?[0-9]+(:[0-9]+){0,2}", "a time such as 12:00:00 or 2-0"
    )
    parser.add_argument("--nodes", type=common.at_least(1), default=1)
    parser.add_argument("--gpus-per-node", type=common.at_least(1), required=True)
    parser.add_argument(
        "--cpus-per-gpu", type=common.at_least(1), default=8, help="default: %(default)s"
    )
    parser.add_argument(
        "--time", type=time_limit, help="the limit of each start; default: the partition's"
    )
    parser.add_argument("--python", default=sys.executable, help="on the nodes; default: this one")
    parser.add_argument(
        "--grace", type=common.at_least(1), default=120, help="seconds to save in before the limit"
    )
    parser.add_argument(
        "--sbatch-option", action="append", default=[], help="as in --sbatch-option=--partition=gpu"
    )
    options, arguments = parser.read()

    cpus = f"--cpus-per-task={options.cpus_per_gpu}"  # not every version of srun inherits it
    # The first task to exit must not cut short another's save, nor a dead one leave the rest waiting for ever.
    srun = ["srun", cpus, "--kill-on-bad-exit=0", f"--wait={options.grace}"]
    script = SCRIPT.format(
        srun=shlex.join([*srun, options.python, *common.TRAINER, "--distributed", *arguments]),
        import_check=shlex.join([*srun, "bash", "-c", common.import_check(options.python)]),
        limit=options.max_restarts,
        final="|".join(map(str, common.FINAL_CODES)),
    )
    command = [
        *(
            "sbatch",
            "--job-name=jaxmorph",
            f"--nodes={options.nodes}",
            f"--ntasks-per-node={options.gpus_per_node}",
        ),
        f"--gpus-per-node={options.gpus_per_node}",  # not per task: JAX picks among the node's GPUs by SLURM_LOCALID
        cpus,
        *([f"--time={options.time}"] if options.time else []),
        f"--signal=TERM@{options.grace}",  # reaches the tasks and not the script
        *("--requeue", "--open-mode=append"),
        *options.sbatch_option,
    ]
    if options.dry_run:
        common.check_trainer(
            arguments, options.nodes * options.gpus_per_node, remote=False, python=options.python
        )
        end = "END"
        while end in script:
            end += "_"
        print(f"{shlex.join(command)} <<'{end}'\n{script}{end}")
        return 0
    common.require("sbatch")
    return common.run(command, script)


if __name__ == "__main__":
    sys.exit(main())
