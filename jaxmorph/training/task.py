"""What a method supplies to the training loop: its networks, its data and its step.

A task's steps are pure functions of three things:

- `state`, a dictionary of all that training changes. It is what a checkpoint stores.
- `frozen`, the networks that are used but not trained.
- `batch`, the examples' fields, each with one row for each example.

`program.py` compiles them, and `loop.py` runs them.
"""

import abc
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import ClassVar, NamedTuple, Self

import jax
import numpy as np
import optax
from jax import Array
from ml_collections import ConfigDict

from jaxmorph import backend
from jaxmorph.data.pipeline import Example, TrainingData
from jaxmorph.training.distributed.parallel import Gradient, Metrics, Parallel, Tree
from jaxmorph.training.optimization.optimizers import make_optimizer
from jaxmorph.training.requirements import load_inputs
from jaxmorph.weights.folder import Model

# The examples' fields, with photos as `[B, H, W, 3]` in [-1, 1], and a random `key` for each row.
Batch = dict[str, Array]
# (state, frozen, batch) -> (new state, scalar metrics)
Update = Callable[[Tree, Tree, Batch], tuple[Tree, Metrics]]
# (parameters, rows) -> (the loss of each row, metrics)
Loss = Callable[[Tree, Batch], tuple[Array, Metrics]]

EXAMPLES_SHOWN = 8


class Summary(NamedTuple):
    """The result of a validation."""

    scores: dict[str, float]  # among them `loss`, whose lowest value marks the best checkpoint
    pictures: np.ndarray  # `[rows, columns, H, W, 3]` in [-1, 1]


class Task(abc.ABC):
    """One method's training. For one network with one loss, start from `SingleNetworkTask`.

    A subclass's constructor sets `initial_weights` and, if it has any, `frozen`.
    """

    # The kinds of model that `config.init_from` and each field of `config.weights` take.
    kinds: ClassVar[Mapping[str, Sequence[str]]]
    # The caption of the validation pictures.
    pictures: ClassVar[str]
    # The entries of the state that `export` reads.
    exported: ClassVar[tuple[str, ...]] = ("params", "buffers")

    initial_weights: Tree
    frozen: Tree = ()

    def __init__(self, config: ConfigDict, parallel: Parallel, inputs: dict[str, Model]) -> None:
        """`inputs` holds the models that the config names, by the keys of `kinds`."""
        self.config = config
        self.parallel = parallel
        self.inputs = inputs
        self.dtype = backend.compute_dtype(config.precision)

    @classmethod
    def load(cls, config: ConfigDict, parallel: Parallel) -> Self:
        """Opens the models that the config names, and builds the task from them."""
        return cls(config, parallel, load_inputs(config, cls.kinds))

    @abc.abstractmethod
    def blank_example(self) -> Example:
        """An example's fields, shapes and types, so that a step can be compiled without data."""

    @abc.abstractmethod
    def open_data(self, entry: str, scratch: Path) -> TrainingData:
        """The examples of one entry of `data.root`. What is prepared goes into `scratch`."""

    @abc.abstractmethod
    def train_step(self, state: Tree, frozen: Tree, batch: Batch) -> tuple[Tree, Metrics]:
        """The new state and scalar metrics, among them `loss`."""

    @abc.abstractmethod
    def validate(self, state: Tree, frozen: Tree, batch: Batch) -> Batch:
        """What `summarise` needs, as arrays with one row for each row of the batch."""

    @abc.abstractmethod
    def export(self, state: Tree) -> Model:
        """The model to save, from the entries of the state that `exported` names."""

    def start(self, weights: Tree) -> Tree:
        """The first state, from `initial_weights`. By default, one optimiser trains `params`."""
        return {**weights, "optimizer": make_optimizer(self.config).init(weights["params"])}

    def updates(self, step: int) -> Sequence[Update]:
        """What step number `step`, counted from 1, runs in order. Each update is compiled once."""
        return [self.train_step]

    def summarise(self, outputs: dict[str, np.ndarray]) -> Summary:
        """Joins what `validate` gave for all held-out examples. By default, scores are means."""
        scores = {name: float(rows.mean()) for name, rows in outputs.items() if name != "pictures"}
        return Summary(scores, picture_grid(outputs["pictures"]))

    def update_params(self, gradient: Gradient, state: Tree, batch: Batch) -> tuple[Tree, Metrics]:
        """One optimiser step on `state["params"]`, for tasks with one optimiser.

        `gradient(buffers, rows)` gives the gradients, the new buffers and the metrics of some rows.
        """
        gradients, buffers, metrics = self.parallel.mean_gradient(gradient, state["buffers"], batch)

        optimizer = make_optimizer(self.config)
        changes, optimizer_state = optimizer.update(gradients, state["optimizer"], state["params"])
        params = optax.apply_updates(state["params"], changes)

        state = state | {"params": params, "buffers": buffers, "optimizer": optimizer_state}
        return state, metrics | {"gradient_norm": optax.tree.norm(gradients)}

    def update_network(
        self,
        state: Tree,
        network: str,
        optimizer: optax.GradientTransformation,
        loss: Loss,
        batch: Batch,
        stream: int,
    ) -> tuple[Tree, Metrics]:
        """One optimiser step on `state[network]`, for tasks that train several networks in turn.

        Updates that share a batch draw different random numbers if they differ in `stream`.
        """

        def gradient(no_buffers: None, rows: Batch) -> tuple[Tree, None, Metrics]:
            def mean_loss(params: Tree) -> tuple[Array, Metrics]:
                losses, metrics = loss(params, rows)
                return losses.mean(), metrics

            gradients, metrics = self.parallel.grad(mean_loss)(state[network])
            return gradients, None, metrics

        keys = jax.vmap(jax.random.fold_in, in_axes=(0, None))(batch["key"], stream)
        gradients, _, metrics = self.parallel.mean_gradient(gradient, None, batch | {"key": keys})

        optimizer_entry = f"{network}_optimizer"
        changes, optimizer_state = optimizer.update(
            gradients, state[optimizer_entry], state[network]
        )
        params = optax.apply_updates(state[network], changes)

        state = state | {network: params, optimizer_entry: optimizer_state}
        return state, metrics | {f"{network}_gradient_norm": optax.tree.norm(gradients)}


def blank_photo(side: int) -> np.ndarray:
    return np.zeros((side, side, 3), np.uint8)


def split_keys(keys: Array, count: int) -> Array:
    """Splits each row's key: `[B]` -> `[count, B]`."""
    return jax.vmap(lambda key: jax.random.split(key, count), out_axes=1)(keys)


def evenly_spaced(total: int, most: int) -> list[int]:
    """Up to `most` different indices below `total`, from the first to the last."""
    return np.unique(np.linspace(0, total - 1, most).round().astype(int)).tolist()


def picture_grid(pictures: np.ndarray) -> np.ndarray:
    """A few examples side by side: `[examples, views, H, W, 3]` -> `[views, shown, H, W, 3]`."""
    return pictures[evenly_spaced(len(pictures), EXAMPLES_SHOWN)].swapaxes(0, 1)
