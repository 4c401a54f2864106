"""Compiles for H100s that are not there. XLA needs only a description of the card."""

import dataclasses
import importlib
import importlib.metadata
import logging
import math
import os
import re
import sys
from typing import Any

import jax
import numpy as np
from jax.experimental import topologies
from jax.sharding import Mesh, NamedSharding

from jaxmorph import backend
from jaxmorph.errors import InputError
from jaxmorph.training.distributed.parallel import Parallel, Tree

DEVICES_A_HOST = 8
MOST_DEVICES = 1024
MEMORY_BYTES = 85_049_802_752
DESCRIPTION = f"""
gpu_device_info {{
  threads_per_block_limit: 1024 threads_per_warp: 32 threads_per_core_limit: 2048
  shared_memory_per_block: 49152 shared_memory_per_block_optin: 232448
  shared_memory_per_core: 233472
  core_count: 132 fpus_per_core: 128 clock_rate_ghz: 1.98
  block_dim_limit_x: 2147483647 block_dim_limit_y: 65535 block_dim_limit_z: 65535
  memory_bandwidth: 3352320000000 l2_cache_size: 52428800 device_memory_size: {MEMORY_BYTES}
  registers_per_core_limit: 65536 registers_per_block_limit: 65536
  cuda_compute_capability {{ major: 9 }}
}}
platform_name: "CUDA" device_description_str: "NVIDIA H100 80GB HBM3"
dnn_version_info {{ major: 9 minor: 22 }} runtime_version {{ major: 12 minor: 9 }}
"""
QUICKEST_CACHED = "jax_persistent_cache_min_compile_time_secs"
OPTIONS = {
    # These two need a device to choose well.
    "xla_gpu_autotune_level": 0,
    "xla_gpu_enable_triton_gemm": False,
}


class AbsentDevices(Parallel):
    """Devices to compile for. What is put on them keeps only its shape."""

    def put_rows(self, rows: Tree) -> Tree:
        return _shapes(rows, self.by_row)

    def put_everywhere(self, tree: Tree) -> Tree:
        return _shapes(tree, self.replicated)


def _shapes(tree: Tree, sharding: NamedSharding) -> Tree:
    def shape_of(leaf: Any) -> jax.ShapeDtypeStruct:
        return jax.ShapeDtypeStruct(leaf.shape, leaf.dtype, sharding=sharding)

    return jax.tree.map(shape_of, tree)


def count_of(target: str) -> int:
    """The number of devices in `h100` or `h100:N`."""
    found = re.fullmatch(r"h100(?::(\d{1,9}))?", target.strip().lower())
    count = int(found[1] or 1) if found else 0
    fills_its_hosts = count <= DEVICES_A_HOST or count % DEVICES_A_HOST == 0
    if not 1 <= count <= MOST_DEVICES or not fills_its_hosts:
        raise InputError(
            f"target {target!r}: give h100, or h100:N with N up to {DEVICES_A_HOST} "
            f"or a multiple of that up to {MOST_DEVICES}"
        )
    return count


def mesh_of(target: str) -> Mesh:
    count = count_of(target)
    _load_compiler()
    hosts = math.ceil(count / DEVICES_A_HOST)
    topology = topologies.get_topology_desc(
        "h100", "cuda", target_config=DESCRIPTION, topology=f"1x{hosts}x{count // hosts}"
    )
    return Mesh(np.array(topology.devices), (backend.BATCH_AXIS,))


def _load_compiler() -> None:
    if backend.has_nvidia_gpu() and jax.default_backend() == "gpu":
        return
    try:
        version = importlib.metadata.version("jax-cuda12-pjrt")
    except importlib.metadata.PackageNotFoundError:
        raise InputError(
            "compiling for an H100 needs the plan extra, on Linux: pip install '.[plan]'"
        ) from None
    wanted = jax.lib.__version__
    if version != wanted:
        raise InputError(
            f"the plan extra is not for this JAX: pip install jax-cuda12-pjrt=={wanted}"
        )

    # Compiling needs none of the CUDA libraries that the plugin would look for.
    os.environ["JAX_SKIP_CUDA_CONSTRAINTS_CHECK"] = "1"
    jax.devices()  # these start first, so that JAX never tries to open a GPU through the plugin
    if isinstance(sys.modules.get(backend.CUDA_PLUGIN), backend.IdlePlugin):
        del sys.modules[backend.CUDA_PLUGIN]
        logging.getLogger(backend.CUDA_PLUGIN).setLevel(logging.ERROR)  # it misses the cuda extra
        importlib.import_module(backend.CUDA_PLUGIN).initialize()


@dataclasses.dataclass(frozen=True)
class Compilation:
    text: str  # the optimised program
    memory_bytes: int  # on each device


def compile_for(function: Any, arguments: tuple) -> Compilation:
    """`function` is jitted, and `arguments` were put on `AbsentDevices`."""
    # Such a program cannot be read back from the compilation cache, so it is kept out of it.
    usual_seconds = jax.config.values[QUICKEST_CACHED]
    jax.config.update(QUICKEST_CACHED, math.inf)
    try:
        compiled = function.lower(*arguments).compile(OPTIONS)
    finally:
        jax.config.update(QUICKEST_CACHED, usual_seconds)
    return Compilation(compiled.as_text(), bytes_held(compiled))


def bytes_held(compiled: Any) -> int:
    """On one device: the arguments, the results that do not reuse them, and scratch space."""
    memory = compiled.memory_analysis()
    results = memory.output_size_in_bytes - memory.alias_size_in_bytes
    return memory.argument_size_in_bytes + results + memory.temp_size_in_bytes
