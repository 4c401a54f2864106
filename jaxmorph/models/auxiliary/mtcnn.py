"""The MTCNN face detector (Zhang et al. 2016, Fig. 1 and 2), as facenet-pytorch runs it.

P-Net scores every window of an image pyramid, R-Net looks again at the best, and O-Net gives the
final boxes and five points. Each step keeps a fixed number of candidates, so that the cascade
compiles. A candidate that is rejected keeps its slot, with a score of 0.
"""

from collections.abc import Sequence
from typing import NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax import Array

from jaxmorph.imaging.resize import crop, resize_area
from jaxmorph.models.auxiliary.boxes import overlaps, shifted, squared, suppress
from jaxmorph.models.matchers.base import SCALE_BY_128, FixedSizes
from jaxmorph.nn.activations import PReLU
from jaxmorph.nn.layers import Conv, Linear
from jaxmorph.nn.pooling import max_pool

PYRAMID_FACTOR = 0.709
PNET_STRIDE = 2

# The side of each network's input, and the probability that a face needs to pass it.
PNET_SIDE = 12
RNET_SIDE = 24
ONET_SIDE = 48
PNET_THRESHOLD = 0.6
RNET_THRESHOLD = 0.7
ONET_THRESHOLD = 0.7

# Boxes that overlap by more than this are taken for the same face.
MOST_OVERLAP = 0.7
MOST_OVERLAP_IN_A_LEVEL = 0.5


class Faces(NamedTuple):
    """Candidates, best first. A score of 0 marks an empty slot."""

    scores: Array  # [..., N]
    boxes: Array  # [..., N, 4]: left, top, right, bottom
    points: Array  # [..., N, 5, 2]: x and y of the eyes, the nose and the corners of the mouth


class Proposals(NamedTuple):
    """Windows that P-Net has scored."""

    scores: Array  # [N]
    boxes: Array  # [N, 4]
    offsets: Array  # [N, 4]: how P-Net would move their edges
    levels: Array  # [N]: of the pyramid


class Boxes(NamedTuple):
    """Candidates on their way from one network to the next."""

    scores: Array  # [N]
    boxes: Array  # [N, 4]


Candidates = TypeVar("Candidates", Faces, Proposals, Boxes)


class LayerSizes(NamedTuple):
    """An unpadded convolution, and the side of the max pool after it, if any."""

    width: int
    size: int
    pool: int | None = None


class CascadeStage(nnx.Module):
    """P-Net, R-Net or O-Net.

    `dense` has the inputs and outputs of the linear layer after the convolutions. P-Net has none,
    and so can slide over a whole image. `heads` has the number of outputs of each head.
    """

    def __init__(
        self, layers: Sequence[LayerSizes], dense: tuple[int, int] | None, heads: Sequence[int]
    ) -> None:
        self.pools = tuple(layer.pool for layer in layers)
        self.convs = nnx.List[Conv]()
        self.activations = nnx.List[PReLU]()
        width = 3
        for layer in layers:
            self.convs.append(Conv(width, layer.width, layer.size, padding=0, bias=True))
            self.activations.append(PReLU(layer.width))
            width = layer.width

        dense_layer = None
        if dense is not None:
            flat_width, width = dense
            dense_layer = nnx.Sequential(Linear(flat_width, width), PReLU(width))
        self.dense = dense_layer
        self.heads = nnx.List([Linear(width, outputs) for outputs in heads])

    def __call__(self, x: Array) -> list[Array]:
        """`[B, H, W, 3]` to box offsets `[B, 4]`, O-Net's points `[B, 10]`, and P(face) `[B]`.

        P-Net gives them for every window: `[B, H', W', 4]` and `[B, H', W']`.
        """
        for conv, activation, pool in zip(self.convs, self.activations, self.pools, strict=True):
            x = activation(conv(x))
            if pool is not None:
                x = max_pool(x, pool, stride=2, after=1)  # the padding rounds the size up

        if self.dense is not None:  # its weights expect the pixels column by column
            x = self.dense(x.swapaxes(1, 2).reshape(len(x), -1))

        outputs = [head(x) for head in self.heads]
        logits = outputs.pop()
        return [*outputs, jax.nn.softmax(logits)[..., 1]]


