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


def start() -> None:
    """The first platform in JAX_PLATFORMS is the one asked for, and there is no falling back from it."""
    asked = (jax.config.values["jax_platforms"] or "").partition(",")[0]
    try:
        device = jax.local_devices()[0]
    except RuntimeError as error:
        cause = " ".join(str(error).partition("(set JAX_PLATFORMS")[0].split())
        if any(status in cause for status in PASSING_STATUSES):
            raise PassingError(cause) from error
        raise (_missing(asked, cause) if asked else InputError(cause)) from error
    except (
        AssertionError
    ) as error:  # JAX skips `cuda` where it sees no GPU, and is then left with nothing
        raise _missing(asked, "no GPU is visible") from error
    if device.platform == "cpu" and asked not in ("", "cpu"):
        raise _missing(asked, "JAX found only the CPU")
    if device.platform == "gpu":
        _check_cuda(device)
        _compile_on_every_host()
    backend.tune_process()


def _missing(asked: str, cause: str) -> InputError:
    needs = f"; it needs {NEEDS[asked]}" if asked in NEEDS else ""
    return InputError(
        f"this job asks for {asked} (JAX_PLATFORMS) and cannot have it: {cause}{needs}"
    )


def _check_cuda(device: jax.Device) -> None:
    """On these GPUs, cuBLAS before 13.2 frees memory twice, and JAX only warns of the wrong results."""
    if "cuda 12" in device.client.platform_version and device.compute_capability.startswith(
        ("10.", "11.")
    ):
        raise InputError(
            f"{device.device_kind}: CUDA 12 can silently corrupt results on this GPU; "
            "install jaxmorph with the `cuda13` extra in place of `cuda`"
        )


def _compile_on_every_host() -> None:
    """GPU processes divide a program's autotuning, and wait a day for each other's shares.

    Only process 0 writes to the compilation cache. With a home folder for each host, it alone would find the program
    there after a restart, and never supply its share. A cache that the user has named is taken to be shared.
    """
    if jax.process_count() > 1 and jax.config.values["jax_compilation_cache_dir"] is None:
        jax.config.update("jax_enable_compilation_cache", False)
