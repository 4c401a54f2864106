"""The MTCNN face detector (Zhang et al. 2016, Fig. 1 and 2), with fixed numbers of candidates so that it compiles."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax import Array

from jaxmorph.imaging.resize import crop, resize_area
from jaxmorph.models.matchers.base import FixedSizes
from jaxmorph.nn.activations import PReLU
from jaxmorph.nn.layers import Conv, Linear
from jaxmorph.nn.pooling import max_pool

THRESHOLDS = (0.6, 0.7, 0.7)
PYRAMID_FACTOR = 0.709
WINDOW = 12


class Faces(NamedTuple):
    """Candidates, best first. A score of 0 marks an empty slot."""

    scores: Array
    boxes: Array  # left, top, right, bottom
    points: Array  # (x, y) of the eyes, the nose and the mouth corners


class Stage(nnx.Module):
    """P-Net, R-Net or O-Net. `plan` gives each convolution's width and size, and the pool after it."""

    def __init__(
        self,
        plan: tuple[tuple[int, int, int], ...],
        dense: tuple[int, int] | None,
        heads: tuple[int, ...],
    ) -> None:
        widths = (3, *(width for width, _, _ in plan))
        self.pools = tuple(pool for _, _, pool in plan)
        self.convs = nnx.List(
            [
                Conv(widths[i], width, size, padding=0, bias=True)
                for i, (width, size, _) in enumerate(plan)
            ]
        )
        self.activations = nnx.List([PReLU(width) for width in widths[1:]])
        self.dense = nnx.Sequential(Linear(*dense), PReLU(dense[1])) if dense else None
        self.heads = nnx.List(
            [Linear(dense[1] if dense else widths[-1], outputs) for outputs in heads]
        )

    def __call__(self, x: Array) -> list[Array]:
        """Box offsets, then points (O-Net only), then the probability of a face."""
        for conv, activation, pool in zip(self.convs, self.activations, self.pools, strict=True):
            x = activation(conv(x))
            x = max_pool(x, pool, 2, after=1) if pool else x  # the padding rounds the size up
        if self.dense is not None:
            x = self.dense(x.swapaxes(1, 2).reshape(len(x), -1))
        *regressions, logits = (head(x) for head in self.heads)
        return [*regressions, jax.nn.softmax(logits)[..., 1]]


def overlaps(boxes: Array, of_smaller: bool = False) -> Array:
    """For every pair, the intersection over the union, or over the smaller box."""
    sides = jnp.minimum(boxes[:, None, 2:], boxes[:, 2:]) - jnp.maximum(
        boxes[:, None, :2], boxes[:, :2]
    )
    shared = jnp.maximum(sides, 0).prod(-1)
    areas = jnp.diagonal(shared)
    return shared / (
        jnp.minimum(areas[:, None], areas) if of_smaller else areas[:, None] + areas - shared
    )


def suppress(scores: Array, clashes: Array) -> Array:
    """Greedy non-maximum suppression, found as a fixed point: a few whole-matrix rounds instead of one per box."""
    rank = jnp.argsort(jnp.argsort(-scores))
    beats = clashes & (rank[:, None] < rank)
    kept, _ = jax.lax.while_loop(
        lambda pair: (pair[0] != pair[1]).any(),
        lambda pair: ((scores > 0) & ~(beats & pair[0][:, None]).any(0), pair[0]),
        (scores > 0, jnp.zeros(len(scores), bool)),
    )
    return scores * kept


def shift(boxes: Array, offsets: Array, extra: int) -> Array:
    return boxes + offsets * jnp.tile(boxes[:, 2:] - boxes[:, :2] + extra, 2)


def square(boxes: Array) -> Array:
    centres, halves = (
        (boxes[:, :2] + boxes[:, 2:]) / 2,
        (boxes[:, 2:] - boxes[:, :2]).max(1, keepdims=True) / 2,
    )
    return jnp.concatenate([centres - halves, centres + halves], 1)


def best(count: int, scores: Array, *others: Array) -> tuple[Array, ...]:
    scores, order = jax.lax.top_k(scores, min(count, len(scores)))
    return scores, *(other[order] for other in others)


class Mtcnn(nnx.Module):
    def __init__(self, sizes: FixedSizes) -> None:
        self.sizes = sizes
        self.pnet = Stage(((10, 3, 2), (16, 3, 0), (32, 3, 0)), None, (4, 2))
        self.rnet = Stage(((28, 3, 3), (48, 3, 3), (64, 2, 0)), (576, 128), (4, 2))
        self.onet = Stage(
            ((32, 3, 3), (64, 3, 3), (64, 3, 2), (128, 2, 0)), (1152, 256), (4, 10, 2)
        )

    def __call__(
        self, images: Array, smallest_face: float, candidates: tuple[int, int, int]
    ) -> Faces:
        """Faces in each image. `candidates` caps the windows that leave P-Net, enter R-Net and enter O-Net."""
        images = images.astype(jnp.float32) * (127.5 / 128)
        return jax.vmap(lambda image: self._detect(image[None], smallest_face, candidates))(images)

    def _propose(self, image: Array, smallest_face: float) -> list[Array]:
        """The score, box, offsets and level of every P-Net window on the image pyramid."""
        levels: list[tuple[Array, ...]] = []
        scale = WINDOW / smallest_face
        while min(image.shape[1:3]) * scale >= WINDOW:
            offsets, scores = self.pnet(
                resize_area(image, [int(side * scale + 1) for side in image.shape[1:3]])
            )
            corners = 2 * np.indices(scores.shape[1:]).reshape(2, -1)[::-1].T
            boxes = jnp.asarray(
                np.floor(np.hstack([corners + 1, corners + WINDOW]) / scale), jnp.float32
            )
            levels.append(
                (scores.ravel(), boxes, offsets.reshape(-1, 4), jnp.full(len(boxes), len(levels)))
            )
            scale *= PYRAMID_FACTOR
        return [jnp.concatenate(parts) for parts in zip(*levels, strict=True)]

    def _detect(
        self, image: Array, smallest_face: float, candidates: tuple[int, int, int]
    ) -> Faces:
        def cut(
            boxes: Array, size: int
        ) -> Array:  # boxes count pixels from 1 and include both ends
            return crop(image, jnp.trunc(boxes) - jnp.array([1, 1, 0, 0]), size)

        scores, boxes, offsets, level = best(candidates[0], *self._propose(image, smallest_face))
        scores = suppress(
            scores * (scores >= THRESHOLDS[0]), (overlaps(boxes) > 0.5) & (level[:, None] == level)
        )
        scores = suppress(scores, overlaps(boxes) > 0.7)

        scores, boxes = best(candidates[1], scores, square(shift(boxes, offsets, 0)))
        offsets, refined = self.rnet(cut(boxes, 24))
        scores = suppress(
            refined * ((scores > 0) & (refined > THRESHOLDS[1])), overlaps(boxes) > 0.7
        )

        scores, boxes = best(candidates[2], scores, square(shift(boxes, offsets, 1)))
        offsets, points, final = self.onet(cut(boxes, 48))
        points = (
            points.reshape(-1, 2, 5).mT * (boxes[:, None, 2:] - boxes[:, None, :2] + 1)
            + boxes[:, None, :2]
            - 1
        )
        boxes = shift(boxes, offsets, 1)
        scores = suppress(
            final * ((scores > 0) & (final > THRESHOLDS[2])), overlaps(boxes, of_smaller=True) > 0.7
        )
        return Faces(*best(candidates[2], scores, boxes, points))
