import importlib.metadata

import pytest


@pytest.fixture
def plan_extra():
    try:
        importlib.metadata.version("jax-cuda12-pjrt")
    except importlib.metadata.PackageNotFoundError:
        pytest.skip("compiling for an H100 needs the plan extra")
