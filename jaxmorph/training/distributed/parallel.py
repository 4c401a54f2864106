"""Data parallelism: where arrays live, and how a gradient is summed over devices and micro-batches."""

import dataclasses
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from jaxmorph import backend
from jaxmorph.backend import BATCH_AXIS
from jaxmorph.errors import InputError

Tree = Any
Metrics = dict[str, Array]
Gradient = Callable[[Tree, Tree], tuple[Tree, Tree, Metrics]]

SMALLEST_SHARDED = 4096  # elements


def all_devices() -> Mesh:
    """Ordered by process, so that each process feeds one run of consecutive rows."""
    return Mesh(
        np.array(sorted(jax.devices(), key=lambda device: device.process_index)), (BATCH_AXIS,)
    )


@dataclasses.dataclass(frozen=True)
class Parallel:
    mesh: Mesh
    accumulation: int = 1
    remat: bool = False
    shard_state: bool = False

    @property
    def replicated(self) -> NamedSharding:
        return NamedSharding(self.mesh, PartitionSpec())

    @property
    def by_row(self) -> NamedSharding:
        return NamedSharding(self.mesh, PartitionSpec(BATCH_AXIS))

    def own_rows(self, batch_size: int) -> range:
        """The rows of a global batch that this process reads."""
        parts = self.mesh.size * self.accumulation
        if batch_size < 1 or batch_size % parts:
            split = f"{self.mesh.size} devices" + (
                f" x {self.accumulation} micro-batches" if self.accumulation > 1 else ""
            )
            raise InputError(
                f"batch_size {batch_size} does not divide over {split}; use a multiple of {parts}"
            )
        own = [
            index
            for index, device in enumerate(self.mesh.devices)
            if device.process_index == jax.process_index()
        ]
        return range(
            own[0] * batch_size // self.mesh.size, (own[-1] + 1) * batch_size // self.mesh.size
        )

    def state_shardings(self, state: Tree) -> Tree:
        def sharding(leaf: Any) -> NamedSharding:
            axes = [axis for axis, side in enumerate(leaf.shape) if side % self.mesh.size == 0]
            if not self.shard_state or not axes or leaf.size < SMALLEST_SHARDED:
                return self.replicated
            return NamedSharding(
                self.mesh,
                PartitionSpec(*[None] * max(axes, key=lambda axis: leaf.shape[axis]), BATCH_AXIS),
            )

        return jax.tree.map(sharding, state)

    def put_rows(self, rows: Tree) -> Tree:
        return jax.tree.map(
            lambda part: jax.make_array_from_process_local_data(self.by_row, part), rows
        )

    def put_everywhere(self, tree: Tree) -> Tree:
        """For values that every process has. Unlike `device_put`, it does not send them around to compare them."""
        return jax.tree.map(
            lambda leaf: jax.make_array_from_process_local_data(
                self.replicated, np.asarray(leaf), leaf.shape
            ),
            tree,
        )

    def to_host(self, tree: Tree) -> Tree:
        """Every process must call this, since it gathers what is sharded."""
        return jax.device_get(jax.device_put(tree, self.replicated))

    def per_device(self, function: Callable[[Tree], Tree], batch: Tree) -> Tree:
        """Applies `function` to each device's rows, and joins the rows that it returns."""
        rows = self.by_row.spec
        return jax.shard_map(
            function, mesh=self.mesh, in_specs=rows, out_specs=rows, check_vma=False
        )(batch)

    def grad(self, loss: Callable[[Tree], tuple[Array, Any]]) -> Callable[[Tree], tuple[Tree, Any]]:
        """`jax.grad` with an auxiliary result. Under `remat`, only the outputs of convolutions are kept for it."""
        if self.remat:
            loss = jax.checkpoint(
                loss, policy=jax.checkpoint_policies.save_only_these_names("convolution")
            )
        return jax.grad(loss, has_aux=True)

    def mean_gradient(
        self, gradient: Gradient, carry: Tree, batch: Tree
    ) -> tuple[Tree, Tree, Metrics]:
        """Averages `gradient(carry, rows) -> (gradients, carry, metrics)` over devices and micro-batches.

        Each device sums its own gradients, through any loops, and they meet once at the end. Left to partition the
        step itself, the compiler would reduce them wherever they arise. `carry` must stay equal on all devices.
        """

        def on_one_device(rows: Tree) -> tuple[Tree, Tree, Metrics]:
            # Row i goes to micro-batch i mod k, which is the same one on any number of devices.
            parts = jax.tree.map(
                lambda x: x.reshape(-1, self.accumulation, *x.shape[1:]).swapaxes(0, 1), rows
            )
            gradients, last, metrics = accumulate(gradient, carry, parts, self.accumulation)
            gradients = optax.tree.scale(1 / self.accumulation, gradients)
            gradients = jax.tree.map(_in_stored_order, gradients)
            gradients, metrics = jax.lax.pmean(
                (gradients, jax.tree.map(jnp.mean, metrics)), BATCH_AXIS
            )
            return gradients, last, metrics

        rows, same = self.by_row.spec, self.replicated.spec
        return jax.shard_map(
            on_one_device, mesh=self.mesh, in_specs=rows, out_specs=same, check_vma=False
        )(batch)


def _in_stored_order(gradient: Array) -> Array:
    """cuDNN gives a kernel's gradient in another order, into which XLA would copy the optimiser's state and back."""
    if backend.on_cpu() or gradient.ndim != 4:
        return gradient
    return jax.lax.optimization_barrier(gradient.ravel()).reshape(gradient.shape)


def accumulate(
    gradient: Callable[[Tree, Tree], tuple[Tree, Tree, Any]], carry: Tree, inputs: Tree, count: int
) -> Any:
    """Calls `gradient(carry, input)` on `count` inputs: the summed gradients, the last carry, stacked extras."""
    first = jax.tree.map(lambda x: x[0], inputs)
    if count == 1:
        gradients, carry, extras = gradient(carry, first)
        return gradients, carry, jax.tree.map(lambda x: x[None], extras)
    gradient = jax.jit(gradient)  # so that it is traced once, for its shapes and for the loop

    def add(sums: tuple[Tree, Tree], one: Tree) -> tuple[tuple[Tree, Tree], Any]:
        gradients, carry, extras = gradient(sums[1], one)
        return (optax.tree.add(sums[0], gradients), carry), extras

    zeros = optax.tree.zeros_like(gradient.eval_shape(carry, first)[0])
    (gradients, carry), extras = jax.lax.scan(add, (zeros, carry), inputs)
    return gradients, carry, extras
