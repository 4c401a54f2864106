"""What differs between a CPU and an accelerator, and the settings that make either fast."""

import contextlib
import ctypes
import importlib.util
import os
import platform
import sys
import types
from collections.abc import Iterator
from typing import Any

import jax
import jax.numpy as jnp
from jax.typing import DTypeLike

from jaxmorph.errors import InputError
from jaxmorph.io.files import cache_folder

BATCH_AXIS = "batch"
CUDA_PLUGIN = "jax_plugins.xla_cuda12"
NVIDIA_DEVICES = ("/dev/nvidia0", "/dev/nvidiactl", "/dev/dxg")  # where JAX itself looks

# From glibc's malloc.h.
M_TRIM_THRESHOLD = -1
M_MMAP_MAX = -4
M_ARENA_MAX = -8

_accelerator_forms = os.environ.get("JAXMORPH_FORMS") == "accelerator"


def on_cpu() -> bool:
    """Whether to take the forms, batches and precision that suit a CPU."""
    return not _accelerator_forms and jax.default_backend() == "cpu"


@contextlib.contextmanager
def accelerator_forms() -> Iterator[None]:
    """Takes an accelerator's forms and precision anywhere, as `JAXMORPH_FORMS=accelerator` does."""
    global _accelerator_forms
    before = _accelerator_forms
    _accelerator_forms = True
    jax.clear_caches()  # a traced function has its forms built in
    try:
        yield
    finally:
        _accelerator_forms = before
        jax.clear_caches()


def compute_dtype(precision: str = "auto") -> DTypeLike:
    """The type of activations. Parameters, statistics and losses stay in float32."""
    if precision == "auto":
        precision = os.environ.get("JAXMORPH_PRECISION") or "auto"
    choices = {
        "auto": jnp.float32 if on_cpu() else jnp.bfloat16,
        "float32": jnp.float32,
        "bfloat16": jnp.bfloat16,
    }
    if precision not in choices:
        raise InputError(f"precision {precision!r}: choose from {', '.join(choices)}")
    return choices[precision]


def full_precision() -> Any:
    """A context or a decorator, under which float32 products are exact.

    Without it, accelerators round their factors to 8 or 11 bits.
    """
    return jax.default_matmul_precision("highest")


def precision_for(dtype: DTypeLike) -> contextlib.AbstractContextManager:
    """The context in which to trace networks in `dtype`: who asks for float32 gets all of it."""
    if dtype == jnp.float32:
        return full_precision()
    return contextlib.nullcontext()


def inference_batch(on_accelerators: int = 8) -> int:
    """A CPU gains nothing from a batch. One size means one compilation for any number of photos."""
    return 1 if on_cpu() else on_accelerators


def batch_is_split() -> bool:
    """Whether the code being traced sees one device's share of a larger batch."""
    return BATCH_AXIS in jax.sharding.get_abstract_mesh().manual_axes


def has_nvidia_gpu() -> bool:
    return any(map(os.path.exists, NVIDIA_DEVICES))


class IdlePlugin(types.ModuleType):
    """Stands in for JAX's CUDA plugin, which the `plan` extra installs.

    Without a GPU, the real one logs a traceback whenever the devices start.
    """

    def initialize(self) -> None:
        pass


def _rest_cuda_plugin() -> None:
    """Keeps the CUDA plugin from starting unless there is a GPU, and the `cuda` extra to use it."""
    if not has_nvidia_gpu() or importlib.util.find_spec("jax_cuda12_plugin") is None:
        sys.modules.setdefault(CUDA_PLUGIN, IdlePlugin(CUDA_PLUGIN))


_rest_cuda_plugin()  # on import, since any use of JAX may start the devices


def tune_process() -> None:
    """Turns on the compilation cache and memory reuse.

    Both hold for the whole process, so only entry points call this.
    """
    if jax.config.values["jax_compilation_cache_dir"] is None:
        jax.config.update("jax_compilation_cache_dir", str(cache_folder() / "xla"))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.2)
    if jax.default_backend() == "cpu" and platform.libc_ver()[0] == "glibc":
        _keep_freed_memory()


def _keep_freed_memory() -> None:
    """XLA allocates its CPU scratch space on each call. Kept in the heap, it is paged in once."""
    mallopt = ctypes.CDLL(None).mallopt
    mallopt(M_TRIM_THRESHOLD, -1)  # never give memory back
    mallopt(M_MMAP_MAX, 0)  # take large blocks from the heap too
    mallopt(M_ARENA_MAX, 1)  # one heap for all threads
