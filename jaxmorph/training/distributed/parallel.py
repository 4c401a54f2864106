"""Data parallelism: where arrays live, and how devices and micro-batches share one gradient."""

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

Tree = Any  # a JAX pytree of arrays
Metrics = dict[str, Array]
# (carry, inputs) -> (gradients, new carry, metrics). The carry is, for example, batch statistics.
Gradient = Callable[[Tree, Tree], tuple[Tree, Tree, Tree]]

SMALLEST_SHARDED = 4096  # elements


def all_devices() -> Mesh:
    """Every device of the job, ordered so that each process feeds one run of consecutive rows."""
    devices = sorted(jax.devices(), key=lambda device: device.process_index)
    return Mesh(np.array(devices), (BATCH_AXIS,))


@dataclasses.dataclass(frozen=True)
class Parallel:
    """How a step is spread over a mesh with one axis, along which the batch is divided."""

    mesh: Mesh
    accumulation: int = 1  # micro-batches in a step
    remat: bool = False  # whether activations are computed again for the gradient, to save memory
    shard_state: bool = False  # whether weights and optimiser state are divided over the devices

    @property
    def replicated(self) -> NamedSharding:
        return NamedSharding(self.mesh, PartitionSpec())

    @property
    def by_row(self) -> NamedSharding:
        return NamedSharding(self.mesh, PartitionSpec(BATCH_AXIS))

    def own_rows(self, batch_size: int) -> range:
        """The rows that this process reads of a global batch, which divides over the devices."""
        rows_per_device = batch_size // self.mesh.size
        own_devices = [
            index
            for index, device in enumerate(self.mesh.devices)
            if device.process_index == jax.process_index()
        ]
        return range(own_devices[0] * rows_per_device, (own_devices[-1] + 1) * rows_per_device)

    def state_shardings(self, state: Tree) -> Tree:
        """With `shard_state`, a large array is split along its longest axis that divides evenly."""

        def sharding(leaf: jax.ShapeDtypeStruct) -> NamedSharding:
            divisible = [axis for axis, side in enumerate(leaf.shape) if side % self.mesh.size == 0]
            if not self.shard_state or not divisible or leaf.size < SMALLEST_SHARDED:
                return self.replicated

            longest = max(divisible, key=lambda axis: leaf.shape[axis])
            axes_before = [None] * longest
            return NamedSharding(self.mesh, PartitionSpec(*axes_before, BATCH_AXIS))

        return jax.tree.map(sharding, state)

    def put_rows(self, rows: Tree) -> Tree:
        """The global batch on the devices, from the rows that each process has read."""
        return jax.tree.map(
            lambda part: jax.make_array_from_process_local_data(self.by_row, part), rows
        )

    def put_everywhere(self, tree: Tree) -> Tree:
        """Copies values that every process has to its devices.

        `jax.device_put` would also send them between the processes, to compare them.
        """
        return jax.tree.map(
            lambda leaf: jax.make_array_from_process_local_data(
                self.replicated, np.asarray(leaf), leaf.shape
            ),
            tree,
        )

    def to_host(self, tree: Tree) -> Tree:
        """Whole NumPy arrays. Every process must call this, since it gathers what is sharded."""
        return jax.device_get(jax.device_put(tree, self.replicated))

    def per_device(self, function: Callable[[Tree], Tree], batch: Tree) -> Tree:
        """Applies `function` to each device's rows, and joins the rows that it returns."""
        rows = self.by_row.spec
        return jax.shard_map(
            function, mesh=self.mesh, in_specs=rows, out_specs=rows, check_vma=False
        )(batch)

    def grad(
        self, loss: Callable[[Tree], tuple[Array, Tree]]
    ) -> Callable[[Tree], tuple[Tree, Tree]]:
        """`jax.grad` with `has_aux`. Under `remat`, only the outputs of convolutions are kept."""
        if self.remat:
            policy = jax.checkpoint_policies.save_only_these_names("convolution")
            loss = jax.checkpoint(loss, policy=policy)
        return jax.grad(loss, has_aux=True)

    def mean_gradient(
        self, gradient: Gradient, carry: Tree, batch: Tree
    ) -> tuple[Tree, Tree, Metrics]:
        """The mean gradients, the last carry and the mean metrics, over the whole batch.

        Each device sums its own gradients, through any loops, and they meet once at the end. Left
        to partition the step itself, the compiler would reduce them wherever they arise.
        `gradient` must keep the carry equal on all devices.
        """

        def on_one_device(rows: Tree) -> tuple[Tree, Tree, Metrics]:
            micro_batches = jax.tree.map(self._micro_batches, rows)
            summed, last_carry, metrics = accumulate(
                gradient, carry, micro_batches, self.accumulation
            )
            gradients = optax.tree.scale(1 / self.accumulation, summed)
            gradients = jax.tree.map(_in_stored_order, gradients)
            metrics = jax.tree.map(jnp.mean, metrics)

            gradients, metrics = jax.lax.pmean((gradients, metrics), BATCH_AXIS)
            return gradients, last_carry, metrics

        return jax.shard_map(
            on_one_device,
            mesh=self.mesh,
            in_specs=self.by_row.spec,
            out_specs=self.replicated.spec,
            check_vma=False,
        )(batch)

    def _micro_batches(self, rows: Array) -> Array:
        """`[B, ...]` -> `[k, B / k, ...]`.

        Row i goes to micro-batch i mod k, which is the same one on any number of devices.
        """
        return rows.reshape(-1, self.accumulation, *rows.shape[1:]).swapaxes(0, 1)


def _in_stored_order(gradient: Array) -> Array:
    """Lays a kernel's gradient out in memory as the kernel is stored.

    cuDNN gives it in another order, into which XLA would copy the optimiser's state, and back.
    """
    if backend.on_cpu() or gradient.ndim != 4:
        return gradient
    return jax.lax.optimization_barrier(gradient.ravel()).reshape(gradient.shape)


def accumulate(
    gradient: Gradient, carry: Tree, inputs: Tree, count: int
) -> tuple[Tree, Tree, Tree]:
    """Calls `gradient` on each of `count` inputs, which are stacked along the first axis.

    Returns the sum of the gradients, the last carry, and the metrics of all calls, stacked.
    """
    first_input = jax.tree.map(lambda x: x[0], inputs)
    if count == 1:
        gradients, carry, metrics = gradient(carry, first_input)
        return gradients, carry, jax.tree.map(lambda x: x[None], metrics)

    # Under `jit` it is traced only once, for its shapes and for the loop.
    jitted = jax.jit(gradient)

    def add_one(so_far: tuple[Tree, Tree], one_input: Tree) -> tuple[tuple[Tree, Tree], Tree]:
        total, carry = so_far
        gradients, carry, metrics = jitted(carry, one_input)
        return (optax.tree.add(total, gradients), carry), metrics

    gradient_shapes, _, _ = jitted.eval_shape(carry, first_input)
    zeros = optax.tree.zeros_like(gradient_shapes)
    (total, carry), metrics = jax.lax.scan(add_one, (zeros, carry), inputs)
    return total, carry, metrics
