"""The plainest kind of task: one network and one loss, with nothing frozen beside them."""

import abc
from collections.abc import Callable
from typing import Any, ClassVar

from flax import nnx
from jax import Array

from jaxmorph.nn.variables import Arrays, Buffer, arrays, bind, initialize
from jaxmorph.training.distributed.parallel import Metrics, Tree
from jaxmorph.training.task import Batch, Task
from jaxmorph.weights.folder import Model, make_sizes


class SingleNetworkTask(Task):
    role: ClassVar[
        str
    ]  # of the network in its model, whose kind is the first that `init_from` takes

    @abc.abstractmethod
    def terms(self, network: Any, rows: Batch, training: bool) -> Metrics:
        """For each row, `loss` and what else is reported. In validation, also `pictures`."""

    def first_network(self, network_class: Callable[[Any], Any], sizes_class: type) -> Any:
        if "init_from" in self.inputs:
            return self.inputs["init_from"].part(self.role)
        return initialize(
            network_class(make_sizes(sizes_class, self.config.model)), self.config.seed
        )

    def start_from(self, network: Any) -> None:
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
                terms = self.terms(network, rows, training=True)
                return terms["loss"].mean(), (arrays(network, Buffer), terms)

            gradients, (updated, terms) = self.parallel.grad(loss)(state["params"])
            return gradients, updated, terms

        return self.update_params(gradient, state, batch)

    def trained(self, state: Tree) -> Any:
        return bind(
            self.network, {name: x for entry in self.exported for name, x in state[entry].items()}
        )

    def validate(self, state: Tree, frozen: Tree, batch: Batch) -> Batch:
        return self.parallel.per_device(
            lambda rows: self.terms(self.trained(state), rows, training=False), batch
        )

    def export(self, state: Tree) -> Model:
        return Model(self.kinds["init_from"][0], {self.role: self.trained(state)})
