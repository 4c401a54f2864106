"""What a benchmark is made of: jitted programs, with made-up inputs already on the devices."""

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxmorph import backend
from jaxmorph.benchmarks import stand_ins
from jaxmorph.imaging.ranges import to_bytes
from jaxmorph.nn.variables import kernels_as
from jaxmorph.training.distributed.parallel import Parallel

PHOTO_SIDE = 256


class Call(NamedTuple):
    """One jitted program, and its arguments."""

    function: Any
    arguments: tuple
    share: float = 1.0  # of the training steps that run it
    carries_state: bool = False  # its first result is the next call's first argument


@dataclasses.dataclass(frozen=True)
class Setting:
    """Where a benchmark runs, on how many images, and with what in place of trained weights."""

    parallel: Parallel
    batch: int  # over all devices
    fill: stand_ins.Fill

    def call(self, function: Callable, networks: Any, *inputs: np.ndarray) -> Call:
        """`function(networks, *inputs)`, with each device working on its own rows of the inputs."""
        by_row = self.parallel.by_row.spec
        input_specs = [by_row] * len(inputs)
        on_each_device = jax.shard_map(
            function,
            mesh=self.parallel.mesh,
            in_specs=(self.parallel.replicated.spec, *input_specs),
            out_specs=by_row,
            check_vma=False,
        )
        arguments = (self.parallel.put_everywhere(networks), *self.parallel.put_rows(inputs))
        return Call(jax.jit(on_each_device), arguments)

    def network(self, name: str) -> Any:
        """A network as the methods hold it, with its kernels in the type that they are used in."""
        return kernels_as(backend.compute_dtype(), stand_ins.network(name, self.fill))

    def parts(self, kind: str) -> dict[str, Any]:
        """The networks of a kind of model, by role, held in the same way."""
        return kernels_as(backend.compute_dtype(), stand_ins.model(kind, self.fill).parts)

    def noise(self, *shape: int) -> np.ndarray:
        """`[batch, *shape]` in [-1, 1]."""
        random = np.random.default_rng(0)
        return random.uniform(-1, 1, (self.batch, *shape)).astype(np.float32)

    def images(self, *count: int) -> np.ndarray:
        """`[batch, *count, 256, 256, 3]` in [-1, 1]."""
        return self.noise(*count, PHOTO_SIDE, PHOTO_SIDE, 3)

    def photos(self, *count: int) -> np.ndarray:
        """The same in uint8."""
        return to_bytes(self.images(*count))

    def halves(self) -> np.ndarray:
        """`[batch]` morphing factors."""
        return np.full(self.batch, 0.5, np.float32)
