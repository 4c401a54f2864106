"""Morphs by the diffusion autoencoder: of whole photos, and of their wavelet bands (WaFusion, Fig. 1 and 2)."""

import functools

import jax
import numpy as np
from jax import Array
from jax.typing import DTypeLike

from jaxmorph import backend
from jaxmorph.errors import InputError
from jaxmorph.faces.alignment import align
from jaxmorph.faces.finding.landmarks import Face
from jaxmorph.imaging.haar import haar, inverse_haar
from jaxmorph.io.photos import to_bytes, to_signed
from jaxmorph.methods.batching import auto_batched, cached_by_content
from jaxmorph.methods.protocols import FaceMorpher
from jaxmorph.models.diffae import diffusion
from jaxmorph.models.diffae.autoencoder import DiffAe, UNet
from jaxmorph.progress import track
from jaxmorph.weights.folder import Model

DEFAULT_STEPS = {"ddim": (100, 100), "second-order": (30, 25)}  # towards the noise, and back
LEG = 5  # network calls between two reports of progress
LARGEST_SIDE = 4096
REMEMBERED_PIXELS = 2**26

_encode = jax.jit(lambda encoder, images, dtype: encoder(images.astype(dtype)), static_argnums=2)


@functools.partial(jax.jit, static_argnums=5)
def _follow(
    unet: UNet,
    z_sem: Array,
    start: diffusion.Position,
    path: diffusion.Path,
    count: int,
    dtype: DTypeLike,
) -> diffusion.Position:
    return diffusion.follow(lambda x, t: unet(x.astype(dtype), t, z_sem), start, path, count)


def paths(
    solver: str, counts: tuple[int | None, int | None], depth: int | None, usual_depth: int
) -> list[diffusion.Path]:
    """The way to the noise, and the way back."""
    if solver not in DEFAULT_STEPS:
        raise InputError(f"solver {solver!r}: choose from {', '.join(DEFAULT_STEPS)}")
    if solver == "ddim" and depth is not None:
        raise InputError("the ddim solver takes no depth: it goes all the way to noise")
    up, down = (
        usual if given is None else given
        for usual, given in zip(DEFAULT_STEPS[solver], counts, strict=True)
    )
    last = diffusion.STEPS if solver == "ddim" else usual_depth if depth is None else depth
    if not 2 <= min(up, down) <= max(up, down) <= last <= diffusion.STEPS - (solver != "ddim"):
        raise InputError(
            f"encode-steps and decode-steps must be from 2 to the depth, and that below {diffusion.STEPS}"
        )
    path = (
        diffusion.ddim_path
        if solver == "ddim"
        else functools.partial(diffusion.second_order_path, depth=last)
    )
    return [path(up, True), path(down, False)]


class Autoencoder:
    """Batches of images to their two codes, and back. One compiled loop serves both directions and any solver."""

    def __init__(self, network: DiffAe, up: diffusion.Path, down: diffusion.Path) -> None:
        self.encoder, self.unet = jax.device_put((network.encoder, network.unet))
        self.up, self.down, self.dtype = up, down, backend.compute_dtype()

    def semantic(self, images: np.ndarray) -> Array:
        return _encode(self.encoder, images, self.dtype)

    def to_noise(self, images: np.ndarray, z_sem: np.ndarray) -> Array:
        return self._along(self.up, images, z_sem, "Encoding")

    def to_images(self, noise: np.ndarray, z_sem: np.ndarray) -> Array:
        return self._along(self.down, noise, z_sem, "Decoding")

    def _along(
        self, path: diffusion.Path, x: np.ndarray, z_sem: np.ndarray, description: str
    ) -> Array:
        position, starts = diffusion.Position(*[jax.device_put(x)] * 3), range(0, len(path.t), LEG)
        for start in track(starts, description, len(starts)):
            leg = diffusion.Path(*(np.resize(part[start : start + LEG], LEG) for part in path))
            before = position
            position = _follow(
                self.unet, z_sem, position, leg, min(LEG, len(path.t) - start), self.dtype
            )
            before.x.block_until_ready()  # keeps the bar in step, and the device one leg ahead
        return position.x


class DiffAeMorpher(FaceMorpher):
    """With `averaging`, both people's noise is found from the mix of their photos, and so anew for every pair."""

    def __init__(
        self,
        model: Model,
        solver: str = "second-order",
        encode_steps: int | None = None,
        decode_steps: int | None = None,
        depth: int | None = None,
        averaging: bool = True,
    ) -> None:
        network, size = model.part("autoencoder"), backend.inference_batch(16)
        codec = Autoencoder(
            network, *paths(solver, (encode_steps, decode_steps), depth, network.sizes.depth)
        )
        self.side, self.averaging = network.sizes.resolution, averaging
        self._semantic = cached_by_content(auto_batched(codec.semantic, size), 4096)
        self._to_noise, self._to_image = (
            auto_batched(codec.to_noise, size),
            auto_batched(codec.to_images, size),
        )
        self._own_noise = cached_by_content(
            lambda x: self._to_noise(x, self._semantic(x)), REMEMBERED_PIXELS // self.side**2
        )

    def __call__(self, a: Face, b: Face, alpha: float) -> np.ndarray:
        return to_bytes(
            self.blend(
                to_signed(align(a, self.side).photo), to_signed(align(b, self.side).photo), alpha
            )
        )

    def blend(self, a: np.ndarray, b: np.ndarray, alpha: float) -> np.ndarray:
        """Linear for the semantic code, spherical for the noise."""
        z_a, z_b = self._semantic(a), self._semantic(b)
        if self.averaging:
            noises = [self._to_noise((1 - alpha) * a + alpha * b, z_sem) for z_sem in (z_a, z_b)]
        else:
            noises = [self._own_noise(a), self._own_noise(b)]
        return self._to_image(
            diffusion.slerp(noises[0], noises[1], alpha), (1 - alpha) * z_a + alpha * z_b
        )


class WaFusionMorpher(DiffAeMorpher):
    """Each of `levels` doubles the side. `all_bands`, the paper's ablation, also morphs the coarsest details."""

    def __init__(
        self, model: Model, levels: int = 1, all_bands: bool = False, **options: object
    ) -> None:
        super().__init__(model, **options)  # type: ignore[arg-type]
        if not 1 <= levels <= (most := (LARGEST_SIDE // self.side).bit_length() - 1):
            raise InputError(f"levels {levels}: this model takes from 1 to {most}")
        self.levels, self.all_bands = levels, all_bands

    def __call__(self, a: Face, b: Face, alpha: float) -> np.ndarray:
        first, second = (to_signed(align(face, self.side << self.levels).photo) for face in (a, b))
        return to_bytes(self._fuse(first, second, alpha))

    def _fuse(self, a: np.ndarray, b: np.ndarray, alpha: float) -> np.ndarray:
        if len(a) == self.side:
            return self.blend(a, b, alpha)
        a, b = (
            haar(a) / 2,
            haar(b) / 2,
        )  # halved, LL is the photo at half size, in the range that the network knows
        bands = (1 - alpha) * a + alpha * b
        for band in range(4 if self.all_bands and a.shape[1] == self.side else 1):
            bands[band] = self._fuse(a[band], b[band], alpha)
        return inverse_haar(2 * bands)
