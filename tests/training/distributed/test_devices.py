"""Accelerators that are missing or unsafe, played by stand-ins.

`test_failures.py` has JAX's own refusal.
"""

import types
import unittest.mock

import jax
import pytest

from jaxmorph.errors import InputError, PassingError
from jaxmorph.training.distributed import devices


def gpu(capability="9.0", cuda="12090"):
    client = types.SimpleNamespace(platform_version=f"PJRT C API\ncuda {cuda}")
    return types.SimpleNamespace(
        platform="gpu", device_kind="NVIDIA", compute_capability=capability, client=client
    )


@pytest.fixture
def start(monkeypatch):
    """Runs `devices.start` where JAX finds a device or an error. Gives JAX's settings after it."""

    def start(asked, found, processes=1, cache=None):
        def local_devices():
            if isinstance(found, Exception):
                raise found
            return [found]

        settings = {
            "jax_platforms": asked,
            "jax_compilation_cache_dir": cache,
            "jax_enable_compilation_cache": True,
        }
        config = types.SimpleNamespace(values=settings, update=settings.__setitem__)
        stand_in = types.SimpleNamespace(
            config=config, local_devices=local_devices, process_count=lambda: processes
        )
        monkeypatch.setattr(devices, "jax", stand_in)
        monkeypatch.setattr(devices, "backend", unittest.mock.Mock())
        devices.start()
        return settings

    return start


def test_a_job_that_asks_for_an_accelerator_does_not_fall_back_on_the_cpu(start):
    cpu = jax.devices()[0]
    with pytest.raises(InputError, match=r"asks for cuda.*only the CPU.* extra"):
        start("cuda,cpu", cpu)
    with pytest.raises(InputError, match=r"asks for cuda.*no GPU is visible.* extra"):
        start("cuda", AssertionError())
    with pytest.raises(InputError, match=r"asks for tpu.*libtpu.* extra"):
        start("tpu", RuntimeError("Failed to open libtpu"))
    start(None, cpu)


def test_a_busy_accelerator_is_worth_a_restart(start):
    busy = RuntimeError("Unable to initialize backend 'tpu': ABORTED: The TPU is already in use")
    with pytest.raises(PassingError, match="already in use"):
        start("tpu", busy)


def test_cuda_12_is_refused_where_it_corrupts_results(start):
    with pytest.raises(InputError, match="cuda13"):
        start("cuda", gpu("10.0"))
    for safe in (gpu("10.0", "13020"), gpu("9.0"), gpu("12.0")):
        start("cuda", safe)


def test_several_gpu_processes_use_only_a_cache_that_the_user_names(start):
    def caches(**job):
        return start("cuda", gpu(), **job)["jax_enable_compilation_cache"]

    assert caches(processes=1)
    assert not caches(processes=2)
    assert caches(processes=2, cache="/shared/xla")
