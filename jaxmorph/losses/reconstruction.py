"""The ReStyle-ID objective (Ismayilov et al. 2025, Eq. 8 to 13): four distances between faces without background."""

import dataclasses
from typing import NamedTuple

import jax
import jax.numpy as jnp
from flax import nnx
from jax import Array
from jax.typing import DTypeLike

from jaxmorph.imaging.resize import crop
from jaxmorph.losses.ms_ssim import ms_ssim
from jaxmorph.losses.perceptual import layer_distances
from jaxmorph.models.auxiliary import bisenet
from jaxmorph.models.auxiliary.lpips import Lpips
from jaxmorph.models.auxiliary.mtcnn import Mtcnn
from jaxmorph.models.matchers.base import MatcherNetwork

MASKS = ("parser", "oval", "none")
# An aligned face fills over half of its photo, so a short pyramid and a few candidates find it.
SMALLEST_FACE, CANDIDATES = 0.3, (32, 16, 4)
SMALLEST_SKIN_SHARE = 0.02


@dataclasses.dataclass(frozen=True)
class LossSettings:
    l2: float = 1.0
    perceptual: float = 0.8
    identity: float = 0.1
    ms_ssim: float = 0.4
    ms_ssim_scales: int = 5
    mask: str = "none"
    crop_jitter: float = 0.0


class Description(NamedTuple):
    """All that the losses need of an image, so that a target goes through the frozen networks once a step."""

    image: Array
    mask: Array
    fixed_box: Array
    found: Array
    features: list[Array]
    embedding: Array


def oval_mask(size: int) -> Array:
    """`[size, size, 1]`: 1 over the head of an FFHQ-aligned photo, fading to 0 around it."""
    y, x = (jnp.indices((size, size)) + 0.5) / size
    radius = jnp.hypot((x - 0.5) / 0.32, (y - 0.57) / 0.40)
    return jnp.clip((1.1 - radius) / 0.2, 0, 1)[..., None]


def face_boxes(detector: Mtcnn, images: Array, fallback: Array) -> tuple[Array, Array]:
    """The likeliest face's box in each image, or its `fallback`, and whether a face was found."""
    faces = detector(jax.lax.stop_gradient(images), SMALLEST_FACE * images.shape[1], CANDIDATES)
    found = faces.scores[:, 0] > 0
    return jnp.where(found[:, None], faces.boxes[:, 0], fallback), found


class ReconstructionLoss(nnx.Module):
    """Without `lpips`, the perceptual term compares the matcher's own feature maps."""

    def __init__(
        self,
        settings: LossSettings,
        matcher: MatcherNetwork | None = None,
        lpips: Lpips | None = None,
        parser: bisenet.BiSeNet | None = None,
        detector: Mtcnn | None = None,
    ) -> None:
        self.settings = settings
        self.matcher, self.lpips, self.parser, self.detector = matcher, lpips, parser, detector

    def describe_target(
        self, images: Array, dtype: DTypeLike, keys: Array | None = None
    ) -> Description:
        size = images.shape[1]
        box = jnp.tile(jnp.array((self.matcher or MatcherNetwork).face_box), (len(images), 1))
        if (
            keys is not None and self.settings.crop_jitter
        ):  # a moving crop keeps the encoder from merely fooling it
            box += self.settings.crop_jitter * jax.vmap(
                lambda key: jax.random.uniform(key, (4,), minval=-1)
            )(keys)
        mask = oval_mask(size) if self.settings.mask == "oval" else jnp.ones((size, size, 1))
        return self._describe(images, mask, box * size, dtype)

    def __call__(
        self,
        images: Array,
        target: Description,
        dtype: DTypeLike,
        unwanted: Description | None = None,
    ) -> dict[str, Array]:
        """For each image: `loss`, its unweighted terms and, with a detector, whether it took the fixed crop.

        With an `unwanted` face, `inverse_identity` (Eq. 11) is added to the terms, but not to `loss`.
        """
        output = self._describe(images, target.mask, target.fixed_box, dtype)
        terms = {}
        if self.settings.l2:
            terms["l2"] = jnp.square(output.image - target.image).mean((1, 2, 3))
        if self.settings.perceptual:
            uniform = [1 / len(output.features)] * len(output.features)
            weights = uniform if self.lpips is None else self.lpips.channel_weights()
            terms["perceptual"] = layer_distances(output.features, target.features, weights).sum(0)
        if self.settings.identity:
            assert self.matcher is not None
            terms["identity"] = self.matcher.dissimilarity(output.embedding, target.embedding)
        if self.settings.ms_ssim:
            x, y = ((description.image + 1) / 2 for description in (output, target))
            terms["ms_ssim"] = 1 - ms_ssim(x, y, scales=self.settings.ms_ssim_scales)
        terms["loss"] = sum(
            (getattr(self.settings, name) * term for name, term in terms.items()),
            jnp.zeros(len(images)),
        )
        if unwanted is not None and self.matcher is not None:
            terms["inverse_identity"] = jnp.maximum(
                1 - self.matcher.dissimilarity(output.embedding, unwanted.embedding), 0
            )
        if self.detector is not None:
            terms["crop_fallback"], terms["target_crop_fallback"] = (
                1.0 - output.found,
                1.0 - target.found,
            )
        return terms

    def _describe(
        self, images: Array, mask: Array, fixed_box: Array, dtype: DTypeLike
    ) -> Description:
        if self.parser is not None:  # where it sees no face, the given mask stands
            classes = self.parser(jax.lax.stop_gradient(images).astype(dtype))[..., None]
            has_face = (classes == bisenet.SKIN).mean(
                (1, 2, 3), keepdims=True
            ) > SMALLEST_SKIN_SHARE
            mask = jnp.where(has_face, classes != bisenet.BACKGROUND, mask)
        masked = images * mask
        box, found = fixed_box, jnp.zeros(len(images), bool)
        if self.detector is not None:
            box, found = face_boxes(self.detector, images, fixed_box)
        features: list[Array] = []
        embedding = jnp.zeros(())
        if self.matcher is not None:
            crops = crop(masked, box, self.matcher.crop_size, self.matcher.crop_filter)
            features, embedding = self.matcher.features(crops.astype(dtype))
        if self.lpips is not None:
            features = self.lpips(masked.astype(dtype))
        return Description(masked, mask, fixed_box, found, features, embedding)
