"""Classic classifiers of texture features, as plain arrays that are stored without pickle.

They are fitted elsewhere, with scikit-learn, and run here in NumPy.
"""

import dataclasses

import numpy as np
from flax import nnx

from jaxmorph.nn.variables import buffer


@dataclasses.dataclass(frozen=True)
class TextureSvmSizes:
    bits: int  # of the texture code: one for each filter
    window: int  # the side of a filter
    features: int


class TextureSvm(nnx.Module):
    """A binary texture code's filters, and a linear support vector machine on its histograms."""

    def __init__(self, sizes: TextureSvmSizes) -> None:
        self.sizes = sizes
        self.filters = buffer(sizes.bits, sizes.window, sizes.window)
        self.weights = buffer(sizes.features)
        self.bias = buffer(1)

    def __call__(self, features: np.ndarray) -> float:
        """One photo's `[features]` to sigmoid(w . x + b). Above 0.5 means morph."""
        margin = features @ self.weights.get_value() + self.bias.get_value()[0]
        return float(1 + np.tanh(margin / 2)) / 2  # this form of the sigmoid cannot overflow


@dataclasses.dataclass(frozen=True)
class ForestSizes:
    trees: int
    nodes: int  # of the largest tree
    depth: int  # of the deepest


class Forest(nnx.Module):
    """Decision trees, as `[trees, nodes]` tables. Node 0 is a tree's root.

    A node compares one `feature` with its `cut`, and leads to the node `below` or `above`. A leaf
    leads to itself, so that all trees can take the same number of steps.
    """

    def __init__(self, sizes: ForestSizes) -> None:
        self.sizes = sizes
        self.feature = buffer(sizes.trees, sizes.nodes)
        self.cut = buffer(sizes.trees, sizes.nodes)
        self.below = buffer(sizes.trees, sizes.nodes)
        self.above = buffer(sizes.trees, sizes.nodes)
        self.vote = buffer(sizes.trees, sizes.nodes)

    def __call__(self, features: np.ndarray) -> float:
        """One photo's `[features]` to the trees' mean vote, from 0 to 1. High means morph."""
        features = features.astype(np.float32)  # as scikit-learn compares them
        trees = np.arange(self.sizes.trees)
        nodes = np.zeros(self.sizes.trees, int)

        for _ in range(self.sizes.depth):
            compared = self.feature.get_value()[trees, nodes].astype(int)
            is_below = features[compared] <= self.cut.get_value()[trees, nodes]
            below = self.below.get_value()[trees, nodes]
            above = self.above.get_value()[trees, nodes]
            nodes = np.where(is_below, below, above).astype(int)
        return float(self.vote.get_value()[trees, nodes].mean())
