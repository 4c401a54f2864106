"""Submits a training workload to a GKE cluster through xpk, on TPUs or GPUs."""

import argparse
import os
import re
import shlex
import sys
import urllib.parse

from common import checks, console, processes
from common.command_line import (
    Parser,
    at_least,
    bucket_workdir,
    identifier,
    resource_name,
    values_of,
)

# xpk pastes the command into YAML, for GPUs between double quotes, and Kubernetes then rewrites
# $(NAME) and $$. No shell quoting survives that. So the trainer's arguments travel percent-encoded,
# and this program decodes them in the container.
DECODE = (
    "import os,sys,urllib.parse as p;"
    "os.execv(sys.executable,[sys.executable,*map(p.unquote_to_bytes,sys.argv[1:])])"
)
# JAX does not detect xpk's GPU jobs. The coordinator's address is a DNS name with no port, so
# process 0 listens on every interface.
GPU_JOIN = (
    "--coordinator=$JAX_COORDINATOR_ADDRESS:$JAX_COORDINATOR_PORT "
    "--coordinator_bind=0.0.0.0:$JAX_COORDINATOR_PORT "
    "--num_processes=$NNODES --process_id=$NODE_RANK"
)
# GKE mounts the driver here, and xpk puts it on the library path only from H100 up.
GPU_VARIABLES = (
    "JAX_PLATFORMS=cuda "
    "LD_LIBRARY_PATH=/usr/local/nvidia/lib64${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
)


def main() -> int:
    options, arguments = read_command_line()
    bucket = bucket_workdir(arguments).removeprefix("gs://").partition("/")[0]
    if (options.tpu_type and options.nodes) or (options.gpu_type and options.slices):
        console.refuse("--slices goes with --tpu-type, and --nodes with --gpu-type")

    if options.dry_run:
        checks.check_trainer(arguments, device_count(options), remote=True)
    else:
        checks.require("xpk")

    if values_of("--storage", options.xpk_option):
        console.note(
            "With --storage, the job runs as xpk-sa, and xpk opens to it only the buckets attached "
            f"as storage. gs://{bucket} must be one of them, and writable, "
            "or grant that account roles/storage.objectUser."
        )

    command = xpk_command(options, arguments)
    if options.dry_run:
        console.show(command)
        return 0
    return processes.run(command)


def read_command_line() -> tuple[argparse.Namespace, list[str]]:
    parser = Parser(__doc__)
    parser.add_argument("--cluster", type=resource_name, required=True)
    parser.add_argument("--workload", type=resource_name, required=True, help="a name for this run")
    parser.add_argument(
        "--image", type=identifier, required=True, help="built from the Dockerfile, and pushed"
    )
    kind = parser.add_mutually_exclusive_group(required=True)
    kind.add_argument("--tpu-type", type=identifier, help="such as v5litepod-16")
    kind.add_argument("--gpu-type", type=identifier, help="such as h100-80gb-8")
    parser.add_argument("--slices", type=at_least(1), help="TPU slices; default: 1")
    parser.add_argument("--nodes", type=at_least(1), help="GPU machines; default: 1")
    parser.add_argument("--zone", type=identifier, help="default: gcloud's")
    parser.add_argument("--project", type=identifier, help="default: gcloud's")
    parser.add_argument(
        "--xpk-option", action="append", default=[], help="as in --xpk-option=--storage=NAME"
    )
    return parser.read()


def device_count(options: argparse.Namespace) -> int | None:
    """The job's devices, if the name of their type tells."""
    if options.tpu_type:
        per_slice = checks.tpu_devices(options.tpu_type)
        return None if per_slice is None else per_slice * (options.slices or 1)

    per_node = re.search(r"-([0-9]+)(-nolssd)?$", options.gpu_type)
    return None if per_node is None else int(per_node[1]) * (options.nodes or 1)


def xpk_command(options: argparse.Namespace, arguments: list[str]) -> list[str]:
    command = ["xpk", "workload", "create"]
    command += [f"--cluster={options.cluster}", f"--workload={options.workload}"]
    if options.zone:
        command.append(f"--zone={options.zone}")
    if options.project:
        command.append(f"--project={options.project}")

    if options.tpu_type:
        command += [f"--tpu-type={options.tpu_type}", f"--num-slices={options.slices or 1}"]
        script = container_script("JAX_PLATFORMS=tpu", "--distributed", arguments)
    else:
        command += [f"--device-type={options.gpu_type}", f"--num-nodes={options.nodes or 1}"]
        script = container_script(GPU_VARIABLES, GPU_JOIN, arguments)

    return [
        *command,
        f"--docker-image={options.image}",
        f"--max-restarts={options.max_restarts}",
        # 1 is a passing fault. xpk adds 42 and 127 to 255, and any other code ends the workload.
        "--restart-on-exit-codes=1",
        f"--termination-grace-period-seconds={options.grace}",
        *options.xpk_option,
        f"--command={script}",
    ]


def container_script(variables: str, join_flags: str, arguments: list[str]) -> str:
    """The line of shell that each container runs."""
    python = shlex.join(["python", "-c", DECODE, *processes.TRAINER])
    encoded = [urllib.parse.quote(os.fsencode(argument), safe="=/:,@+") for argument in arguments]
    # xpk sends SIGTERM to the subshell that runs this, so Python must replace it.
    trainer = f"exec {python} {join_flags} {shlex.join(encoded)}"
    return f"export {variables}; {checks.import_check('python')}; {trainer}"


if __name__ == "__main__":
    sys.exit(main())
