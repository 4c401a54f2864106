"""Morphs by a diffusion autoencoder: of whole photos, and of wavelet bands (WaFusion, Fig. 1, 2).

The autoencoder gives an image two codes: a semantic vector `z_sem`, and the noise `x_T` from which
the U-Net, given `z_sem`, finds its way back to the image. A morph is the decoding of mixed codes.
"""

import functools
from typing import Any, NamedTuple

import jax
import numpy as np
from jax import Array
from jax.typing import DTypeLike

from jaxmorph import backend
from jaxmorph.errors import InputError
from jaxmorph.faces.alignment import align
from jaxmorph.faces.finding.landmarks import Face
from jaxmorph.imaging.haar import haar, inverse_haar
from jaxmorph.imaging.ranges import to_bytes, to_signed
from jaxmorph.methods.batching import auto_batched, cached_by_content, on_device
from jaxmorph.methods.protocols import FaceMorpher
from jaxmorph.models.diffae import diffusion
from jaxmorph.models.diffae.autoencoder import DiffAe, SemanticEncoder, UNet
from jaxmorph.progress import track
from jaxmorph.weights.folder import Model

DEFAULT_ENCODE_STEPS = {"ddim": 100, "second-order": 30}
DEFAULT_DECODE_STEPS = {"ddim": 100, "second-order": 25}
LEG_STEPS = 5  # network calls between two reports of progress
LARGEST_SIDE = 4096
ACCELERATOR_BATCH = 16
CACHED_SEMANTIC_CODES = 4096
CACHED_NOISE_PIXELS = 2**26


class DiffAeMorpher(FaceMorpher):
    """Morphs whole photos, at the autoencoder's size.

    With `averaging`, WaFusion's averaging block, both people's noise is found from the mix of their
    photos, and so anew for every pair. `paths` describes the solver's arguments.
    """

    def __init__(
        self,
        model: Model,
        solver: str = "second-order",
        encode_steps: int | None = None,
        decode_steps: int | None = None,
        depth: int | None = None,
        averaging: bool = True,
    ) -> None:
        network = model.part("autoencoder")
        self.side = network.sizes.resolution
        self.averaging = averaging

        up, down = paths(solver, (encode_steps, decode_steps), depth, network.sizes.depth)
        autoencoder = Autoencoder(network, up, down)

        # The autoencoder's functions, for one image at a time.
        batch_size = backend.inference_batch(ACCELERATOR_BATCH)
        self._to_noise = auto_batched(autoencoder.to_noise, batch_size)
        self._to_image = auto_batched(autoencoder.to_images, batch_size)
        semantic = auto_batched(autoencoder.semantic, batch_size)

        # What depends on one person alone is computed once for a whole list of pairs.
        self._semantic = cached_by_content(semantic, CACHED_SEMANTIC_CODES)
        self._own_noise = cached_by_content(
            lambda image: self._to_noise(image, self._semantic(image)),
            CACHED_NOISE_PIXELS // self.side**2,
        )

    def __call__(self, a: Face, b: Face, alpha: float) -> np.ndarray:
        """The FFHQ-aligned morph, `[side, side, 3]`."""
        image_a = to_signed(align(a, self.side).photo)
        image_b = to_signed(align(b, self.side).photo)
        return to_bytes(self.blend(image_a, image_b, alpha))

    def blend(self, a: np.ndarray, b: np.ndarray, alpha: float) -> np.ndarray:
        """Two images `[side, side, 3]` in [-1, 1] to their morph, of the same shape and range.

        The semantic codes are mixed linearly, and the noises spherically (Eq. 7).
        """
        z_a = self._semantic(a)
        z_b = self._semantic(b)
        if self.averaging:
            average = (1 - alpha) * a + alpha * b
            noise_a = self._to_noise(average, z_a)
            noise_b = self._to_noise(average, z_b)
        else:
            noise_a = self._own_noise(a)
            noise_b = self._own_noise(b)

        z_sem = (1 - alpha) * z_a + alpha * z_b
        noise = diffusion.slerp(noise_a, noise_b, alpha)
        return self._to_image(noise, z_sem)


class WaFusionMorpher(DiffAeMorpher):
    """Morphs the LL band of a Haar transform by the autoencoder, and mixes the other bands.

    Each of `levels` doubles the side of the morph. With `all_bands`, the paper's ablation, the
    autoencoder also morphs the three coarsest detail bands. `options` are `DiffAeMorpher`'s.
    """

    def __init__(
        self, model: Model, levels: int = 1, all_bands: bool = False, **options: Any
    ) -> None:
        super().__init__(model, **options)
        most_levels = int(np.log2(LARGEST_SIDE / self.side))
        if not 1 <= levels <= most_levels:
            raise InputError(f"levels {levels}: this model takes from 1 to {most_levels}")
        self.levels = levels
        self.all_bands = all_bands

    def __call__(self, a: Face, b: Face, alpha: float) -> np.ndarray:
        """The FFHQ-aligned morph, `[S, S, 3]` with S = side * 2 ** levels."""
        size = self.side * 2**self.levels
        image_a = to_signed(align(a, size).photo)
        image_b = to_signed(align(b, size).photo)
        return to_bytes(self._fuse(image_a, image_b, alpha))

    def _fuse(self, a: np.ndarray, b: np.ndarray, alpha: float) -> np.ndarray:
        """Morphs two `[S, S, 3]` images, going down a level at a time to the autoencoder's size."""
        if len(a) == self.side:
            return self.blend(a, b, alpha)

        # `[4, S/2, S/2, 3]`, LL first. Halved, LL is in [-1, 1], the range that the network knows.
        bands_a = haar(a) / 2
        bands_b = haar(b) / 2
        bands = (1 - alpha) * bands_a + alpha * bands_b

        is_coarsest = bands.shape[1] == self.side
        morphed_bands = len(bands) if self.all_bands and is_coarsest else 1
        for band in range(morphed_bands):
            bands[band] = self._fuse(bands_a[band], bands_b[band], alpha)
        return inverse_haar(2 * bands)


