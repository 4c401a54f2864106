"""The commonest kind of task: one network, one loss and one optimiser."""

import abc
from collections.abc import Callable
from typing import Any, ClassVar, Generic

from flax import nnx
from jax import Array

from jaxmorph.nn.variables import Arrays, Buffer, Network, arrays, bind, initialize
from jaxmorph.training.distributed.parallel import Metrics, Tree
from jaxmorph.training.task import Batch, Task
from jaxmorph.weights.folder import Model
from jaxmorph.weights.networks import make_sizes


class SingleNetworkTask(Task, Generic[Network]):
    """A subclass calls `start_from` with its network, and defines its loss in `terms`."""

    # The network's name in the exported model.
    role: ClassVar[str]

    network: Network

    @abc.abstractmethod
    def terms(self, network: Network, frozen: Tree, rows: Batch, training: bool) -> Metrics:
        """`loss` and whatever else is reported, each `[B]`.

        In validation, also `pictures`: `[B, views, H, W, 3]` in [-1, 1].
        """

    def first_network(self, network_class: Callable[[Any], Network], sizes_class: type) -> Network:
        """The network of `config.init_from`, or else a random one of the sizes `config.model`."""
        if "init_from" in self.inputs:
            return self.inputs["init_from"].part(self.role)
        sizes = make_sizes(sizes_class, self.config.model)
        return initialize(network_class(sizes), self.config.seed)

    def start_from(self, network: Network) -> None:
        self.network = network
        self.initial_weights = {
            "params": arrays(network, nnx.Param),
            "buffers": arrays(network, Buffer),
        }

    def train_step(self, state: Tree, frozen: Tree, batch: Batch) -> tuple[Tree, Metrics]:
        def gradient(buffers: Arrays, rows: Batch) -> tuple[Arrays, Arrays, Metrics]:
            def loss(params: Arrays) -> tuple[Array, tuple[Arrays, Metrics]]:
                network = bind(self.network, params | buffers)
                if self.config.get("batch_statistics", True):
                    network.train()
                terms = self.terms(network, frozen, rows, training=True)
                return terms["loss"].mean(), (arrays(network, Buffer), terms)

            gradients, (new_buffers, terms) = self.parallel.grad(loss)(state["params"])
            return gradients, new_buffers, terms

        return self.update_params(gradient, state, batch)

    def validate(self, state: Tree, frozen: Tree, batch: Batch) -> Batch:
        def on_one_device(rows: Batch) -> Batch:
            return self.terms(self.trained(state), frozen, rows, training=False)

        return self.parallel.per_device(on_one_device, batch)

    def trained(self, state: Tree) -> Network:
        """The network with the weights that are validated and exported."""
        weights: Arrays = {}
        for entry in self.exported:
            weights |= state[entry]
        return bind(self.network, weights)

    def export(self, state: Tree) -> Model:
        # A task continues its own kind of model, so that is the first which `init_from` takes.
        kind = self.kinds["init_from"][0]
        return Model(kind, {self.role: self.trained(state)})
