"""What differs between a CPU and an accelerator, and the process settings that make either fast."""

import ctypes
import platform

import jax
import jax.numpy as jnp
from jax.typing import DTypeLike

from jaxmorph.errors import InputError
from jaxmorph.files import cache_folder

BATCH_AXIS = "batch"


def on_cpu() -> bool:
    return jax.default_backend() == "cpu"


def compute_dtype(precision: str = "auto") -> DTypeLike:
    """The type of activations. Parameters, statistics and losses stay in float32."""
    choices = {"auto": jnp.float32 if on_cpu() else jnp.bfloat16, "float32": jnp.float32, "bfloat16": jnp.bfloat16}
    if precision not in choices:
        raise InputError(f"precision {precision!r}: choose from {', '.join(choices)}")
    return choices[precision]


def inference_batch(on_accelerators: int = 8) -> int:
    """A CPU gains nothing from a batch. One size means one compilation, whatever the number of photos."""
    return 1 if on_cpu() else on_accelerators


def batch_is_split() -> bool:
    """Whether the code being traced sees one device's share of a larger batch."""
    return BATCH_AXIS in jax.sharding.get_abstract_mesh().manual_axes


def mean_over_devices(x: jax.Array) -> jax.Array:
    return jax.lax.pmean(x, BATCH_AXIS) if batch_is_split() else x


def tune_process() -> None:
    """Turns on the compilation cache and memory reuse. Both are process-wide, so only entry points call this."""
    if jax.config.values["jax_compilation_cache_dir"] is None:
        jax.config.update("jax_compilation_cache_dir", str(cache_folder() / "xla"))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.2)
    if on_cpu() and platform.libc_ver()[0] == "glibc":
        # XLA allocates its CPU scratch space anew on each call. Kept in the heap, it is not paged in again each time.
        trim_threshold, mmap_max, arena_max = -1, -4, -8
        for setting, value in ((trim_threshold, -1), (mmap_max, 0), (arena_max, 1)):
            ctypes.CDLL(None).mallopt(setting, value)
