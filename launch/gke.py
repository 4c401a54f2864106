"""Submits a training workload to a GKE cluster through xpk, on TPUs or GPUs."""

import argparse
import os
import re
import shlex
import sys
import urllib.parse

import common

# xpk pastes the command into YAML, for GPUs between double quotes, and Kubernetes then rewrites $(NAME) and $$. No
# shell quoting survives that, so the arguments travel percent-encoded and this line decodes them in the container.
DECODE = "import os,sys,urllib.parse as p;os.execv(sys.executable,[sys.executable,*map(p.unquote_to_bytes,sys.argv[1:])])"
# JAX does not detect xpk's GPU jobs. The address is a DNS name with no port, so process 0 listens on every interface.
GPU_JOIN = (
    "--coordinator=$JAX_COORDINATOR_ADDRESS:$JAX_COORDINATOR_PORT --coordinator_bind=0.0.0.0:$JAX_COORDINATOR_PORT "
    "--num_processes=$NNODES --process_id=$NODE_RANK"
)
# GKE mounts the driver here, and xpk puts it on the library path only from H100 up.
GPU_SETTINGS = "JAX_PLATFORMS=cuda LD_LIBRARY_PATH=/usr/local/nvidia/lib64${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"


def container_command(settings: str, join: str, arguments: list[str]) -> str:
    encoded = [urllib.parse.quote(os.fsencode(argument), safe="=/:,@+") for argument in arguments]
    # xpk sends SIGTERM to the subshell that runs this, so Python must replace it.
    trainer = (
        f"exec {shlex.join(['python', '-c', DECODE, *common.TRAINER])} {join} {shlex.join(encoded)}"
    )
    return f"export {settings}; {common.import_check('python')}; {trainer}"


def device_count(options: argparse.Namespace) -> int | None:
    if options.tpu_type:
        each = common.tpu_devices(options.tpu_type)
        return each and each * (options.slices or 1)
    gpus = re.search(r"-([0-9]+)(-nolssd)?$", options.gpu_type)
    return int(gpus[1]) * (options.nodes or 1) if gpus else None


def main() -> int:
    parser = common.Parser(__doc__)
    parser.add_argument("--cluster", type=common.resource_name, required=True)
    parser.add_argument(
        "--workload", type=common.resource_name, required=True, help="a name for this run"
    )
    parser.add_argument(
        "--image",
        type=common.identifier,
        required=True,
        help="built from the Dockerfile, and pushed",
    )
    kind = parser.add_mutually_exclusive_group(required=True)
    kind.add_argument("--tpu-type", type=common.identifier, help="such as v5litepod-16")
    kind.add_argument("--gpu-type", type=common.identifier, help="such as h100-80gb-8")
    parser.add_argument("--slices", type=common.at_least(1), help="TPU slices; default: 1")
    parser.add_argument("--nodes", type=common.at_least(1), help="GPU machines; default: 1")
    parser.add_argument("--zone", type=common.identifier, help="default: gcloud's")
    parser.add_argument("--project", type=common.identifier, help="default: gcloud's")
    parser.add_argument(
        "--grace", type=common.at_least(1), default=120, help="seconds to save in before a kill"
    )
    parser.add_argument(
        "--xpk-option", action="append", default=[], help="as in --xpk-option=--storage=NAME"
    )
    options, arguments = parser.read()
    bucket = common.bucket_workdir(arguments).split("/")[2]
    if options.nodes if options.tpu_type else options.slices:
        common.refuse("--slices goes with --tpu-type, and --nodes with --gpu-type")

    if options.tpu_type:
        settings, join = "JAX_PLATFORMS=tpu", "--distributed"
        hardware = [f"--tpu-type={options.tpu_type}", f"--num-slices={options.slices or 1}"]
    else:
        settings, join = GPU_SETTINGS, GPU_JOIN
        hardware = [f"--device-type={options.gpu_type}", f"--num-nodes={options.nodes or 1}"]
    command = [
        *(
            "xpk",
            "workload",
            "create",
            f"--cluster={options.cluster}",
            f"--workload={options.workload}",
        ),
        *(f"--{name}={value}" for name in ("zone", "project") if (value := getattr(options, name))),
        *hardware,
        f"--docker-image={options.image}",
        f"--max-restarts={options.max_restarts}",
        "--restart-on-exit-codes=1",  # a passing fault; xpk adds 42 and 127-255, and any other code ends the workload
        f"--termination-grace-period-seconds={options.grace}",
        *options.xpk_option,
        f"--command={container_command(settings, join, arguments)}",
    ]
    if options.dry_run:
        common.check_trainer(arguments, device_count(options), remote=True)
    else:
        common.require("xpk")
    if common.values_of("--storage", options.xpk_option):
        common.note(
            f"With --storage, the job runs as xpk-sa, and xpk opens to it only the buckets attached as storage. "
            f"gs://{bucket} must be one of them, and writable, or grant that account roles/storage.objectUser."
        )
    if options.dry_run:
        common.show(command)
        return 0
    return common.run(command)


if __name__ == "__main__":
    sys.exit(main())
