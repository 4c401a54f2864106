"""What every matcher's network offers."""

import dataclasses
from typing import NamedTuple

from flax import nnx
from jax import Array

from jaxmorph.imaging.resize import Filter, linear_filter
from jaxmorph.nn.norms import unit_length

# Some networks were trained on (pixel - 127.5) / 128. This turns our [-1, 1] into that.
SCALE_BY_128 = 127.5 / 128


@dataclasses.dataclass(frozen=True)
class FixedSizes:
    """The sizes of a network that comes in one size only."""


class Features(NamedTuple):
    maps: list[Array]  # inner features from shallow to deep, which a perceptual loss can compare
    embedding: Array  # [B, D], in float32


class MatcherNetwork(nnx.Module):
    """A network from crops of faces or eyes to embeddings.

    The class attributes say how the identity loss cuts its crop from an FFHQ-aligned photo.
    """

    crop_size = 112
    face_box = (0.1215, 0.1165, 0.8725, 0.8675)  # left, top, right, bottom, in shares of the side
    crop_filter: Filter = staticmethod(linear_filter)

    def __call__(self, crops: Array) -> Array:
        """`[B, crop_size, crop_size, 3]` in [-1, 1] to float32 embeddings `[B, D]`."""
        return self.features(crops).embedding

    def features(self, crops: Array) -> Features:
        """The embeddings of those crops, and the feature maps on the way to them."""
        raise NotImplementedError

    def dissimilarity(self, a: Array, b: Array) -> Array:
        """Two `[B, D]` embeddings to `[B]`: 0 where they are equal, and about 1 for strangers.

        Here it is 1 - cos(a, b), the identity loss of Ismayilov et al. 2025, Eq. 10.
        """
        return 1 - (unit_length(a) * unit_length(b)).sum(-1)
