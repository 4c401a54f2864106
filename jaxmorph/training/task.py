"""What a method supplies to the training loop, and the compiled form of its updates."""

import abc
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Self

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array
from ml_collections import ConfigDict

from jaxmorph import backend
from jaxmorph.data.pipeline import DataSet, Example
from jaxmorph.io.photos import to_signed
from jaxmorph.nn.variables import kernels_as
from jaxmorph.training.distributed.parallel import Gradient, Metrics, Parallel, Tree
from jaxmorph.training.optimization.optimizers import make_optimizer
from jaxmorph.training.requirements import load_inputs
from jaxmorph.weights.folder import Model

Batch = dict[
    str, Array
]  # the examples' fields, with photos in [-1, 1], and a random `key` for each row
Update = Callable[[Tree, Tree, Batch], tuple[Tree, Metrics]]
Loss = Callable[
    [Tree, Batch], tuple[Array, Metrics]
]  # of parameters and rows: a value for each row, and metrics

SHOWN = 8


class Task(abc.ABC):
    """The defaults suit one network with one optimiser, whose weights hold its `params`."""

    kinds: ClassVar[
        Mapping[str, Sequence[str]]
    ]  # the kinds of model that `init_from` and each of `weights` take
    pictures: ClassVar[str]  # what the validation pictures show
    exported: ClassVar[tuple[str, ...]] = (
        "params",
        "buffers",
    )  # the entries of the state that `export` reads
    frozen: Tree = ()  # networks that are used but not trained
    initial_weights: Tree

    def __init__(self, config: ConfigDict, parallel: Parallel, inputs: dict[str, Model]) -> None:
        self.config, self.parallel, self.inputs = config, parallel, inputs
        self.dtype = backend.compute_dtype(config.precision)

    @classmethod
    def load(cls, config: ConfigDict, parallel: Parallel) -> Self:
        return cls(config, parallel, load_inputs(config, cls.kinds))

    @abc.abstractmethod
    def blank_example(self) -> Example:
        """A training example's fields, shapes and types, so that a step can be compiled without data."""

    @abc.abstractmethod
    def open_data(self, entry: str, scratch: Path) -> DataSet:
        """The examples of one entry of `data.root`. What has to be prepared or cached goes into `scratch`."""

    @abc.abstractmethod
    def train_step(self, state: Tree, frozen: Tree, batch: Batch) -> tuple[Tree, Metrics]:
        """The new state and scalar metrics, among them `loss`."""

    @abc.abstractmethod
    def validate(self, state: Tree, frozen: Tree, batch: Batch) -> Batch:
        """Arrays with one row for each row of the batch."""

    @abc.abstractmethod
    def export(self, state: Tree) -> Model: ...

    def start(self, weights: Tree) -> Tree:
        """The first state, from `initial_weights`."""
        return {**weights, "optimizer": make_optimizer(self.config).init(weights["params"])}

    def updates(self, step: int) -> Sequence[Update]:
        """What step number `step` runs, in order. Each update is compiled once."""
        return [self.train_step]

    def summarise(self, outputs: dict[str, np.ndarray]) -> tuple[dict[str, float], np.ndarray]:
        """From all validation rows: scores (a lower `loss` is better) and images `[rows, columns, H, W, 3]`."""
        columns = np.unique(np.linspace(0, len(outputs["pictures"]) - 1, SHOWN).round().astype(int))
        scores = {
            name: float(values.mean()) for name, values in outputs.items() if name != "pictures"
        }
        return scores, outputs["pictures"][columns].swapaxes(0, 1)

    def update_params(self, gradient: Gradient, state: Tree, batch: Batch) -> tuple[Tree, Metrics]:
        """One optimiser step along `gradient(buffers, rows) -> (gradients, buffers, metrics)`."""
        gradients, buffers, metrics = self.parallel.mean_gradient(gradient, state["buffers"], batch)
        steps, optimizer = make_optimizer(self.config).update(
            gradients, state["optimizer"], state["params"]
        )
        new = {
            "params": optax.apply_updates(state["params"], steps),
            "buffers": buffers,
            "optimizer": optimizer,
        }
        return state | new, metrics | {"gradient_norm": optax.tree.norm(gradients)}

    def update_network(
        self,
        state: Tree,
        network: str,
        optimizer: optax.GradientTransformation,
        loss: Loss,
        batch: Batch,
        purpose: int,
    ) -> tuple[Tree, Metrics]:
        """One step on `state[network]`, for tasks with several. Each `purpose` draws its own random numbers."""

        def gradient(_: None, rows: Batch) -> tuple[Tree, None, Metrics]:
            def mean_loss(params: Tree) -> tuple[Array, Metrics]:
                values, metrics = loss(params, rows)
                return values.mean(), metrics

            gradients, metrics = self.parallel.grad(mean_loss)(state[network])
            return gradients, None, metrics

        keys = jax.vmap(jax.random.fold_in, (0, None))(batch["key"], purpose)
        gradients, _, metrics = self.parallel.mean_gradient(gradient, None, batch | {"key": keys})
        steps, moments = optimizer.update(gradients, state[f"{network}_optimizer"], state[network])
        state = state | {
            network: optax.apply_updates(state[network], steps),
            f"{network}_optimizer": moments,
        }
        return state, metrics | {f"{network}_gradient_norm": optax.tree.norm(gradients)}


