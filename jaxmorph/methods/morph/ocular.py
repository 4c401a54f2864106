"""Morphs of eyes: DOOMGAN, and the landmark morph that its paper compares it with (supplement, section 3)."""

import functools

import cv2
import jax
import numpy as np

from jaxmorph import backend
from jaxmorph.errors import InputError
from jaxmorph.faces import eyes
from jaxmorph.faces.eye_finder import EyeFinder
from jaxmorph.faces.eyes import Eye
from jaxmorph.imaging.masks import clone_seamlessly, hull_mask
from jaxmorph.imaging.warp import warp_between
from jaxmorph.io.photos import to_bytes, to_signed
from jaxmorph.methods.batching import auto_batched
from jaxmorph.models.ocular.doomgan.autoencoder import DoomGan
from jaxmorph.weights.folder import Model


@jax.jit
def morph_batch(
    network: DoomGan, sigma: float, photos: jax.Array, landmarks: jax.Array, alpha: jax.Array
) -> jax.Array:
    """`photos` are `[B, 2, H, W, 3]` uint8, and `landmarks` `[B, 2, 19, 2]` in their pixels."""
    dtype, side = backend.compute_dtype(), photos.shape[2]
    images = to_signed(photos).reshape(-1, side, side, 3).astype(dtype)
    a, b = (
        network.encode(images, landmarks.reshape(len(images), -1, 2) / side, sigma)
        .reshape(len(photos), 2, -1)
        .swapaxes(0, 1)
    )
    return network.generator((a + alpha[:, None] * (b - a)).astype(dtype))


class EyeMorpher:
    """Takes eye images, or face photos, from which it cuts the same `eye`."""

    def __init__(self, model: Model, eye: str, size: int) -> None:
        if "landmarks" not in model.parts:
            raise InputError(
                "this model cannot find eyes; convert its files together with Ocular_LM_Generator.pth"
            )
        self.finder, self.eye, self.size = (
            EyeFinder(model.part("landmarks")),
            eyes.checked_side(eye),
            size,
        )

    def find(self, photo: np.ndarray, label: str) -> Eye:
        return self.finder.located(eyes.cut_eye(photo, label, self.eye, self.size), label)


class DoomGanMorpher(EyeMorpher):
    def __init__(self, model: Model, eye: str = "left", heatmap_sigma: float | None = None) -> None:
        network = model.part("autoencoder")
        super().__init__(model, eye, network.sizes.resolution)
        sigma = network.sizes.heatmap_sigma if heatmap_sigma is None else float(heatmap_sigma)
        if not 0 < sigma < self.size:
            raise InputError(f"heatmap-sigma {sigma}: must be above 0, in pixels")
        self._morph = auto_batched(
            functools.partial(morph_batch, jax.device_put(network), sigma),
            backend.inference_batch(16),
        )

    def __call__(self, a: Eye, b: Eye, alpha: float) -> np.ndarray:
        landmarks = np.stack([a.landmarks, b.landmarks])[:, : eyes.LABELLED].astype(np.float32)
        return to_bytes(self._morph(np.stack([a.photo, b.photo]), landmarks, np.float32(alpha)))


class OcularLandmarkMorpher(EyeMorpher):
    """Eq. 1, over the points of `groups`. With `cloning`, the eye alone is set into the larger share's surroundings."""

    def __init__(
        self,
        model: Model,
        eye: str = "left",
        size: int = 256,
        groups: str = "eye,iris,center",
        cloning: bool = True,
    ) -> None:
        super().__init__(model, eye, size)
        self.points, self.cloning = eyes.chosen_points(groups), cloning

    def __call__(self, a: Eye, b: Eye, alpha: float) -> np.ndarray:
        first, second, _ = warp_between(
            a.photo, a.landmarks[self.points], b.photo, b.landmarks[self.points], alpha
        )
        blend = cv2.addWeighted(first, 1 - alpha, second, alpha, 0)
        if not self.cloning:
            return blend
        around = eyes.extended(a.landmarks + alpha * (b.landmarks - a.landmarks))
        return clone_seamlessly(
            blend, first if alpha < 0.5 else second, hull_mask(around, self.size)[..., 0] > 0
        )
