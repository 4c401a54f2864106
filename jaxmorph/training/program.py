"""A task's steps, compiled and placed on the devices."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmorph import backend
from jaxmorph.imaging.ranges import to_signed
from jaxmorph.nn.variables import kernels_as
from jaxmorph.training.distributed.parallel import Metrics, Parallel, Tree
from jaxmorph.training.task import Batch, Task, Update

# Validation batches are numbered downwards from here, so that none has the keys of a step.
LAST_STEP_NUMBER = 2**32 - 1


class Program:
    """Runs a task on batches as the data pipeline gives them: photos as bytes, and no keys."""

    def __init__(self, task: Task, parallel: Parallel, seed: int) -> None:
        self.task = task
        self.parallel = parallel
        self.seed = seed

        # Frozen weights are passed as an argument, which keeps them out of the program's text.
        # A flat list is much quicker to pass than a tree of modules.
        frozen = parallel.put_everywhere(kernels_as(task.dtype, task.frozen))
        self.frozen, self._frozen_structure = jax.tree.flatten(frozen)

        shapes = jax.eval_shape(task.start, task.initial_weights)
        self.shardings = parallel.state_shardings(shapes)
        self.abstract_state = jax.tree.map(
            lambda leaf, sharding: jax.ShapeDtypeStruct(leaf.shape, leaf.dtype, sharding=sharding),
            shapes,
            self.shardings,
        )

        self._jitted_updates: dict[Update, jax.stages.Wrapped] = {}
        self._validate = jax.jit(
            self._on_raw_batches(task.validate), out_shardings=parallel.replicated
        )

    def start(self) -> Tree:
        """The state before the first step, on the devices."""
        weights = self.parallel.put_everywhere(self.task.initial_weights)
        return jax.jit(self.task.start, out_shardings=self.shardings)(weights)

    def jitted(self, update: Update) -> jax.stages.Wrapped:
        """`update` as `(state, frozen, batch, step) -> (state, metrics)`, donating the state."""
        if update not in self._jitted_updates:
            self._jitted_updates[update] = jax.jit(
                self._on_raw_batches(update),
                donate_argnums=0,
                out_shardings=(self.shardings, self.parallel.replicated),
            )
        return self._jitted_updates[update]

    def step(self, state: Tree, batch: Tree, step: int) -> tuple[Tree, Metrics]:
        """Sends step number `step` to the devices, and returns without waiting for them."""
        metrics: Metrics = {}
        for update in self.task.updates(step):
            state, reported = self.jitted(update)(state, self.frozen, batch, np.uint32(step))
            metrics |= reported
        return state, metrics

    def validate(self, state: Tree, batch: Tree, number: int) -> dict[str, np.ndarray]:
        """The task's outputs for validation batch `number`, which always gets the same keys."""
        outputs = self._validate(state, self.frozen, batch, np.uint32(LAST_STEP_NUMBER - number))
        return jax.device_get(outputs)

    def _on_raw_batches(self, function: Callable[[Tree, Tree, Batch], Tree]) -> Callable[..., Tree]:
        def run(state: Tree, frozen: list[Array], batch: Tree, step: Array) -> Tree:
            batch = self._prepared(batch, step)
            with backend.precision_for(self.task.dtype):
                return function(state, jax.tree.unflatten(self._frozen_structure, frozen), batch)

        run.__name__ = function.__name__  # the name that profiles show
        return run

    def _prepared(self, batch: Tree, step: Array) -> Batch:
        """The batch with its photos in [-1, 1], and a random key for each row.

        A row's key depends on its place in the global batch, not on the device that holds it.
        """
        batch_size = len(jax.tree.leaves(batch)[0])
        step_key = jax.random.fold_in(jax.random.key(self.seed), step)
        keys = jax.vmap(jax.random.fold_in, in_axes=(None, 0))(step_key, jnp.arange(batch_size))

        fields = {name: to_signed(x) if x.dtype == np.uint8 else x for name, x in batch.items()}
        return fields | {"key": keys}
