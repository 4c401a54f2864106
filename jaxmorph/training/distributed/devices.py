"""Starts the devices, and refuses those that a run must not use."""

import jax

from jaxmorph import backend
from jaxmorph.errors import InputError, PassingError

NEEDS = {
    "cuda": "the NVIDIA driver, and jaxmorph's `cuda` or `cuda13` extra",
    "tpu": "a TPU, and jaxmorph's `tpu` extra",
}
# XLA's words for a device that another process still holds, and for a peer that did not answer.
PASSING_STATUSES = ("ABORTED", "DEADLINE_EXCEEDED", "RESOURCE_EXHAUSTED", "UNAVAILABLE")
# The compute capabilities on which cuBLAS before 13.2 frees memory twice.
NEED_CUDA_13 = ("10.", "11.")


def start() -> None:
    """Starts the first platform in JAX_PLATFORMS, if that is set, and never falls back from it."""
    platforms = jax.config.values["jax_platforms"] or ""
    wanted = platforms.partition(",")[0]

    device = _first_device(wanted)
    if device.platform == "cpu" and wanted not in ("", "cpu"):
        raise _missing(wanted, "JAX found only the CPU")
    if device.platform == "gpu":
        _check_cuda(device)
        _compile_on_every_host()
    backend.tune_process()


def _first_device(wanted: str) -> jax.Device:
    try:
        return jax.local_devices()[0]
    except RuntimeError as error:
        without_advice = str(error).partition("(set JAX_PLATFORMS")[0]
        cause = " ".join(without_advice.split())
        if any(status in cause for status in PASSING_STATUSES):
            raise PassingError(cause) from error
        if wanted:
            raise _missing(wanted, cause) from error
        raise InputError(cause) from error
    except AssertionError as error:
        # JAX skips `cuda` where it sees no GPU, and is then left with no platform at all.
        raise _missing(wanted, "no GPU is visible") from error


def _missing(wanted: str, cause: str) -> InputError:
    message = f"this job asks for {wanted} (JAX_PLATFORMS) and cannot have it: {cause}"
    if wanted in NEEDS:
        message += f"; it needs {NEEDS[wanted]}"
    return InputError(message)


def _check_cuda(device: jax.Device) -> None:
    """Refuses CUDA 12 where it gives wrong results, of which JAX only warns."""
    is_cuda_12 = "cuda 12" in device.client.platform_version
    if is_cuda_12 and device.compute_capability.startswith(NEED_CUDA_13):
        raise InputError(
            f"{device.device_kind}: CUDA 12 can silently corrupt results on this GPU; "
            "install jaxmorph with the `cuda13` extra in place of `cuda`"
        )


def _compile_on_every_host() -> None:
    """Switches the compilation cache off for several GPU processes, unless the user has named one.

    GPU processes divide a program's autotuning, and wait a day for each other's shares. Only
    process 0 writes to the cache. With a home folder for each host, it alone would find the program
    there after a restart, and never supply its share. A named cache is taken to be shared.
    """
    if jax.process_count() > 1 and jax.config.values["jax_compilation_cache_dir"] is None:
        jax.config.update("jax_enable_compilation_cache", False)
