"""Runs a trained encoder and its generator."""

import functools
from collections.abc import Callable

import jax
import numpy as np
from jax.typing import DTypeLike

from jaxmorph import backend
from jaxmorph.errors import InputError
from jaxmorph.io.photos import to_signed
from jaxmorph.methods.batching import auto_batched
from jaxmorph.models.inversion import restyle
from jaxmorph.models.inversion.encoder import Encoder
from jaxmorph.models.stylegan2.generator import Generator
from jaxmorph.weights.folder import Model

MOST_ITERATIONS = 100
PAPER_PHOTO_SIZE = 256
DESCRIPTION = "Reconstruction, by StyleGAN inversion; not a photograph"

_find_latents = jax.jit(restyle.find_latents, static_argnums=(4, 5))
_deepest_features = jax.jit(restyle.deepest_features, static_argnums=3)
_synthesise = jax.jit(lambda generator, w, dtype: generator(w, dtype=dtype), static_argnums=2)


class Inverter:
    """Photos are aligned uint8 batches."""

    def __init__(self, model: Model, dtype: DTypeLike | None = None) -> None:
        self.dtype = dtype or backend.compute_dtype()
        self.encoder: Encoder = jax.device_put(model.part("encoder"))
        self.generator: Generator = jax.device_put(model.part("generator"))
        self.photo_size = max(
            self.encoder.sizes.resolution, min(self.generator.sizes.resolution, PAPER_PHOTO_SIZE)
        )
        self._most_iterations = (
            MOST_ITERATIONS
            if getattr(self.encoder.sizes, "inputs", 3) == 6
            else self.encoder.sizes.iterations
        )

    @functools.cached_property
    def _start(self) -> restyle.Reconstruction:
        w = self.generator.w_average[...][None]
        return restyle.Reconstruction(w, _synthesise(self.generator, w, self.dtype))

    def iterations(self, asked: int | None) -> int:
        if asked is not None and not 1 <= asked <= self._most_iterations:
            raise InputError(
                f"iterations {asked}: this model takes from 1 to {self._most_iterations}"
            )
        return asked or self.encoder.sizes.iterations

    def latents(self, photos: np.ndarray, iterations: int | None = None) -> jax.Array:
        return _find_latents(
            self.encoder,
            self.generator,
            self._start,
            to_signed(photos),
            self.iterations(iterations),
            self.dtype,
        )

    def features(self, photos: np.ndarray) -> jax.Array:
        return _deepest_features(self.encoder, self._start, to_signed(photos), self.dtype)

    def synthesise(self, w: np.ndarray | jax.Array) -> jax.Array:
        return _synthesise(self.generator, w, self.dtype)

    def reconstructing(
        self, iterations: int | None = None
    ) -> Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]:
        """A function from one photo to its latent and image, for any number of threads."""

        def run(photos: np.ndarray) -> tuple[jax.Array, np.ndarray]:
            w = self.latents(photos, iterations)
            return w, np.clip(self.synthesise(w), -1, 1)

        return auto_batched(run)