class Mtcnn(nnx.Module):
    def __init__(self, sizes: FixedSizes) -> None:
        self.sizes = sizes
        self.pnet = CascadeStage(
            [LayerSizes(10, 3, pool=2), LayerSizes(16, 3), LayerSizes(32, 3)],
            dense=None,
            heads=(4, 2),
        )
        self.rnet = CascadeStage(
            [LayerSizes(28, 3, pool=3), LayerSizes(48, 3, pool=3), LayerSizes(64, 2)],
            dense=(576, 128),
            heads=(4, 2),
        )
        self.onet = CascadeStage(
            [
                LayerSizes(32, 3, pool=3),
                LayerSizes(64, 3, pool=3),
                LayerSizes(64, 3, pool=2),
                LayerSizes(128, 2),
            ],
            dense=(1152, 256),
            heads=(4, 10, 2),
        )

    def __call__(
        self, images: Array, smallest_face: float, candidates: tuple[int, int, int]
    ) -> Faces:
        """The faces of at least `smallest_face` pixels in `[B, H, W, 3]` images in [-1, 1].

        `candidates` says how many windows leave P-Net, enter R-Net and enter O-Net. The last is
        the N of the `[B, N, ...]` result.
        """
        from_pnet, into_rnet, into_onet = candidates

        def detect(image: Array) -> Faces:
            image = image[None]
            proposed = _merged(_best(from_pnet, self._propose(image, smallest_face)))
            refined = self._refine(image, _best(into_rnet, proposed))
            return _best(into_onet, self._finish(image, _best(into_onet, refined)))

        return jax.vmap(detect)(images.astype(jnp.float32) * SCALE_BY_128)

    def _propose(self, image: Array, smallest_face: float) -> Proposals:
        """P-Net on every window of the pyramid of one `[1, H, W, 3]` image."""
        levels: list[Proposals] = []
        scale = PNET_SIDE / smallest_face
        while min(image.shape[1:3]) * scale >= PNET_SIDE:
            size = [int(side * scale + 1) for side in image.shape[1:3]]
            offsets, scores = self.pnet(resize_area(image, size))

            boxes = _window_boxes(scores.shape[1:], scale)
            level = jnp.full(len(boxes), len(levels))
            levels.append(Proposals(scores.ravel(), boxes, offsets.reshape(-1, 4), level))
            scale *= PYRAMID_FACTOR
        return jax.tree.map(lambda *parts: jnp.concatenate(parts), *levels)

    def _refine(self, image: Array, candidates: Boxes) -> Boxes:
        """R-Net rejects more candidates, and corrects the boxes of the rest."""
        offsets, scores = self.rnet(_cut(image, candidates.boxes, RNET_SIDE))
        passed = (candidates.scores > 0) & (scores > RNET_THRESHOLD)
        scores = suppress(scores * passed, overlaps(candidates.boxes) > MOST_OVERLAP)
        return Boxes(scores, squared(shifted(candidates.boxes, offsets, inclusive=True)))

    def _finish(self, image: Array, candidates: Boxes) -> Faces:
        """O-Net gives the final scores and boxes, and the points as fractions of its input."""
        offsets, points, scores = self.onet(_cut(image, candidates.boxes, ONET_SIDE))

        corners = candidates.boxes[:, None, :2]
        sides = candidates.boxes[:, None, 2:] - corners + 1
        points = points.reshape(-1, 2, 5).mT * sides + corners - 1

        boxes = shifted(candidates.boxes, offsets, inclusive=True)
        passed = (candidates.scores > 0) & (scores > ONET_THRESHOLD)
        scores = suppress(scores * passed, overlaps(boxes, of_smaller=True) > MOST_OVERLAP)
        return Faces(scores, boxes, points)


def _window_boxes(grid: tuple[int, ...], scale: float) -> Array:
    """The `[rows * columns, 4]` boxes, in the whole image, of P-Net's windows at one scale."""
    rows, columns = np.indices(grid).reshape(2, -1)
    corners = PNET_STRIDE * np.stack([columns, rows], axis=1)
    boxes = np.hstack([corners + 1, corners + PNET_SIDE])
    return jnp.asarray(np.floor(boxes / scale), jnp.float32)


def _merged(proposals: Proposals) -> Boxes:
    """Keeps one window for each face, first within each level and then over all of them."""
    scores = proposals.scores * (proposals.scores >= PNET_THRESHOLD)
    same_level = proposals.levels[:, None] == proposals.levels
    clashes_in_a_level = (overlaps(proposals.boxes) > MOST_OVERLAP_IN_A_LEVEL) & same_level
    scores = suppress(scores, clashes_in_a_level)
    scores = suppress(scores, overlaps(proposals.boxes) > MOST_OVERLAP)
    return Boxes(scores, squared(shifted(proposals.boxes, proposals.offsets, inclusive=False)))


def _best(count: int, candidates: Candidates) -> Candidates:
    """The `count` candidates with the highest scores, best first."""
    scores, order = jax.lax.top_k(candidates.scores, min(count, len(candidates.scores)))
    chosen = jax.tree.map(lambda field: field[order], candidates)
    return chosen._replace(scores=scores)


def _cut(image: Array, boxes: Array, side: int) -> Array:
    """`[N, side, side, 3]` crops. MTCNN's boxes count pixels from 1, and include both ends."""
    return crop(image, jnp.trunc(boxes) - jnp.array([1, 1, 0, 0]), side)