class Paths(NamedTuple):
    up: diffusion.SolverPath  # from an image to its noise
    down: diffusion.SolverPath  # and back


def paths(
    solver: str, counts: tuple[int | None, int | None], depth: int | None, usual_depth: int
) -> Paths:
    """The steps that a solver takes.

    Args:
        solver: `ddim`, as in the paper, or `second-order`.
        counts: The network calls to encode and to decode. None stands for the solver's default.
        depth: The timestep at which `second-order` turns back, or None for `usual_depth`.
        usual_depth: The model's own.
    """
    if solver not in DEFAULT_ENCODE_STEPS:
        raise InputError(f"solver {solver!r}: choose from {', '.join(DEFAULT_ENCODE_STEPS)}")

    encode_steps, decode_steps = counts
    if encode_steps is None:
        encode_steps = DEFAULT_ENCODE_STEPS[solver]
    if decode_steps is None:
        decode_steps = DEFAULT_DECODE_STEPS[solver]

    if solver == "ddim":
        if depth is not None:
            raise InputError("the ddim solver takes no depth: it goes all the way to noise")
        _check_steps(encode_steps, decode_steps, diffusion.STEPS, deepest=diffusion.STEPS)
        return Paths(
            diffusion.ddim_path(encode_steps, towards_noise=True),
            diffusion.ddim_path(decode_steps, towards_noise=False),
        )

    if depth is None:
        depth = usual_depth
    _check_steps(encode_steps, decode_steps, depth, deepest=diffusion.STEPS - 1)
    return Paths(
        diffusion.second_order_path(encode_steps, towards_noise=True, depth=depth),
        diffusion.second_order_path(decode_steps, towards_noise=False, depth=depth),
    )


def _check_steps(encode_steps: int, decode_steps: int, depth: int, deepest: int) -> None:
    steps_fit = 2 <= encode_steps <= depth and 2 <= decode_steps <= depth
    if not steps_fit or depth > deepest:
        raise InputError(
            "encode-steps and decode-steps must be from 2 to the depth, "
            f"and that below {diffusion.STEPS}"
        )


class Autoencoder:
    """The networks on the device. Images and noise are `[B, S, S, 3]`, and `z_sem` is `[B, D]`."""

    def __init__(
        self, network: DiffAe, up: diffusion.SolverPath, down: diffusion.SolverPath
    ) -> None:
        self.dtype = backend.compute_dtype()
        self.encoder = on_device(network.encoder, self.dtype)
        self.unet = on_device(network.unet, self.dtype)
        self.up = up
        self.down = down

    def semantic(self, images: np.ndarray) -> Array:
        return _encode(self.encoder, images, self.dtype)

    def to_noise(self, images: np.ndarray, z_sem: np.ndarray) -> Array:
        return self._along(self.up, images, z_sem, "Encoding")

    def to_images(self, noise: np.ndarray, z_sem: np.ndarray) -> Array:
        return self._along(self.down, noise, z_sem, "Decoding")

    def _along(
        self, path: diffusion.SolverPath, x: np.ndarray, z_sem: np.ndarray, description: str
    ) -> Array:
        """Follows a path in legs of one length, so one compiled loop serves every path."""
        start = jax.device_put(x)
        position = diffusion.Position(start, start, start)

        first_steps = range(0, len(path.t), LEG_STEPS)
        for first in track(first_steps, description, len(first_steps)):
            count = min(LEG_STEPS, len(path.t) - first)
            previous = position
            position = _follow(self.unet, z_sem, position, _leg(path, first), count, self.dtype)
            # Waiting for the previous leg keeps the progress bar honest and the device busy.
            previous.x.block_until_ready()
        return position.x


def _leg(path: diffusion.SolverPath, first: int) -> diffusion.SolverPath:
    """`LEG_STEPS` steps from `first` on. The last leg is padded with steps that are never taken."""
    return jax.tree.map(lambda steps: np.resize(steps[first : first + LEG_STEPS], LEG_STEPS), path)


@functools.partial(jax.jit, static_argnames="dtype")
def _encode(encoder: SemanticEncoder, images: Array, dtype: DTypeLike) -> Array:
    with backend.precision_for(dtype):
        return encoder(images.astype(dtype))


@functools.partial(jax.jit, static_argnames="dtype")
def _follow(
    unet: UNet,
    z_sem: Array,
    start: diffusion.Position,
    path: diffusion.SolverPath,
    count: int,
    dtype: DTypeLike,
) -> diffusion.Position:
    def predict_noise(x_t: Array, t: Array) -> Array:
        return unet(x_t.astype(dtype), t, z_sem)

    with backend.precision_for(dtype):
        return diffusion.follow(predict_noise, start, path, count)
