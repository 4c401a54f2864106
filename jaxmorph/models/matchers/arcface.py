"""ArcFace (Deng et al. 2019) and CurricularFace, which differ only in their trunk and training."""

import dataclasses

from jax import Array

from jaxmorph.imaging.resize import area_filter
from jaxmorph.models.matchers.base import MatcherNetwork
from jaxmorph.models.matchers.irse import Trunk
from jaxmorph.nn.layers import Linear
from jaxmorph.nn.norms import BatchNorm, unit_length
from jaxmorph.nn.pixels import flatten_channels_first


@dataclasses.dataclass(frozen=True)
class ArcFaceSizes:
    widths: tuple[int, ...] = (64, 128, 256, 512)
    depths: tuple[int, ...] = (3, 4, 14, 3)
    embedding: int = 512
    variant: str = "ir_se"


class ArcFace(MatcherNetwork):
    face_box = (32 / 256, 35 / 256, 220 / 256, 223 / 256)  # ReStyle's crop and pooling
    crop_filter = staticmethod(area_filter)

    def __init__(self, sizes: ArcFaceSizes) -> None:
        self.sizes = sizes
        side = -(-self.crop_size // 2 ** len(sizes.widths))
        self.trunk = Trunk(3, sizes.widths, sizes.depths, sizes.variant)
        self.feature_norm = BatchNorm(sizes.widths[-1])
        self.linear = Linear(side * side * sizes.widths[-1], sizes.embedding)
        self.embedding_norm = BatchNorm(sizes.embedding)

    def head(self, x: Array) -> Array:
        return self.embedding_norm(self.linear(flatten_channels_first(self.feature_norm(x))))

    def features(self, crops: Array) -> tuple[list[Array], Array]:
        stages = self.trunk(crops)
        return stages, unit_length(self.head(stages[-1]))
