"""What every face recognition network offers."""

import dataclasses

from flax import nnx
from jax import Array

from jaxmorph.imaging.resize import Filter, linear_filter
from jaxmorph.nn.norms import unit_length


@dataclasses.dataclass(frozen=True)
class FixedSizes:
    """The sizes of a network that comes in one size only."""


class MatcherNetwork(nnx.Module):
    crop_size = 112
    # The crop in an FFHQ-aligned photo, in fractions of its side: left, top, right, bottom.
    face_box = (0.1215, 0.1165, 0.8725, 0.8675)
    crop_filter: Filter = staticmethod(linear_filter)

    def features(self, crops: Array) -> tuple[list[Array], Array]:
        """The inner feature maps and the float32 embedding of face crops."""
        raise NotImplementedError

    def __call__(self, crops: Array) -> Array:
        return self.features(crops)[1]

    def dissimilarity(self, a: Array, b: Array) -> Array:
        """0 for equal embeddings and about 1 for strangers (Ismayilov et al. 2025, Eq. 10)."""
        return 1 - (unit_length(a) * unit_length(b)).sum(-1)