class Program:
    """A task placed on the devices."""

    def __init__(self, task: Task, parallel: Parallel, seed: int) -> None:
        self.task, self.parallel, self.seed = task, parallel, seed
        # Frozen weights are arguments, which keeps them out of the program text, and a list, which is quick to pass.
        self.frozen, self._frozen_tree = jax.tree.flatten(
            parallel.put_everywhere(kernels_as(task.dtype, task.frozen))
        )
        shapes = jax.eval_shape(task.start, task.initial_weights)
        self.shardings = parallel.state_shardings(shapes)
        self.abstract_state = jax.tree.map(
            lambda leaf, sharding: jax.ShapeDtypeStruct(leaf.shape, leaf.dtype, sharding=sharding),
            shapes,
            self.shardings,
        )
        self._compiled: dict[Update, Any] = {}
        self._validate = jax.jit(
            self._with_inputs(task.validate), out_shardings=parallel.replicated
        )

    def start(self) -> Tree:
        weights = self.parallel.put_everywhere(self.task.initial_weights)
        return jax.jit(self.task.start, out_shardings=self.shardings)(weights)

    def jitted(self, update: Update) -> Any:
        """`(state, frozen, batch, step) -> (state, metrics)`, donating the state."""
        if update not in self._compiled:
            shardings = (self.shardings, self.parallel.replicated)
            self._compiled[update] = jax.jit(
                self._with_inputs(update), donate_argnums=0, out_shardings=shardings
            )
        return self._compiled[update]

    def step(self, state: Tree, batch: Tree, step: int) -> tuple[Tree, Metrics]:
        metrics: Metrics = {}
        for update in self.task.updates(step):
            state, more = self.jitted(update)(state, self.frozen, batch, np.uint32(step))
            metrics |= more
        return state, metrics

    def validate(self, state: Tree, batch: Tree, number: int) -> dict[str, np.ndarray]:
        return jax.device_get(
            self._validate(state, self.frozen, batch, np.uint32(2**32 - 1 - number))
        )

    def _with_inputs(self, function: Callable[[Tree, Tree, Batch], Any]) -> Any:
        def run(state: Tree, frozen: list[Array], batch: Tree, step: Array) -> Any:
            # A row's key depends on its place in the global batch, not on which device holds it.
            key = jax.random.fold_in(jax.random.key(self.seed), step)
            keys = jax.vmap(jax.random.fold_in, (None, 0))(
                key, jnp.arange(len(jax.tree.leaves(batch)[0]))
            )
            batch = {
                name: to_signed(x) if x.dtype == np.uint8 else x for name, x in batch.items()
            } | {"key": keys}
            with backend.precision_for(self.task.dtype):
                return function(state, jax.tree.unflatten(self._frozen_tree, frozen), batch)

        run.__name__ = function.__name__
        return run


def blank_photo(side: int) -> np.ndarray:
    return np.zeros((side, side, 3), np.uint8)


def split_keys(keys: Array, count: int) -> Array:
    """`[B]` keys to `[count, B]`."""
    return jax.vmap(lambda key: jax.random.split(key, count), out_axes=1)(keys)
