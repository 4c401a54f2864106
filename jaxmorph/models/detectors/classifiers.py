"""Fitted classic classifiers as plain arrays, so that they are stored without pickle. They run in NumPy."""

import dataclasses

import numpy as np
from flax import nnx

from jaxmorph.nn.variables import buffer


@dataclasses.dataclass(frozen=True)
class TextureSvmSizes:
    bits: int
    window: int
    features: int


class TextureSvm(nnx.Module):
    """The filters of a binary texture code, and a linear support vector machine over its histograms."""

    def __init__(self, sizes: TextureSvmSizes) -> None:
        self.sizes = sizes
        self.filters = buffer(sizes.bits, sizes.window, sizes.window)
        self.weights, self.bias = buffer(sizes.features), buffer(1)

    def __call__(self, features: np.ndarray) -> float:
        """The margin, squeezed into (0, 1)."""
        return (
            float(1 + np.tanh((features @ self.weights.get_value() + self.bias.get_value()[0]) / 2))
            / 2
        )


@dataclasses.dataclass(frozen=True)
class ForestSizes:
    trees: int
    nodes: int
    depth: int


class Forest(nnx.Module):
    """Decision trees as tables of nodes. A leaf's children are itself."""

    def __init__(self, sizes: ForestSizes) -> None:
        self.sizes = sizes
        self.feature, self.cut, self.below, self.above, self.vote = (
            buffer(sizes.trees, sizes.nodes) for _ in range(5)
        )

    def __call__(self, features: np.ndarray) -> float:
        """The trees' mean vote, from 0 to 1."""
        trees, at = np.arange(self.sizes.trees), np.zeros(self.sizes.trees, int)
        for _ in range(self.sizes.depth):
            feature, cut, below, above = (
                part.get_value()[trees, at]
                for part in (self.feature, self.cut, self.below, self.above)
            )
            at = np.where(
                features.astype(np.float32)[feature.astype(int)] <= cut, below, above
            ).astype(int)
        return float(self.vote.get_value()[trees, at].mean())
